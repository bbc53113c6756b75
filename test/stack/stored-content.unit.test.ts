import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { digestOf, sha256 } from "../../src/base/digest.js";
import { canonicalJson, parseJson } from "../../src/base/json.js";
import { normalizedBody } from "../../src/install/apply/body.js";
import {
  canonicalBytes,
  createSchemaStore,
  parseWithLazySchemas,
  withLazySchemas,
} from "../../src/manifest/lazy-schemas.js";
import {
  digestOfComponent,
  encodeComponent,
  fingerprintOfComponent,
  vendoredManifest,
} from "../../src/project/component.js";
import { afterCompressionBacklog, createBlob } from "../../src/stack/storage/content/blob.js";
import { blobOfComponent, compressComponent } from "../../src/stack/storage/content/component-blobs.js";
import { widgetCrd } from "../support/stack.js";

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

test("a CRD whose schemas were made lazy has the same content and the same bytes, also after it was stored", () => {
  const version = fc.record({ schema: json, name: awkward }, { requiredKeys: [], noNullPrototype: true });
  fc.assert(
    fc.property(fc.array(fc.oneof(version, json), { maxLength: 3 }), (versions) => {
      const crd = { kind: "CustomResourceDefinition", apiVersion: "apiextensions.k8s.io/v1", spec: { versions } };
      const bytes = Buffer.from(canonicalJson(crd));
      const stores = [createSchemaStore(), createSchemaStore(0)];
      for (const lazy of [
        ...stores.map((store) => withLazySchemas(crd, store)),
        parseWithLazySchemas(bytes, () => bytes),
      ]) {
        expect(canonicalBytes(lazy).toString()).toBe(bytes.toString());
        expect(canonicalJson(lazy)).toBe(bytes.toString());
      }
    }),
    { numRuns: 1000 },
  );
});

test("making the body to send for a CRD does not parse its schemas", () => {
  const crd = widgetCrd("lazy", { size: { type: "string", default: null } });
  const read = vi.fn();
  const lazy = withLazySchemas(crd, (json) => read.mockReturnValue(json));
  const body = normalizedBody(lazy, undefined);
  expect(read).not.toHaveBeenCalled();
  expect(canonicalJson(body)).toBe(canonicalJson(crd));
});

test("a store holds only its first schemas uncompressed", () => {
  const store = createSchemaStore(25);
  const schemas = ["a", "b", "c"].map((letter) => Buffer.alloc(10, letter));
  const readBack = schemas.map((json) => store(json)());
  expect(readBack).toEqual(schemas);
  expect(readBack.map((json, at) => json === schemas[at])).toEqual([true, true, false]);
});

test("more content is encoded only once a large piece has been compressed", async () => {
  const bytes = Buffer.alloc(9 * 2 ** 20);
  const large = createBlob(bytes);
  const holdsBytes = () => large.read() === bytes;
  expect(holdsBytes()).toBe(true);
  expect(await afterCompressionBacklog(holdsBytes)).toBe(false);
});

test("a compressed component has the same content and digest, and no longer reads the original's texts", async () => {
  const read = vi.fn(() => "a: é\n");
  const plain = { formatVersion: 1, version: "1.0.0", manifests: [{ name: "a.yaml", text: "a: é\n" }] };
  const compressed = await compressComponent({ ...plain, manifests: [vendoredManifest("a.yaml", "", read)] });
  read.mockClear();
  expect(compressed).toEqual(plain);
  expect(blobOfComponent(compressed).digest).toBe(digestOfComponent(plain));
  expect(read).not.toHaveBeenCalled();
});

test("a component's fingerprint reads no vendored file, and changes with a text, a name or a setting", () => {
  const read = vi.fn(() => "a: 1\n");
  const plain = { formatVersion: 1, manifests: [{ name: "a.yaml", text: "a: 1\n" }] };
  const vendored = { formatVersion: 1, manifests: [vendoredManifest("a.yaml", sha256("a: 1\n"), read)] };
  expect(fingerprintOfComponent(vendored)).toBe(fingerprintOfComponent(plain));
  expect(read).not.toHaveBeenCalled();
  const others = [
    { ...plain, namespace: "shop" },
    { ...plain, manifests: [{ name: "b.yaml", text: "a: 1\n" }] },
    { ...plain, manifests: [{ name: "a.yaml", text: "a: 2\n" }] },
  ];
  expect(new Set([plain, ...others].map(fingerprintOfComponent)).size).toBe(4);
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
