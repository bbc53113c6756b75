import { join } from "node:path";
import { Ajv } from "ajv";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { LadingError } from "../../src/base/errors.js";
import { readCatalog } from "../../src/project/catalog/catalog.js";
import { resolveConfig } from "../../src/project/config/config.js";
import { editConfig } from "../../src/project/config/edit.js";
import { parseConfigFile } from "../../src/project/config/file.js";
import { configJsonSchema } from "../../src/project/config/json-schema.js";
import { allCopies } from "../../src/project/copies.js";
import { openWorkspace } from "../../src/project/workspace.js";
import { root } from "../support/paths.js";

const read = (text) => parseConfigFile(text, "lading.yaml");
const FULL = `name: shop
kubernetes: 1.30
operators:
  web:
    version: 1.10
    hold: yes
    namespace: shop
    needs: [base]
    helm:
      repo: https://charts.example/{version}
      chart: web
      values: { replicas: 1, tls: { enabled: yes, mode: 0644 }, tag: "1.10", list: [a, b] }
    alsoVendor: [1.9, { version: 2, urls: ["https://files.example/{version}.yaml"] }]
  base:
    path: base
    exclude:
substitutions: { PORT: 080, DEBUG: off, EMPTY: }
environments:
  prod:
    context: eu
    kubernetes: v1.31.0
    substitutions: { DEBUG: "no" }
    operators:
      web: { helm: { values: { replicas: 3, list: [c] } } }
      base: { enabled: false }
  next:
    operators:
      web: { version: 2 }
  plain:
`;

describe("lading.yaml", () => {
  it("keeps versions and substitutions as the text that was written, and reads values as Helm does", () => {
    const { operators, substitutions, kubernetes } = resolveConfig(read(FULL));
    expect([kubernetes, substitutions]).toEqual(["1.30", { PORT: "080", DEBUG: "off", EMPTY: "" }]);
    expect(operators[0]).toMatchObject({
      hold: "yes",
      releases: [{ version: "1.10" }, { version: "1.9" }, { version: "2" }],
    });
    expect(operators[0].releases[0].source).toMatchObject({
      repo: "https://charts.example/1.10",
      values: { tls: { enabled: true, mode: 420 }, tag: "1.10" },
    });
  });

  it("merges an environment's maps, replaces its lists, and drops the needs that it turns off", () => {
    const prod = resolveConfig(read(FULL), "prod");
    expect(prod).toMatchObject({ context: "eu", kubernetes: "1.31.0", substitutions: { PORT: "080", DEBUG: "no" } });
    expect(prod.operators).toMatchObject([{ name: "web", needs: [] }]);
    expect(prod.operators[0].releases[0].source.values).toMatchObject({ replicas: 3, list: ["c"], tag: "1.10" });
  });

  it("gives an environment the source that alsoVendor has for its version", () => {
    const [web] = resolveConfig(read(FULL), "next").operators;
    expect(web.releases[0].source).toEqual({ type: "urls", urls: ["https://files.example/2.yaml"] });
  });

  it("gives an environment a folder of its own only where its inputs differ", () => {
    const keys = allCopies(read(FULL)).map(({ operator, key }) => `${operator.name}/${key}`);
    expect(keys).toEqual(["web/1.10", "web/1.9", "web/2", "base/local", "web/1.10@prod", "web/1.9@prod"]);
  });

  const entry = (text) => `name: a\noperators:\n  demo:\n${text.replace(/^/gm, "    ")}\n`;
  it.each([
    [
      entry("path: m\nnamspace: x"),
      "lading.yaml:5: unknown key `namspace` in `operators.demo`. Did you mean `namespace`?",
    ],
    [entry("version: 1\nhelm: {repo: r, chart: c, value: {}}"), "Did you mean `values`?"],
    [entry("path: m\npath: n"), "lading.yaml:5: the key `path` is written twice"],
    [entry("urls: [u]"), "lading.yaml:3: operator demo needs a `version`"],
    [entry("version: 1"), "has no source"],
    [entry("version: 1\npath: m\nurls: [u]"), "has urls and path"],
    [entry("version: 1\nurls: u"), "lading.yaml:5: `operators.demo.urls` must be a list"],
    [entry("path: m/{version}"), "uses {version} but has no `version`"],
    [entry("path: m\nneeds: [demi]"), "lading.yaml:5: there is no operator named demi"],
    [entry("path: ."), "reads ., and Lading writes to vendored"],
    [entry("path: m\nversion: ../../x"), "lading.yaml:5: `operators.demo.version`: a version starts with"],
    [entry("path: m\nversion: --help"), "a version starts with"],
    [entry("path: m\nalsoVendor: [a/../../b]"), "a version starts with"],
    ["name: a\noperators: {../x: {path: m}}", "an operator's name takes"],
    ["name: a\noperators: {-x: {path: m}}", "an operator's name takes"],
    ["name: a\nenvironments: {../x: {}}", "an environment's name takes"],
    ["name: a\nvendorDir: a/../..", "lading.yaml:2: a/../.. is not a folder inside the project"],
    ["name: a\nvendorDir: .git/x", "is not a folder inside the project"],
    ["name: a\ngenerate: {out: /x}", "is not a folder inside the project"],
    ["name: a\n---\nname: b", "the file must hold one document"],
    ["```yaml\nname: a\n```", "lading.yaml:1: this is a Markdown code fence"],
    ["# a\nname:\u00a0a\noperators:\n", "lading.yaml:2: this line has a no-break space"],
    ["name: a\n<<<<<<< HEAD\nkubernetes: 1.30\n=======\n", "lading.yaml:2: the file holds a merge conflict"],
  ])("refuses %j with its place and cause", (text, cause) => {
    expect(() => allCopies(read(text))).toThrow(cause);
  });

  it("answers any damage with a config or with an error that has a place", () => {
    const damage = fc.tuple(fc.nat(FULL.length), fc.nat(12), fc.constantFrom(..."\n:-[]{}&*!|\"'#?", "", "<<: ", "~"));
    const property = fc.property(damage, ([at, length, put]) => {
      try {
        allCopies(read(FULL.slice(0, at) + put + FULL.slice(at + length)));
      } catch (error) {
        expect(error).toBeInstanceOf(LadingError);
        expect([error.place?.file, error.message]).toEqual(["lading.yaml", expect.not.stringContaining("undefined")]);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 400 });
  });
});

describe("the JSON Schema for editors", () => {
  const schema = configJsonSchema();
  const isValid = (text) => new Ajv({ allowUnionTypes: true, strictTypes: true }).validate(schema, parse(text));

  it("takes what Lading takes, as an editor reads it", () => expect(isValid(FULL)).toBe(true));

  it.each(["name: a\noperaters: {}", "name: a\noperators: {b: {version: [1]}}", "name: A B", "operators: {}"])(
    "refuses %j",
    (text) => expect(isValid(text)).toBe(false),
  );
});

describe("an edit of lading.yaml", () => {
  const edit = (text, path, value) => editConfig(read(text), path.split("."), value).text;
  const text = `# Top
name:   a   # odd spacing
operators:
    one:   # first
        version: "1.0"   # why
        path:
        - m
# stray comment
        hold: x

    # About two
    two: {version: 1.10, path: n}

# The end
environments:
    prod:
`;

  it.each([
    ["operators.one.version", "2.0", '"1.0"', '"2.0"'],
    ["operators.two.version", "1.20", "1.10", "1.20"],
    ["operators.new", { path: "p" }, "path: n}\n", "path: n}\n    new:\n      path: p\n"],
    ["operators.two", undefined, "    two: {version: 1.10, path: n}\n", ""],
    ["operators.one", undefined, / {4}one:[\s\S]*hold: x\n/, ""],
    ["environments.prod.operators.one.version", "v3", /$/, "      operators:\n        one:\n          version: v3\n"],
  ])("changes only the lines of %s", (path, value, old, next) => {
    expect(edit(text, path, value)).toBe(text.replace(old, next));
  });

  it("fills an empty map, and a map in flow style", () => {
    expect(edit("name: a\noperators: {} # none", "operators.b", { path: "p" })).toBe(
      "name: a\noperators: # none\n  b:\n    path: p\n",
    );
    const flow = edit("name: a # mine\noperators: {b: {path: p}}", "operators.c", { version: "1.10", path: "q" });
    expect([read(flow).raw.operators.c.version, flow]).toEqual(["1.10", expect.stringContaining("# mine")]);
  });

  it("refuses to move a version that an anchor shares, and may move one that only uses it", () => {
    const shared = "name: a\noperators:\n  b: {path: p, version: &v 1.0}\n  c: {path: p, version: *v}\n";
    expect(() => edit(shared, "operators.b.version", "2.0")).toThrow("cannot be changed without changing something");
    expect(edit(shared, "operators.c.version", "2.0")).toBe(shared.replace("*v", "2.0"));
  });
});

describe("examples/platform", () => {
  it("pins the catalog's locations", () => {
    const { raw } = openWorkspace(join(root, "examples/platform")).file;
    expect(Object.entries(raw.operators).map(([name, { version }]) => `${name} ${version}`)).toEqual([
      "cilium 1.19.5",
      "cert-manager v1.17.0",
      "cloudnative-pg 1.25.2",
      "traefik 34.4.1",
      "knative-serving v1.15.0",
      "tekton-pipelines v1.15.0",
    ]);
    for (const [name, entry] of Object.entries(raw.operators)) {
      const { upgrade, readiness, ...source } = readCatalog().get(name).entry;
      expect(entry).toMatchObject(source);
    }
  });
});
