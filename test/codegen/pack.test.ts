import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { check } from "../../src/operations/check.js";
import { pack } from "../../src/operations/pack.js";
import { render } from "../../src/operations/render.js";
import { loadComponents, openWorkspace } from "../../src/project/workspace.js";
import { readArchive, writeArchive } from "../../src/tools/archive.js";
import { runProgram } from "../../src/tools/run.js";
import { lading } from "../support/cli.js";
import { compile } from "../support/compile.js";
import { crdWith } from "../support/crds.js";
import { folder, writeFiles } from "../support/files.js";
import { fixture } from "../support/paths.js";
import { pulledProject, repull } from "../support/project.js";

const settings = (release) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name: "settings" },
  data: { release },
});
const widget = (spec) => ({ apiVersion: "a.example.com/v1", kind: "Widget", metadata: { name: "one" }, spec });
const FILES = {
  "1.9.yaml": [crdWith("a.example.com", "Widget", { size: { type: "integer" } }), settings("1.9"), widget({ size: 1 })],
  "1.10.yaml": [
    crdWith("a.example.com", "Widget", { count: { type: "integer" } }),
    settings("1.10"),
    widget({ count: 1 }),
  ],
  "extras.yaml": widget({ size: "${SIZE}" }),
};
const CONFIG = {
  operators: {
    widgets: { version: "1.9", alsoVendor: ["1.10"], namespace: "shop", path: "{version}.yaml" },
    extras: { path: "extras.yaml", needs: ["widgets"], substitute: true },
  },
  substitutions: { SIZE: "2" },
};
let dir, tarball, consumer;

async function evaluate(expression) {
  const script = `import * as p from "@acme/platform"; console.log(JSON.stringify(${expression}));`;
  const { code, stdout, stderr } = await runProgram(process.execPath, ["--input-type=module", "-e", script], {
    cwd: consumer,
  });
  if (code !== 0) throw new Error(stderr);
  return JSON.parse(stdout);
}

beforeAll(async () => {
  dir = await pulledProject(CONFIG, FILES);
  tarball = (await lading(["pack", "--name", "@acme/platform", "--version", "1.2.0"], { cwd: dir })).stdout.trim();
  consumer = folder({ "package.json": "{}" });
  const flags = ["--offline", "--no-audit", "--no-fund", "--cache", folder()];
  expect(await runProgram("npm", ["install", tarball, ...flags], { cwd: consumer })).toMatchObject({ code: 0 });
});

test("the tarball installs alone in an empty folder, and answers for each version", async () => {
  expect(readdirSync(join(consumer, "node_modules")).filter((name) => !name.startsWith("."))).toEqual(["@acme"]);
  expect(await evaluate("[p.getOperatorIds(), p.getOperatorVersions('widgets'), p.getOperatorInfo('extras')]")).toEqual(
    [
      ["widgets", "extras"],
      ["1.9", "1.10"],
      { id: "extras", version: "local", versions: ["local"], needs: ["widgets"] },
    ],
  );
  for (const [name, version] of [["widgets"], ["widgets", "1.10"], ["extras"]]) {
    const rendered = render({ dir, name, version }).filter(({ kind }) => kind !== "Namespace");
    expect(await evaluate(`p.getOperatorResources("${name}", ${JSON.stringify(version)})`)).toEqual(rendered);
  }
  const [path] = await evaluate("p.getOperatorManifestPaths('widgets', '1.10')");
  expect(readFileSync(path, "utf8")).toBe(readFileSync(join(dir, "1.10.yaml"), "utf8"));
  expect(await evaluate("(await import('@acme/platform/a.example.com/v1')).Widget.plural")).toBe("widgets");
  expect(readFileSync(join(consumer, "node_modules/@acme/platform/lading.lock"))).toEqual(
    readFileSync(join(dir, "lading.lock")),
  );
});

test("an unknown version or operator throws, and names those that exist", async () => {
  await expect(evaluate("p.getOperatorResources('widgets', '1.1')")).rejects.toThrow(
    "no widgets 1.1: it has 1.9, 1.10",
  );
  await expect(evaluate("p.getOperatorManifestPaths('widgets', '')")).rejects.toThrow("unknown-version");
  await expect(evaluate("p.getOperatorInfo('constructor')")).rejects.toThrow("it has widgets, extras");
});

test("ids and versions are literal types, and resources are typed by their own version's schema or not at all", async () => {
  const use = `import { getOperatorInfo, getOperatorResources, type Manifest } from "@acme/platform";
    import { Widget } from "@acme/platform/a.example.com/v1.js";
    export const pinned: "1.9" = getOperatorInfo("widgets").version;
    export const sizes: (number | undefined)[] = getOperatorResources("widgets").map((o) => (o.kind === "Widget" ? o.spec?.size : 0));
    export const all: Manifest[] = getOperatorResources("extras") satisfies Widget[];
    export const plural: string = Widget.plural;
    // @ts-expect-error
    getOperatorResources("widgets", "1.10").map((o) => (o.kind === "Widget" ? o.spec.size : 0));
    // @ts-expect-error
    getOperatorResources("widgets", "local");
    // @ts-expect-error
    getOperatorInfo("wigdets");`;
  expect(await compile(consumer, { "use.ts": use })).toEqual([]);
});

test("a second project takes it as a source: by name, as a tarball or as a folder", async () => {
  const unpacked = folder(Object.fromEntries(readArchive(readFileSync(tarball), tarball)));
  for (const source of ["@acme/platform", tarball, join(unpacked, "package")]) {
    const operators = { widgets: { version: "1.10", package: source } };
    const second = await repull(join(consumer, "apps/second"), { operators });
    expect(render({ dir: second })).toEqual(render({ dir, name: "widgets", version: "1.10" }));
    expect(await check({ dir: second })).toEqual([]);
  }
});

test("a version is read only when it is asked for, and a package that lost a file is no source", async () => {
  rmSync(join(consumer, "node_modules/@acme/platform/vendored/widgets/1.10"), { recursive: true });
  expect(await evaluate("p.getOperatorResources('widgets').length")).toBe(3);
  const operators = { widgets: { version: "1.10", package: "@acme/platform" } };
  await expect(repull(join(consumer, "third"), { operators })).rejects.toMatchObject({ code: "invalid-package" });
});

test.each([
  [
    "a version that it lacks",
    () => ({ widgets: { version: "2", package: tarball } }),
    "no widgets 2: it has 1.9, 1.10",
  ],
  ["an operator that it lacks", () => ({ other: { version: "1", package: tarball } }), "it has widgets, extras"],
  ["a package that is not installed", () => ({ other: { version: "1", package: "@acme/absent" } }), "is not installed"],
  ["any other folder", () => ({ other: { version: "1", package: "./" } }), "was not made by `lading pack`"],
])("the source refuses %s", async (_, operators, cause) => {
  await expect(pulledProject({ operators: operators() })).rejects.toThrow(cause);
});

test("other manifests under the same version are refused, as for any source", async () => {
  const first = await pulledProject(CONFIG, FILES);
  const second = await pulledProject({
    operators: { widgets: { version: "1.9", package: (await pack({ dir: first })).file } },
  });
  await pack({ dir: await repull(first, undefined, { "1.9.yaml": settings("patched") }) });
  await expect(repull(second)).rejects.toMatchObject({ code: "upstream-changed" });
});

test("packing gives the same bytes each time, and nothing when check fails", async () => {
  const again = await pulledProject(CONFIG, FILES);
  const { file } = await pack({ dir: again, name: "@acme/platform", version: "1.2.0" });
  expect(readFileSync(file).equals(readFileSync(tarball))).toBe(true);
  await expect(pack({ dir: again, name: "../up" })).rejects.toMatchObject({ code: "usage" });
  writeFiles(again, { "vendored/widgets/1.9/01-1.9.yaml": "# edited" });
  await expect(pack({ dir: again, out: join(again, "out") })).rejects.toThrow("01-1.9.yaml: differs");
  expect(readdirSync(again)).not.toContain("out");
});

test("an archive keeps paths that are long or not ASCII", () => {
  const files = new Map([
    [`package/${"long/".repeat(60)}é.yaml`, Buffer.from("a")],
    ["package/empty", Buffer.alloc(0)],
  ]);
  expect(readArchive(writeArchive(files), "test")).toEqual(files);
});

test("a chart's hooks and install-time secrets come through a package as they were", async () => {
  const operators = {
    hooked: { version: "0.1.0", namespace: "hooked", helm: { chart: fixture("helm/crds-and-hooks") } },
    secret: { version: "0.1.0", volatile: true, helm: { chart: fixture("helm/random-secrets") } },
  };
  const first = await pulledProject({ operators });
  const { file } = await pack({ dir: first });
  const packed = Object.entries(operators).map(([name, { version }]) => [name, { version, package: file }]);
  const second = await pulledProject({ operators: Object.fromEntries(packed) });
  const [original, copy] = [first, second].map((dir) =>
    loadComponents(openWorkspace(dir)).map(({ content }) => content),
  );
  expect(original).toMatchObject([{ hooks: true }, { chart: expect.anything() }]);
  expect(copy).toEqual(original);
});
