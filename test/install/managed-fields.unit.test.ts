import { describe, expect, test } from "vitest";
import { fieldsOwnedBy, onlyFields, ownsField, withoutFields } from "../../src/install/apply/field-sets.js";
import { entriesAfterTakeover } from "../../src/install/apply/managed-fields.js";
import { installersOf } from "../../src/install/apply/takeover.js";

const HTTP = 'k:{"port":80,"protocol":"TCP"}';
const value = {
  data: { a: "1", b: "2" },
  ports: [{ port: 80, protocol: "TCP", name: "http" }, { port: 53 }],
  tags: ["x", "y"],
};
const object = (kind, fields, ...managedFields) => ({ apiVersion: "v1", kind, metadata: { managedFields }, ...fields });
const entry = (manager, fieldsV1, more = {}) => ({ manager, operation: "Update", fieldsV1, ...more });

test.each([
  ["a key", { "f:data": { "f:a": {} } }, {}, { ...value, data: { b: "2" } }],
  ["a key that someone else owns too", { "f:data": { "f:a": {} } }, { "f:data": { "f:a": {} } }, value],
  ["a whole map", { "f:data": { ".": {}, "f:a": {} } }, {}, { ports: value.ports, tags: value.tags }],
  [
    "a map in which someone else owns a key",
    { "f:data": { ".": {}, "f:a": {} } },
    { "f:data": { "f:b": {} } },
    { ...value, data: { b: "2" } },
  ],
  ["an item of a keyed list", { "f:ports": { [HTTP]: { ".": {} } } }, {}, { ...value, ports: [{ port: 53 }] }],
  ["an item of a set", { "f:tags": { 'v:"x"': {} } }, {}, { ...value, tags: ["y"] }],
])("withoutFields drops %s", (_, dropped, kept, expected) => {
  expect(withoutFields(value, dropped, kept)).toEqual(expected);
});

test.each([
  [{ "f:data": { "f:b": {} } }, { data: { b: "2" } }],
  [{ "f:data": { ".": {} } }, { data: {} }],
  [{ "f:tags": {} }, { tags: ["x", "y"] }],
  [{ "f:ports": { [HTTP]: { "f:name": {} } } }, { ports: [value.ports[0]] }],
])("onlyFields of %j", (set, expected) => {
  expect(onlyFields(value, set)).toEqual(expected);
});

test.each([
  [["data", "a"], true],
  [["data", "b"], false],
  [["ports", 0, "name"], true],
  [["ports", 0, "protocol"], false],
  [["ports", 1, "port"], false],
  [["tags", 1], true],
])("ownsField %j: %s", (path, expected) => {
  expect(
    ownsField({ "f:data": { "f:a": {} }, "f:ports": { [HTTP]: { "f:name": {} } }, "f:tags": {} }, value, path),
  ).toBe(expected);
});

test("fieldsOwnedBy joins the sets of the managers that pass", () => {
  const live = object("ConfigMap", {}, ...["a", "b", "c"].map((key) => entry(key, { "f:data": { [`f:${key}`]: {} } })));
  expect(fieldsOwnedBy(live, ({ manager }) => manager !== "b")).toEqual({ "f:data": { "f:a": {}, "f:c": {} } });
});

const RELEASE = { "f:metadata": { "f:annotations": { "f:meta.helm.sh/release-name": {} } } };

test.each([
  [entry("helm", {}), true],
  [entry("kubectl-client-side-apply", {}), true],
  [entry("terraform-provider-helm_v2.17.0_x5", {}), true],
  [entry("any-program", RELEASE), true],
  [entry("kubectl-annotate", RELEASE), false],
  [entry("kubectl", {}, { subresource: "scale" }), false],
  [entry("cainjector", {}), false],
])("%j is an installer: %s", (one, expected) => {
  expect(installersOf(object("ConfigMap", {}, one)).includes(one.manager)).toBe(expected);
});

describe("a takeover", () => {
  const ownersAfter = (...args) =>
    Object.fromEntries(entriesAfterTakeover(args[0], "us", ...args.slice(1)).map((one) => [one.manager, one.fieldsV1]));
  const keys = (...names) => ({ "f:data": Object.fromEntries(names.map((name) => [`f:${name}`, {}])) });

  test("makes an installer's fields ours, and leaves those of others", () => {
    const live = object("ConfigMap", {}, entry("helm", keys("a", "b")), entry("operator", keys("c")));
    expect(
      ownersAfter(live, object("ConfigMap", { data: { a: "1" } }), { from: "installers", managers: ["helm"] }),
    ).toEqual({
      operator: keys("c"),
      us: keys("a", "b"),
    });
  });

  test("leaves the keys of a Secret for which the manifest has no value", () => {
    const live = object("Secret", {}, entry("helm", keys("given", "empty", "absent")));
    expect(
      ownersAfter(live, object("Secret", { data: { given: "YQ==", empty: "" } }), {
        from: "installers",
        managers: ["helm"],
      }),
    ).toEqual({
      "filled-in": keys("empty", "absent"),
      us: keys("given"),
    });
  });

  test("takes from a restorer only what we had applied, and not what others had filled in", () => {
    const data = { ours: "1", filled: "by a controller", ignored: "edited", added: "by a user" };
    const live = object("ConfigMap", { data }, entry("velero", keys(...Object.keys(data))));
    const previous = object("ConfigMap", { data: { ours: "1", filled: "", ignored: "1" } });
    expect(
      ownersAfter(live, previous, { from: "restorer", managers: ["velero"], previous, ignored: ["data.ignored"] }),
    ).toEqual({
      "filled-in": keys("filled", "ignored"),
      us: keys("ours"),
    });
  });
});
