import { describe, expect, it } from "vitest";
import { withValueAt } from "../../src/base/json.js";
import { compareCrds, touches } from "../../src/schema/compare/crds.js";
import { objectOf, widget, widgetCrd } from "../support/schemas.js";

const group = "compare.example.com";
const text = { type: "string" };
const integer = { type: "integer" };
const listOf = (items, rest = {}) => ({ type: "array", items, ...rest });
const compare = (old, next) => compareCrds(widgetCrd(group, old), widgetCrd(group, next));

describe("a change to a field", () => {
  const rule = { "x-kubernetes-validations": [{ rule: "self > 1", message: "too small" }] };
  const open = { type: "object", "x-kubernetes-preserve-unknown-fields": true };

  it.each([
    [
      "field-removed",
      "spec[*].a is removed",
      listOf(objectOf({ a: text })),
      listOf(objectOf({})),
      [{}, { a: "" }],
      [{}],
    ],
    ["field-removed", "spec[*] (every undeclared field) is removed", open, { type: "object" }, { a: 1 }, {}],
    ["type-changed", "spec changes type from number to integer", { type: "number" }, integer, 1.5, 1],
    [
      "type-changed",
      "spec.a changes type from any to string",
      open,
      { ...open, properties: { a: text } },
      { a: 1 },
      { a: "" },
    ],
    [
      "field-required",
      "spec.a is now required",
      objectOf({ a: text }),
      objectOf({ a: text }, { required: ["a"] }),
      {},
      { a: "" },
    ],
    [
      "enum-narrowed",
      'spec no longer takes "b"',
      { ...text, enum: ["a", "b"] },
      { ...text, enum: ["a", "c"] },
      "b",
      "a",
    ],
    [
      "limit-narrowed",
      "spec changes maximum from 9 to 5",
      { ...integer, maximum: 9 },
      { ...integer, maximum: 5 },
      6,
      5,
    ],
    [
      "limit-narrowed",
      "spec must now have unique items",
      listOf(text),
      listOf(text, { "x-kubernetes-list-type": "set" }),
      ["a", "a"],
      ["a"],
    ],
    ["rule-added", "spec has a new rule: too small", integer, { ...integer, ...rule }, 1, 2],
  ])("is %s where %s, and touches only the resources that it hurts", (type, message, old, next, hurt, spared) => {
    const changes = compare(old, next).filter(({ breaking }) => breaking);
    expect(changes).toMatchObject([{ type, message, version: "v1" }]);
    expect([hurt, spared].map((spec) => touches(changes[0], widget(group, spec)))).toEqual([true, false]);
  });

  it.each([
    ["field-added", objectOf({}), objectOf({ a: { ...text, default: "a" } }, { required: ["a"] })],
    ["loosened", integer, { "x-kubernetes-int-or-string": true }],
    ["loosened", { ...text, enum: ["a"] }, { ...text, enum: ["b", "a"] }],
    ["loosened", { ...integer, ...rule }, integer],
    ["description-changed", text, { ...text, description: "A text." }],
  ])("breaks nothing when it is %s", (type, old, next) => {
    expect(compare(old, next)).toMatchObject([{ type, breaking: false }]);
  });

  it("can break users without touching a resource when it is a new default", () => {
    const [change] = compare({ ...text, default: "a" }, { ...text, default: "b" });
    expect([change.type, change.breaking, touches(change, widget(group, "a"))]).toEqual([
      "default-changed",
      true,
      false,
    ]);
  });
});

describe("a change to a CRD's versions", () => {
  const crd = widgetCrd(group, objectOf({ a: text }));
  const [v1] = crd.spec.versions;
  const v2 = { ...widgetCrd(group, objectOf({})).spec.versions[0], name: "v2" };
  const having = (...versions) => withValueAt(crd, ["spec", "versions"], versions);
  const writtenAt = (version) => widget(group, {}, { managedFields: [{ apiVersion: `${group}/${version}` }] });

  it("touches what a new storage version cannot hold", () => {
    const changes = compareCrds(crd, having({ ...v1, storage: false }, v2));
    expect(changes.map(({ type }) => type)).toEqual(["storage-changed", "version-added"]);
    expect([{ a: "" }, {}].map((spec) => touches(changes[0], widget(group, spec)))).toEqual([true, false]);
  });

  it("touches what is written at a removed version, or may be stored in it", () => {
    const both = having({ ...v1, storage: false }, v2);
    const [change] = compareCrds(both, having(v2));
    expect([change.type, touches(change, writtenAt("v1")), touches(change, writtenAt("v2"))]).toEqual([
      "version-removed",
      true,
      false,
    ]);
    const [stored] = compareCrds({ ...both, status: { storedVersions: ["v1", "v2"] } }, having(v2));
    expect(touches(stored, writtenAt("v2"))).toBe(true);
  });

  it("touches everything when the scope changes", () => {
    const [change] = compareCrds(crd, withValueAt(crd, ["spec", "scope"], "Cluster"));
    expect([change.type, touches(change, writtenAt("v1"))]).toEqual(["scope-changed", true]);
  });
});
