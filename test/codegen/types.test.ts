import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { generate } from "../../src/operations/generate.js";
import { compile, manifestChecks } from "../support/compile.js";
import { corpusObjects, crdWith } from "../support/crds.js";
import { snapshot } from "../support/files.js";
import { BENCH_STACK, fixture, hasCorpus } from "../support/paths.js";
import { corpusOperator, pulledProject } from "../support/project.js";

const GENERATE = { out: "generated" };
const generatedFrom = (crds) =>
  pulledProject({ operators: { ours: { path: "crds.yaml" } }, generate: GENERATE }, { "crds.yaml": crds });
const read = (dir, file) => readFileSync(join(dir, "generated", file), "utf8");

async function warningsOf(dir) {
  const warnings = [];
  await generate({ dir, report: (event) => warnings.push(event.message) });
  return warnings;
}

describe("the hard cases", () => {
  const names = readdirSync(fixture("types")).flatMap((file) => /^(.*)\.objects\.json$/.exec(file)?.[1] ?? []);
  let dir;
  let complaints;

  beforeAll(async () => {
    const operators = Object.fromEntries(names.map((name) => [name, { path: fixture("types", `${name}.crds.yaml`) }]));
    dir = await pulledProject({ operators, generate: GENERATE });
    const checks = names.map((name) => {
      const { valid, invalid } = JSON.parse(readFileSync(fixture("types", `${name}.objects.json`), "utf8"));
      return [`${name}.ts`, manifestChecks(valid, invalid)];
    });
    complaints = await compile(dir, Object.fromEntries(checks));
  });

  test.each(names)("%s takes each valid object and refuses each invalid one", (name) => {
    expect(complaints.filter((complaint) => complaint.startsWith(`${name}.ts`))).toEqual([]);
  });

  test("all 27 compile, with no warning", async () => {
    expect(names).toHaveLength(27);
    expect(complaints).toEqual([]);
    expect(await warningsOf(dir)).toEqual([]);
  });

  test("a version that is not served is not offered, and the plural is the CRD's", () => {
    expect(readdirSync(join(dir, "generated/versions.example.com"))).toEqual(["v1.ts", "v1beta1.ts"]);
    expect(read(dir, "versions.example.com/v1.ts")).toContain('plural: "proxen"');
  });

  test("kinds named after globals also compile as CommonJS", async () => {
    const use = `import { Object as Kind } from "./generated/global-names.example.com/v1.js";
      export const kind: Kind["kind"] = "Object"; export const plural: string = Kind.plural;`;
    const options = { verbatimModuleSyntax: false, noEmit: false, outDir: "built" };
    expect(await compile(dir, { "package.json": "{}", "use.ts": use }, options)).toEqual([]);
  });

  test.each([
    ["array-no-items", "list?: unknown[];", /^spec\.list of .* is an array with no `items`/],
    ["array-no-items-preserve", "list?: unknown[];", /^spec\.list of .* is an array with no `items`/],
    ["properties-and-map", "[field: string]: unknown;", /^spec of .* both `properties` and a map/],
  ])("%s, which the server refuses, gives one warning with the path", async (name, code, warning) => {
    const dir = await generatedFrom(readFileSync(fixture("types/refused", `${name}.crds.yaml`), "utf8"));
    expect(read(dir, `${name}.example.com/v1.ts`)).toContain(code);
    expect(await warningsOf(dir)).toEqual([expect.stringMatching(warning)]);
  });
});

test("what is written and what is read differ in defaults, status and metadata", async () => {
  const port = { type: "object", properties: { protocol: { type: "string", default: "TCP" } } };
  const crd = crdWith(
    "a.example.com",
    "Widget",
    { ports: { type: "array", items: port } },
    { version: { subresources: { status: {} } } },
  );
  crd.spec.versions[0].schema.openAPIV3Schema.properties.status = {
    type: "object",
    properties: { ready: { type: "boolean" } },
  };
  const use = `import type { LiveWidget, Widget } from "./generated/a.example.com/v1.js";
    const head = { apiVersion: "a.example.com/v1", kind: "Widget", metadata: { name: "a" } } as const;
    export const written: Widget = { ...head, spec: { ports: [{}] } };
    // @ts-expect-error
    export const withStatus: Widget = { ...head, status: {} };
    // @ts-expect-error
    export const withUid: Widget = { ...head, metadata: { uid: "1" } };
    // @ts-expect-error
    export const unsure: string[] | undefined = written.spec?.ports?.map((port) => port.protocol);
    declare const live: LiveWidget;
    export const sure: string[] | undefined = live.spec?.ports?.map((port) => port.protocol);
    export const facts: [string, string, boolean | undefined] = [live.metadata.uid, live.metadata.namespace, live.status?.ready];
    export const again: Widget = live;`;
  expect(await compile(await generatedFrom([crd]), { "use.ts": use })).toEqual([]);
});

test("comments carry descriptions, defaults, limits and deprecations", async () => {
  const size = {
    type: "integer",
    description: "How many.\nDeprecated: use count.",
    default: 3,
    minimum: 1,
    maximum: 9,
  };
  const version = { deprecated: true, deprecationWarning: "use v2" };
  const code = read(
    await generatedFrom([crdWith("a.example.com", "Widget", { size }, { version })]),
    "a.example.com/v1.ts",
  );
  const lines = ["How many.", "Deprecated: use count.", "@default 3", "@minimum 1", "@maximum 9", "@deprecated"];
  expect(code).toContain(`  /**\n${lines.map((line) => `   * ${line}\n`).join("")}   */\n  size?: number;`);
  expect(code).toContain("/** @deprecated use v2 */\nexport const Widget");
});

test("upstream text never breaks out of a comment or a string", async () => {
  const pieces = [
    "*/",
    "/*",
    "*",
    "/",
    "\n",
    "\r",
    "\u2028",
    '"',
    "'",
    "`",
    "\\",
    "${a}",
    "@ts-expect-error",
    " ",
    "\x1b[2J",
    "é",
  ];
  const text = fc.array(fc.constantFrom(...pieces, "; broken(); "), { minLength: 1 }).map((parts) => parts.join(""));
  const texts = ["@ts-expect-error", "__proto__", "constructor ", ...fc.sample(text, { seed: 5, numRuns: 200 })];
  const fields = texts.map((odd) => [
    odd,
    { type: "string", description: odd, enum: [odd], default: odd, pattern: odd },
  ]);
  const crd = crdWith("a.example.com", "Widget", Object.fromEntries(fields));
  const dir = await generatedFrom(JSON.stringify(crd));
  const spec = Object.fromEntries(texts.map((odd) => [odd, odd]));
  const widget = { apiVersion: "a.example.com/v1", kind: "Widget", metadata: {}, spec };
  expect(await compile(dir, { "use.ts": manifestChecks([widget]) })).toEqual([]);
  expect(read(dir, "a.example.com/v1.ts")).not.toMatch(/(?!\n)[\p{Cc}\u2028]/u);
});

test("a shape is declared once for all versions of a group, and each version exports it", async () => {
  const secret = { type: "object", properties: { key: { type: "string" } } };
  const crd = crdWith("a.example.com", "Widget", { policies: { type: "array", items: secret }, token: secret });
  crd.spec.versions.push({ ...crdWith("a.example.com", "Widget", { auth: secret }).spec.versions[0], name: "v2" });
  const dir = await generatedFrom([crd]);
  expect(
    Object.values(snapshot(join(dir, "generated")))
      .join("")
      .match(/ key\?: string/g),
  ).toHaveLength(1);
  const use = `import type { WidgetPolicy } from "./generated/a.example.com/v1.js";
    import type { WidgetAuth } from "./generated/a.example.com/v2.js";
    export const same = (policy: WidgetPolicy): WidgetAuth => policy;`;
  expect(await compile(dir, { "use.ts": use })).toEqual([]);
});

test.each([
  ["a group that is a path", { group: "../../up" }, '"../../up" is not an API group'],
  ["a version that is a path", { versions: [{ name: "../v1", served: true }] }, '"../v1" is not a version'],
  ["no versions", { versions: "v1" }, "it has no `spec.versions`"],
])("a CRD with %s is refused with its place", async (_, spec, cause) => {
  await expect(generatedFrom([crdWith("a.example.com", "Widget", {}, { spec })])).rejects.toThrow(
    `01-crds.yaml:1: CustomResourceDefinition widgets.a.example.com: ${cause}`,
  );
});

test("any JSON in place of a schema gives code that compiles", async () => {
  const keywords = fc.constantFrom(
    "type",
    "properties",
    "items",
    "enum",
    "required",
    "additionalProperties",
    "anyOf",
    "default",
    "description",
    "nullable",
  );
  const { schema } = fc.letrec((tie) => ({
    schema: fc.dictionary(
      keywords,
      fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom("object", "array", "string", true, null, 1),
        tie("schema"),
        fc.array(tie("schema"), { maxLength: 2 }),
      ),
    ),
  }));
  const crd = crdWith("a.example.com", "Widget", { ...fc.sample(schema, { seed: 5, numRuns: 300 }) });
  expect(await compile(await generatedFrom(JSON.stringify(crd)))).toEqual([]);
});

describe.skipIf(!hasCorpus)("the corpus", () => {
  const operatorsAt = (versions) =>
    Object.fromEntries(Object.entries(versions).map(([name, version]) => [name, corpusOperator(name, version)]));
  const bench = Object.fromEntries(Object.entries(BENCH_STACK).map(([name, { version }]) => [name, version]));

  test.each([
    [bench],
    [{ "argo-workflows": "v4.1.2", "cluster-api": "v1.14.0", "gateway-api": "v1.4.1", cilium: "main-2026-01-16" }],
    [{ "cert-manager": "v1.19.4", "cloudnative-pg": "1.30.0", "knative-serving": "v1.22.1", "gateway-api": "v1.5.1" }],
  ])("every example type-checks against %j", async (versions) => {
    const dir = await pulledProject({ operators: operatorsAt(versions), generate: GENERATE });
    const checks = Object.keys(versions).map((name) => [`${name}.ts`, manifestChecks(corpusObjects(name, "examples"))]);
    expect(await compile(dir, Object.fromEntries(checks))).toEqual([]);
  });

  test("an unrelated operator changes nothing in another's files", async () => {
    const alone = await pulledProject({ operators: operatorsAt({ "cloudnative-pg": "1.25.2" }), generate: GENERATE });
    const operators = operatorsAt({ "cert-manager": "v1.17.0", "cloudnative-pg": "1.25.2" });
    const code = read(alone, "postgresql.cnpg.io/v1.ts");
    expect(read(await pulledProject({ operators, generate: GENERATE }), "postgresql.cnpg.io/v1.ts")).toBe(code);
    expect(code.match(/^export interface (?!Live)/gm).length).toBeLessThanOrEqual(213);
  });
});
