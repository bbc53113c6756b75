import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { describe, expect, it } from "vitest";
import { NEWEST_FORMAT } from "../../src/project/settings/format-version.js";
import { readArchive } from "../../src/tools/archive.js";
import { lading } from "../support/cli.js";
import { folder } from "../support/files.js";
import { configMap } from "../support/objects.js";
import { root } from "../support/paths.js";
import { project } from "../support/project.js";

const [NEXT, AFTER_NEXT] = [NEWEST_FORMAT + 1, NEWEST_FORMAT + 2];

const NEW_SETTINGS = `
  retries: setting({ since: ${NEXT}, readBy: "install", description: "", schema: z.number(), normalize: (value) => value }),
  tidy: setting({ since: ${AFTER_NEXT}, readBy: "render", description: "", schema: z.boolean(), normalize: (value) => value }),`;

/** Builds these modules as a later release would have them: with two more entries in the table, and no other change. */
async function laterRelease(modules) {
  const outfile = join(folder(), "later.mjs");
  symlinkSync(join(root, "node_modules"), join(outfile, "../node_modules"));
  const addSettings = ({ path }) => ({
    loader: "ts",
    contents: readFileSync(path, "utf8").replace("export const SETTINGS = {", `$&${NEW_SETTINGS}`),
  });
  await build({
    stdin: { contents: modules.map((path) => `export * from "./src/${path}.js";`).join(""), resolveDir: root },
    outfile,
    bundle: true,
    format: "esm",
    packages: "external",
    define: { "import.meta.url": JSON.stringify(pathToFileURL(join(root, "dist/index.js"))) },
    plugins: [{ name: "later", setup: ({ onLoad }) => onLoad({ filter: /settings.schema\.ts$/ }, addSettings) }],
  });
  return import(outfile);
}

const {
  pull,
  pack,
  openWorkspace,
  loadComponent,
  loadComponents,
  decodeComponent,
  buildArtifact,
  renderRevision,
  decodeObjects,
} = await laterRelease([
  "operations/pull",
  "operations/pack",
  "project/workspace",
  "project/component",
  "sources/artifact",
  "stack/storage/revision/render",
  "stack/storage/revision/encoding",
]);

async function pulledProject(config, files = {}) {
  const dir = project(config, files);
  await pull({ dir });
  return dir;
}

const projectWith = (settings) =>
  pulledProject(
    { operators: { app: { path: "a.yaml", ...settings }, other: { path: "b.yaml" } } },
    { "a.yaml": configMap("a"), "b.yaml": configMap("b") },
  );
const revisionOf = (dir) => renderRevision(loadComponents(openWorkspace(dir)), {}, () => {});
const versionOf = (bytes) => JSON.parse(bytes).formatVersion;
const consumerOf = (tarball) => ({ operators: { app: { version: "local", package: tarball } } });

describe("a new setting", () => {
  it.each([
    [{ namespace: "shop", substitute: true, ignoreFields: ["data"] }, 1, 1],
    [{ retries: 5 }, NEXT, NEXT],
    [{ tidy: false }, AFTER_NEXT, 1],
    [{ retries: 0, tidy: true }, AFTER_NEXT, NEXT],
  ])("%j gives format %i, and %i to the stored objects", async (settings, format, objectsFormat) => {
    const dir = await projectWith(settings);
    const { entries, index, blobs } = await revisionOf(dir);
    const { layers } = buildArtifact(
      "app",
      "1",
      new Map([["default", loadComponent(openWorkspace(dir), "app").content]]),
    );
    const packed = readArchive(readFileSync((await pack({ dir })).file), "package");
    expect({
      components: entries.map(({ component }) => versionOf(blobs.get(component).read())),
      objects: entries.map(({ rendered }) => versionOf(blobs.get(rendered).read())),
      index: versionOf(blobs.get(index).read()),
      artifact: versionOf(layers[0].bytes),
      package: versionOf(packed.get("package/operators.json")),
    }).toEqual({
      components: [format, 1],
      objects: [objectsFormat, 1],
      index: format,
      artifact: format,
      package: format,
    });
  });

  it("reaches the engine, also from a stored component and from stored objects", async () => {
    const { desired, entries, blobs } = await revisionOf(await projectWith({ retries: 5, tidy: true }));
    const settings = { namespace: "default", ignoreFields: [], retries: 5 };
    expect(desired.operators[0].settings).toEqual(settings);
    expect(decodeObjects(blobs.get(entries[0].rendered).read, "app", "stored").settings).toEqual(settings);
    expect(decodeComponent(blobs.get(entries[0].component).read(), "stored")).toMatchObject({ retries: 5, tidy: true });
  });

  it("travels in a package to another project, whose own settings come first", async () => {
    const { file } = await pack({ dir: await projectWith({ retries: 5, tidy: true }) });
    const dir = await pulledProject({ operators: { app: { ...consumerOf(file).operators.app, tidy: false } } });
    expect(loadComponent(openWorkspace(dir), "app").content).toMatchObject({
      formatVersion: AFTER_NEXT,
      retries: 5,
      tidy: false,
    });
  });

  it("is refused by a release that does not have it, in a package and in the lock of a project that uses one", async () => {
    const { file } = await pack({ dir: await projectWith({ retries: 5 }) });
    const fresh = folder({ "lading.yaml": { name: "test", ...consumerOf(file) } });
    const pulled = await pulledProject(consumerOf(file));
    // The built CLI has the real table.
    for (const args of [
      ["-C", fresh, "pull"],
      ["-C", pulled, "render"],
    ]) {
      expect(await lading(args)).toMatchObject({ code: 1, stderr: expect.stringContaining(`has format ${NEXT}`) });
    }
  });
});

describe("a stored or published component", () => {
  const decode = (value) => () => decodeComponent(Buffer.from(JSON.stringify({ manifests: [], ...value })), "it");

  it("is refused if its format is newer than every setting", () => {
    expect(decode({ formatVersion: AFTER_NEXT + 1 })).toThrow(expect.objectContaining({ code: "newer-format" }));
  });

  it("is refused if a setting is malformed", () => {
    expect(decode({ formatVersion: 1, ignoreFields: 5 })).toThrow(/it has invalid settings\n\s+ignoreFields/);
  });
});
