import { beforeAll, describe, expect, it } from "vitest";
import { mapLimited } from "../../src/base/async/concurrency.js";
import { isRecord, stringifyJson, valueAt, withValueAt } from "../../src/base/json.js";
import { installCrds } from "../../src/inspect/scratch-cluster.js";
import { isRefusal } from "../../src/inspect/server-faults.js";
import { typeDefinedBy } from "../../src/install/crds.js";
import { CRDS, createObject, getObject } from "../../src/kube/resources.js";
import { compareCrds, touches } from "../../src/schema/compare/crds.js";
import { validateResource } from "../../src/schema/validate/resource.js";
import { sharedSandbox } from "../support/cluster.js";
import { chooser, sampleOf } from "../support/mutations.js";
import { objectOf, widget, widgetCrd } from "../support/schemas.js";

const group = "compare.example.com";
const text = { type: "string" };
const listOf = (items, rest = {}) => ({ type: "array", items, ...rest });
const compare = (old, next) => compareCrds(widgetCrd(group, old), widgetCrd(group, next));

const RULES = { string: "self != 'web'", integer: "self % 2 == 0", array: "self.size() != 1" };

/** A structural schema with some limits. */
function randomSchema(choose, depth) {
  const type = choose.one(
    depth > 0 ? ["object", "object", "array", "map"] : ["string", "integer", "number", "boolean", "either", "any"],
  );
  const inner = () => randomSchema(choose, depth - 1 - choose.below(2));
  const make = {
    object: () => objectOf({ a: inner(), b: inner() }),
    array: () => listOf(inner(), { maxItems: 5 }),
    map: () => ({ type: "object", additionalProperties: inner(), maxProperties: 5 }),
    either: () => ({ "x-kubernetes-int-or-string": true }),
    any: () => ({ "x-kubernetes-preserve-unknown-fields": true }),
  };
  const schema = make[type]?.() ?? { type };
  return choose.chance(50) ? editNode(schema, choose) : schema;
}

/** One keyword set, changed or removed. */
function editNode(schema, choose) {
  const options = {
    string: {
      enum: [["a"], ["a", "web", ""]],
      pattern: ["^a", "b"],
      minLength: [1, 3],
      maxLength: [3, 70],
      format: ["cidr"],
    },
    integer: {
      minimum: [0, 2],
      maximum: [2, 443],
      enum: [
        [0, 1],
        [1, 2, 80],
      ],
      multipleOf: [2],
    },
    number: { minimum: [1], maximum: [2.5, 80], exclusiveMaximum: [true] },
    boolean: { default: [true, false] },
    array: {
      minItems: [1, 2],
      maxItems: [1, 2],
      "x-kubernetes-list-type": schema.items?.type === "string" && !schema.items.nullable ? ["set"] : [],
    },
    object: schema.properties
      ? {
          required: [["a"], ["b"]],
          maxProperties: [1, 2],
          "x-kubernetes-preserve-unknown-fields": [true],
          not: [{ required: ["b"] }],
        }
      : { minProperties: [1] },
  };
  // CEL cannot see into a list of values that have no type.
  const rules =
    RULES[schema.type] && (schema.items ?? schema).type && !schema.items?.items && !schema.items?.additionalProperties
      ? [[{ rule: RULES[schema.type] }]]
      : [];
  const [key, values] = choose.one(
    Object.entries({ ...options[schema.type], nullable: [true], "x-kubernetes-validations": rules }),
  );
  return withValueAt(schema, [key], choose.one([...values, ...values, undefined]));
}

function editSchema(schema, choose) {
  const paths = [["items"], ["additionalProperties"], ["properties", "a"], ["properties", "b"]].filter((path) =>
    valueAt(schema, ...path),
  );
  // The items of a set, or of a list with a rule, must stay plain.
  if (
    paths.length > 0 &&
    !schema["x-kubernetes-list-type"] &&
    !schema["x-kubernetes-validations"] &&
    choose.chance(65)
  ) {
    const path = choose.one(paths);
    return withValueAt(schema, path, editSchema(valueAt(schema, ...path), choose));
  }
  if (choose.chance(20)) return randomSchema(choose, choose.below(2));
  if (!schema.properties || choose.chance(50)) return editNode(schema, choose);
  const field = choose.one([undefined, text, { type: "boolean", default: true }]);
  return withValueAt(schema, ["properties", choose.one(["a", "c", "key"])], field);
}

/** Whether `kept` still has every field of `value`. */
const holds = (kept, value) =>
  typeof value !== "object" || value === null
    ? kept !== undefined
    : (isRecord(kept) || Array.isArray(kept)) && Object.entries(value).every(([key, part]) => holds(kept[key], part));

describe("seeded pairs of schemas", () => {
  const pairs = Array.from({ length: Number(process.env.LADING_SCHEMA_PAIRS ?? 250) }, (_, seed) => {
    const choose = chooser(seed);
    const old = randomSchema(choose, choose.below(3));
    const next = editSchema(old, choose);
    const fits = (spec) => validateResource(widget(group, spec), widgetCrd(group, old)).faults.length === 0;
    const values = Array.from({ length: 12 }, () => sampleOf(old, choose)).filter(fits);
    return {
      field: `seed${seed}`,
      old,
      next,
      values: [...new Map(values.map((value) => [stringifyJson(value), value])).values()].slice(0, 4),
    };
  });
  // One CRD holds all the old schemas, and another all the new ones.
  const [before, after] = ["old", "next"].map((side) =>
    widgetCrd(`${side}.${group}`, objectOf(Object.fromEntries(pairs.map((pair) => [pair.field, pair[side]])))),
  );
  let cluster;

  beforeAll(async () => {
    ({ cluster } = await sharedSandbox());
    await installCrds(cluster, [before, after]);
  });

  it("differ in nothing from themselves, even as the server gives them back", async () => {
    for (const crd of [before, after]) {
      expect(compareCrds(await getObject(cluster, { type: CRDS, name: crd.metadata.name }), crd)).toEqual([]);
    }
  });

  it("are called breaking whenever the server refuses or prunes a value that it took before", async () => {
    const store = (crd, field, value) =>
      createObject(
        cluster,
        { type: typeDefinedBy(crd, "v1"), namespace: "default" },
        widget(crd.spec.group, { [field]: value }),
        { dryRun: true },
      ).then(
        ({ spec }) => spec[field],
        (error) => (isRefusal(error) ? undefined : Promise.reject(error)),
      );
    const samples = pairs.flatMap((pair) => pair.values.map((value) => ({ ...pair, value })));
    const results = await mapLimited(samples, 64, async ({ field, old, next, value }) => {
      const stored = await store(before, field, value);
      if (stored === undefined) return [];
      const changes = compare(old, next);
      const isHurt = !holds(await store(after, field, stored), stored);
      const isTouched = changes.some((change) => touches(change, widget(group, stored)));
      const viaDefault = changes.some(({ message }) => message.includes("default"));
      return [
        { old, next, stored, isHurt, isTouched, viaDefault, isBreaking: changes.some(({ breaking }) => breaking) },
      ];
    }).then((all) => all.flat());
    expect(results.filter(({ isHurt, isBreaking }) => isHurt && !isBreaking)).toEqual([]);
    // A create, unlike an apply, takes a list in the place of a string that has a format.
    const plain = results.filter(({ next, viaDefault }) => !viaDefault && !stringifyJson(next).includes("format"));
    expect(plain.filter(({ isHurt, isTouched }) => isHurt !== isTouched)).toEqual([]);
    expect(results.filter(({ isHurt }) => isHurt).length).toBeGreaterThan(results.length / 10);
    expect(results.filter(({ isBreaking }) => !isBreaking).length).toBeGreaterThan(results.length / 10);
  });
});
