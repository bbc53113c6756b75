import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { digestOf } from "../../src/base/digest.js";
import { canonicalJson, parseJson } from "../../src/base/json.js";
import { digestOfComponent, encodeComponent } from "../../src/project/component.js";
import { parseWithLazySchemas } from "../../src/stack/storage/revision/lazy-schemas.js";

const awkward = fc.oneof(
  fc.string({ unit: "binary" }),
  fc.constantFrom('{"openAPIV3Schema":{', "\\", '\\"}', "}", "{", "é", 2n ** 60n),
);
const { value: json } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 5 },
    awkward,
    fc.array(tie("value"), { maxLength: 3 }),
    fc.dictionary(fc.constantFrom("openAPIV3Schema", "schema", "a", "}"), tie("value"), { noNullPrototype: true }),
    fc.record({ openAPIV3Schema: fc.record({ type: tie("value") }) }),
  ),
}));

test("content with lazy schemas equals content that was parsed at once", () => {
  fc.assert(
    fc.property(json, (value) => {
      const text = canonicalJson(value);
      const bytes = Buffer.from(text);
      const lazy = () => parseWithLazySchemas(bytes, () => bytes);
      expect(canonicalJson(lazy())).toBe(text);
      expect(structuredClone(lazy())).toEqual(parseJson(text));
    }),
    { numRuns: 1000 },
  );
});

test("a schema is parsed when it is first read, and only then", () => {
  const versions = ["v1", "v2"].map((name) => ({ name, schema: { openAPIV3Schema: { description: name } } }));
  const bytes = Buffer.from(canonicalJson({ versions }));
  const again = vi.fn(() => bytes);
  const parsed = parseWithLazySchemas(bytes, again);
  expect(parsed.versions.map(({ name }) => name)).toEqual(["v1", "v2"]);
  expect(again).not.toHaveBeenCalled();
  const { schema } = parsed.versions[1];
  expect(schema.openAPIV3Schema).toEqual({ description: "v2" });
  expect(schema.openAPIV3Schema).toBe(schema.openAPIV3Schema);
  expect(again).toHaveBeenCalledOnce();
});

test("a component's digest is that of its stored bytes", () => {
  const text = fc.string({ unit: "binary" });
  const component = fc.record({
    formatVersion: fc.constant(1),
    version: fc.option(text, { nil: undefined }),
    kinds: fc.constant({ manifests: { plural: "manifests", namespaced: true } }),
    manifests: fc.array(fc.record({ text, name: text }), { maxLength: 3 }),
  });
  fc.assert(fc.property(component, (one) => digestOfComponent(one) === digestOf(encodeComponent(one))));
});
