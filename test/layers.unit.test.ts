import { readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { expect, test } from "vitest";
import { findCycle } from "../src/base/topological.js";
import { snapshot } from "./support/files.js";
import { root } from "./support/paths.js";

/** Each folder's row in the table under "Layers", counted from the top. */
function readLayers(page) {
  const section = page.split(/^## /m).find((part) => part.startsWith("Layers"));
  const rows = [...section.matchAll(/^\| (`[^|]*)\|/gm)].map(([, cell]) => cell.match(/[\w-]+(?=\/`)/g));
  return new Map(rows.flatMap((folders, row) => folders.map((folder) => [folder, row])));
}

/** The files that `file` imports or re-exports, in any form. Imports in generated text name no file of `files`. */
function importsOf(file, files) {
  const specifiers = [...files[file].matchAll(/\b(?:from|import|require)\s*\(?\s*["'`](\.\.?\/[^"'`]+)\.[jt]s["'`]/g)];
  return specifiers.map(([, path]) => `${posix.join(posix.dirname(file), path)}.ts`).filter((path) => path in files);
}

/** What breaks the rules in `files`, which are texts by their paths under src/. */
function violations(layers, files) {
  const folderOf = (file) => (file.includes("/") ? file.split("/")[0] : undefined);
  // The library's entry point, directly in src/, is above every row.
  const rowOf = (file) => (folderOf(file) ? layers.get(folderOf(file)) : -1);
  const sources = Object.keys(files).filter((file) => file.endsWith(".ts"));
  const imports = new Map(sources.map((file) => [file, [...new Set(importsOf(file, files))]]));
  const folders = [...new Set(Object.keys(files).flatMap((file) => folderOf(file) ?? []))];
  const cycle = findCycle(sources, (file) => imports.get(file));
  return [
    ...folders.filter((folder) => !layers.has(folder)).map((folder) => `${folder}/ is not in the table`),
    ...folders.filter((folder) => !(`${folder}/README.md` in files)).map((folder) => `${folder}/ has no README.md`),
    ...[...imports].flatMap(([file, targets]) =>
      targets
        .filter((target) => folderOf(target) !== folderOf(file) && rowOf(target) <= rowOf(file))
        .map((target) => `${file} imports ${target}, which is not in a lower row`),
    ),
    ...(cycle ? [`import cycle: ${cycle.join(", ")}`] : []),
  ];
}

test("src/ keeps to the layers of docs/architecture.md", () => {
  const layers = readLayers(readFileSync(join(root, "docs/architecture.md"), "utf8"));
  expect(violations(layers, snapshot(join(root, "src")))).toEqual([]);
});

const LAYERS = readLayers("## Layers\n| Folders | Job |\n| `top/` | Uses `low/` |\n| `low/`, `peer/` | The rest |\n");
const VALID = {
  "index.ts": 'export * from "./top/a.js";',
  "top/a.ts": 'import { b } from "../low/b.js";',
  "low/b.ts": 'import type { C } from "./deep/er/c.js";',
  "low/deep/er/c.ts": "",
  "peer/d.ts": "",
  "top/e.ts": "",
  ...Object.fromEntries([...LAYERS.keys()].map((folder) => [`${folder}/README.md`, ""])),
};

test.each([
  ['import { e } from "../../../top/e.js";', "top/e.ts"],
  ['import type {\n  E,\n} from "../../../top/e.js";', "top/e.ts"],
  ['import "../../../top/e.js";', "top/e.ts"],
  ['export * from "../../../top/e.js";', "top/e.ts"],
  ['const { e } = await import(\n  "../../../top/e.js"\n);', "top/e.ts"],
  ['type D = import("../../../peer/d.js").D;', "peer/d.ts"],
])("%j is refused in a lower layer", (text, target) => {
  expect(violations(LAYERS, { ...VALID, "low/deep/er/c.ts": text })).toEqual([
    `low/deep/er/c.ts imports ${target}, which is not in a lower row`,
  ]);
});

test.each([
  [{}, []],
  [{ "new/f.ts": "" }, ["new/ is not in the table", "new/ has no README.md"]],
  [{ "peer/d.ts": 'import "../index.js";' }, ["peer/d.ts imports index.ts, which is not in a lower row"]],
  [{ "low/deep/er/c.ts": 'import type { B } from "../../b.js";' }, ["import cycle: low/b.ts, low/deep/er/c.ts"]],
])("with the files %j the check finds %j", (files, found) => {
  expect(violations(LAYERS, { ...VALID, ...files })).toEqual(found);
});
