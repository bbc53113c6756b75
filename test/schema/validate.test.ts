import { readdirSync, readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { beforeAll, describe, expect, it } from "vitest";
import { mapLimited } from "../../src/base/async/concurrency.js";
import { stringifyJson } from "../../src/base/json.js";
import { installCrds } from "../../src/inspect/scratch-cluster.js";
import { serverFaults } from "../../src/inspect/server-faults.js";
import { typeDefinedBy } from "../../src/install/crds.js";
import { definedKind } from "../../src/manifest/kinds.js";
import { groupKindOf } from "../../src/manifest/object.js";
import { asResource, versionsOf } from "../../src/schema/crd.js";
import { toJsonSchema } from "../../src/schema/json-schema.js";
import { validateResource } from "../../src/schema/validate/resource.js";
import { sharedSandbox } from "../support/cluster.js";
import { fixture } from "../support/paths.js";
import { objectOf, objectsInFile, widget, widgetCrd } from "../support/schemas.js";

const text = { type: "string", maxLength: 100 };
const integer = { type: "integer" };
const listOf = (items, rest = {}) => ({ type: "array", maxItems: 10, items, ...rest });
const format = (name) => ({ type: "string", format: name });
const ruled = (schema, rule, rest = {}) => ({ ...schema, "x-kubernetes-validations": [{ rule, ...rest }] });
const keyed = { "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"] };
const set = listOf(text, { "x-kubernetes-list-type": "set" });
const embedded = {
  type: "object",
  "x-kubernetes-embedded-resource": true,
  "x-kubernetes-preserve-unknown-fields": true,
};
const pod = (metadata) => ({ apiVersion: "v1", kind: "Pod", metadata });

/** Each schema with values to try. The server says which are right. */
const EDGES = {
  integers: [integer, 1, 1.5, "1", 2n ** 62n, 1e19, null],
  int32: [{ ...integer, format: "int32" }, 2 ** 31 - 1, 2 ** 31, -(2 ** 31) - 1, "a"],
  float: [{ type: "number", format: "float" }, 1.5, 1e39, "a"],
  bounds: [{ type: "number", minimum: 1, exclusiveMinimum: true, maximum: 5 }, 1, 1.1, 5, 6, 2n ** 60n],
  multiples: [{ type: "number", multipleOf: 0.1 }, 0.3, 0.35],
  intOrString: [{ "x-kubernetes-int-or-string": true }, 1, "a", 1.5, true, {}],
  length: [{ type: "string", maxLength: 2 }, "😀😀", "abc"],
  goPattern: [{ ...text, pattern: "^(?i)[[:alpha:]]+\\pN\\z" }, "aB1", "a-1", "ab1\n"],
  slowPattern: [{ ...text, pattern: "^(a+)+$" }, "aaa", `${"a".repeat(60)}b`],
  nullInList: [listOf(text), [null], ["a"]],
  nullInListWithDefault: [listOf({ ...text, default: "a" }), [null], [1]],
  nullInMap: [{ type: "object", additionalProperties: text, minProperties: 1 }, { a: null }, { a: "a", b: null }],
  nullableEnum: [{ ...text, nullable: true, enum: ["a"] }, null, "a", "b"],
  nullableEnumWithNull: [{ ...text, nullable: true, enum: ["a", null] }, null, "a", "b"],
  requiredNull: [objectOf({ a: text }, { required: ["a"] }), { a: null }, { a: "" }],
  requiredDefault: [objectOf({ a: { ...text, default: "a" } }, { required: ["a"] }), {}, { a: null }, { b: null }],
  anyValues: [
    { type: "object", additionalProperties: true },
    { a: 1 },
    { a: { b: 1 } },
    { a: null },
    { a: [{ b: 1 }] },
  ],
  noValues: [{ type: "object", additionalProperties: false }, {}, { a: 1 }],
  preserved: [
    objectOf({ a: objectOf({}) }, { "x-kubernetes-preserve-unknown-fields": true }),
    { b: { c: 1 } },
    { a: { c: 1 } },
  ],
  prototype: [objectOf({ a: text }), { constructor: "a" }, JSON.parse('{"__proto__":"a"}'), {}],
  set: [set, ["a", "b"], ["a", "a"]],
  keyed: [
    listOf(objectOf({ name: { ...text, default: "a" }, n: integer }), keyed),
    [{}, { name: "a" }],
    [{}, { name: "b" }],
  ],
  oneOf: [
    objectOf({ a: text, b: text }, { oneOf: [{ required: ["a"] }, { required: ["b"] }] }),
    {},
    { a: "" },
    { a: "", b: "" },
  ],
  not: [{ ...text, not: { enum: ["a"] } }, "a", "b"],
  embedded: [
    embedded,
    {},
    pod(undefined),
    pod({ name: "A:b" }),
    pod({ name: "a/b" }),
    pod({ nme: "a" }),
    pod({ labels: { a: 1 } }),
  ],
  byte: [format("byte"), "YQ==", "YQ", "", "a b="],
  date: [format("date"), "2024-02-29", "2023-02-29", "2024-2-1"],
  dateTime: [
    format("date-time"),
    "2024-02-29T10:00:00Z",
    "2024-02-29t10:00:00.5+01:00",
    "2024-02-29T10:00:00",
    "2024-02-29",
    "",
  ],
  duration: [format("duration"), "1h30m", "3 days", "2d", "0", "5", "5 parsecs", ""],
  ipv4: [format("ipv4"), "10.0.0.1", "010.0.0.1", "10.0.0.256", "::1", "::ffff:10.0.0.1"],
  ipv6: [format("ipv6"), "::1", "10.0.0.1", "fe80::1%eth0", "g::"],
  cidr: [format("cidr"), "10.0.0.1/8", "10.0.0.0/33", "::/0", "10.0.0.0"],
  uuid: [format("uuid"), "123e4567-e89b-12d3-a456-426614174000", "123"],
  uri: [format("uri"), "https://example.com/a?b=c", "/a", "example.com", ""],
  hostname: [format("hostname"), "example.com", "web", "a_b", ""],
  email: [format("email"), "a.b@example.com", "example.com"],
  mac: [format("mac"), "00:1a:2b:3c:4d:5e", "00:1a"],
  unknownFormat: [format("colour"), "anything", 1],
  hasOnIndex: [ruled(listOf(objectOf({ a: text })), "has(self[0].a)"), [{ a: "" }], [{}], []],
  missingKey: [ruled(objectOf({ a: text }), "self.a == 'a'"), {}, { a: "a" }],
  absorbedError: [ruled(objectOf({ a: text, b: text }), "self.a == 'a' || self.b == 'b'"), { b: "b" }, { b: "c" }],
  absorbedInExists: [ruled(listOf(objectOf({ a: text })), "self.exists(x, x.a == 'a')"), [{}, { a: "a" }], [{}]],
  nullIsAbsent: [ruled(objectOf({ a: { ...text, nullable: true } }), "!has(self.a)"), { a: null }, { a: "" }],
  optional: [ruled(objectOf({ a: objectOf({ b: integer }) }), "self.?a.?b.orValue(1) == 1"), {}, { a: { b: 2 } }],
  escapes: [
    ruled(objectOf({ "a-b": text, namespace: text }), "self.a__dash__b == self.__namespace__"),
    { "a-b": "a", namespace: "a" },
    { "a-b": "a", namespace: "b" },
  ],
  mapKeys: [
    ruled({ type: "object", maxProperties: 5, additionalProperties: text }, "'a-b' in self && self['a-b'] != ''"),
    { "a-b": "a" },
    {},
  ],
  doubles: [ruled({ type: "number" }, "self / 2.0 > 1.0"), 3, 2],
  types: [ruled({ "x-kubernetes-int-or-string": true }, "type(self) == int ? self > 1 : self == 'a'"), 2, 1, "a", "b"],
  goMatches: [ruled(text, "self.matches('(?i)^[[:alpha:]]+$') && self != 'has(matches('"), "Ab", "a1"],
  size: [ruled(text, "self.size() == 1"), "😀", "ab"],
  durations: [ruled({ ...format("duration"), maxLength: 20 }, "self >= duration('1m')"), "90s", "59s"],
  times: [
    ruled(format("date-time"), "self > timestamp('2024-01-01T00:00:00Z')"),
    "2024-06-01T00:00:00Z",
    "2023-06-01T00:00:00Z",
  ],
  quantities: [ruled(text, "quantity(self).add(1).isLessThan(quantity('1Gi'))"), "1G", "1.5Gi", "100m", "1e10", "much"],
  addresses: [
    ruled(text, "isIP(self) && cidr('10.0.0.0/8').containsIP(self)"),
    "10.1.2.3",
    "11.0.0.1",
    "::1",
    "010.0.0.1",
  ],
  families: [
    ruled(text, "ip(self).family() == 6 && !ip(self).isLoopback()"),
    "fd00::1",
    "::1",
    "10.0.0.1",
    "::ffff:1.2.3.4",
  ],
  // Kubernetes 1.31 wrongly denies that a range holds one that starts at another address.
  ranges: [ruled(text, "isCIDR(self) && cidr('fd00::/8').containsCIDR(self)"), "fd00::/16", "fc00::/7", "a"],
  urls: [
    ruled(text, "isURL(self) && url(self).getScheme() == 'https' && url(self).getPort() == ''"),
    "https://a.io/b",
    "https://a.io:1",
    "a.io",
  ],
  lists: [
    ruled(listOf(integer), "self.isSorted() && self.sum() < 10 && self.min() > 0 && self.indexOf(7) < 0"),
    [1, 2],
    [2, 1],
    [5, 6],
    [7],
    [],
  ],
  sets: [
    ruled(listOf(text), "sets.contains(['a', 'b'], self) && sets.intersects(self, ['a'])"),
    ["a"],
    ["b"],
    ["a", "c"],
  ],
  strings: [
    ruled(text, "self.replace('a', 'b', 1).charAt(1) == 'a' && self.find('[0-9]+') == '12'"),
    "aa12",
    "ba12",
    "aa1",
  ],
  formats: [ruled(text, "!format.dns1123Label().validate(self).hasValue()"), "web", "a.b"],
  onUpdate: [ruled(text, "self == oldSelf"), "a", 1],
  ratchet: [ruled(text, "oldSelf.hasValue() || self == 'a'", { optionalOldSelf: true }), "a", "b"],
};

describe("offline validation", () => {
  const group = "edges.validate.example.com";
  const crdOf = (edges) =>
    widgetCrd(group, objectOf(Object.fromEntries(edges.map(([name, [schema]]) => [name, schema]))));
  const served = new Map();

  beforeAll(async () => {
    const { cluster } = await sharedSandbox();
    // CEL's format library is for new rules only from 1.32 on.
    const { minor } = await cluster.request({ path: "/version" });
    const edges = Object.entries(EDGES).filter(([name]) => name !== "formats" || Number.parseInt(minor, 10) >= 32);
    const crd = crdOf(edges);
    await installCrds(cluster, [crd]);
    await mapLimited(edges, 32, async ([name, [, ...values]]) => {
      const ask = (value) => serverFaults(cluster, typeDefinedBy(crd, "v1"), widget(group, { [name]: value }));
      served.set(
        name,
        (await Promise.all(values.map(ask))).map((faults) => faults.length === 0),
      );
    });
  });

  it.for(Object.keys(EDGES))("takes and refuses what the server does: %s", (name, { skip }) => {
    if (!served.has(name)) skip();
    const [, ...values] = EDGES[name];
    const label = (verdicts) => verdicts.map((verdict, index) => `${stringifyJson(values[index])} ${verdict}`);
    const offline = values.map((value) => {
      const { faults, unchecked } = validateResource(widget(group, { [name]: value }), crdOf([[name, EDGES[name]]]));
      return faults.length === 0 && (unchecked.length === 0 || unchecked[0].message);
    });
    expect(label(offline)).toEqual(label(served.get(name)));
    expect(new Set(offline)).toEqual(new Set([true, false]));
  });

  const check = (schema, spec) => validateResource(widget(group, spec), widgetCrd(group, schema));

  it("reports a rule that it cannot evaluate as not checked", () => {
    expect(check(ruled(text, "semver(self).major() > 1"), "1.0.0")).toEqual({
      faults: [],
      unchecked: [{ path: "spec", message: expect.stringContaining("semver(self).major() > 1") }],
    });
  });

  it("does not fault two sets for their order", () => {
    const { faults, unchecked } = check(ruled(objectOf({ a: set, b: set }), "self.a == self.b"), {
      a: ["x", "y"],
      b: ["y", "x"],
    });
    expect([faults.length, unchecked.length]).toEqual([0, 1]);
  });

  it("blames the field that a rule names, in the rule's own words", () => {
    const rule = { fieldPath: ".size", message: "too large", messageExpression: "string(self.size) + ' is too large'" };
    expect(check(ruled(objectOf({ size: integer }), "self.size < 3", rule), { size: 4 }).faults).toEqual([
      { path: "spec.size", message: "4 is too large" },
    ]);
  });

  it("ignores a status that the server would drop, and names the versions when one is not served", () => {
    const crd = widgetCrd(group, text, { subresources: { status: {} } });
    crd.spec.versions[0].schema.openAPIV3Schema.properties.status = objectOf({ phase: text }, { required: ["phase"] });
    expect(validateResource({ ...widget(group, "a"), status: {} }, crd).faults).toEqual([]);
    expect(validateResource({ ...widget(group, "a"), apiVersion: `${group}/v2` }, crd).faults[0].message).toMatch(
      /serves v1$/,
    );
  });
});

describe("the hard schemas", () => {
  const cases = readdirSync(fixture("types")).flatMap((file) => /^(.*)\.objects\.json$/.exec(file)?.[1] ?? []);

  it.each(cases)("are applied as the server applied them, offline and as JSON Schema: %s", (name) => {
    const crds = objectsInFile(fixture("types", `${name}.crds.yaml`));
    const { valid, invalid = [] } = JSON.parse(readFileSync(fixture("types", `${name}.objects.json`), "utf8"));
    const verdicts = (object) => {
      const crd = crds.find((one) => definedKind(one) === groupKindOf(object));
      const version = versionsOf(crd).find(({ name, served }) => served && object.apiVersion.endsWith(`/${name}`));
      const exported = version && JSON.parse(stringifyJson(toJsonSchema(asResource(version.schema))));
      return [
        validateResource(object, crd).faults.length === 0,
        Boolean(exported) && new Ajv({ strict: false }).validate(exported, object),
      ];
    };
    expect(valid.map(verdicts)).toEqual(valid.map(() => [true, true]));
    expect(invalid.map(verdicts)).toEqual(invalid.map(() => [false, false]));
  });
});
