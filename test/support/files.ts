import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { writeYamlStream } from "../../src/manifest/yaml/yaml.js";

const base = mkdtempSync(join(process.env.LADING_TEST_FOLDER ?? tmpdir(), "lading-test-"));
process.on("exit", () => rmSync(base, { recursive: true, force: true }));

/** Writes files under `dir`. An object is written as YAML, and a list of objects as a YAML stream. */
export function writeFiles(dir, files) {
  for (const [path, content] of Object.entries(files)) {
    const isRaw = typeof content === "string" || Buffer.isBuffer(content);
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), isRaw ? content : writeYamlStream([content].flat()));
  }
  return dir;
}

/** A new folder with these files in it, removed when the tests end. */
export const folder = (files = {}) => writeFiles(mkdtempSync(join(base, "dir-")), files);

/** Every file under `dir`, by its relative path, as text. */
export function snapshot(dir) {
  const files = readdirSync(dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map((entry) => join(entry.parentPath, entry.name)).sort();
  return Object.fromEntries(paths.map((path) => [relative(dir, path), readFileSync(path, "latin1")]));
}
