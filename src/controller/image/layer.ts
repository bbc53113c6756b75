import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { sortBy, unique } from "../../base/collections.js";
import { TAR_END, tarEntry } from "../../tools/archive.js";

const MTIME = new Date("2000-01-01T00:00Z");

/**
 * Writes an image's layer, with these files of this machine at these paths. Root owns them and anyone may read them. It
 * depends on nothing but their paths and bytes.
 */
export function writeLayer(file: string, sources: ReadonlyMap<string, string>, mode: number): void {
  const folders = [...sources.keys()].flatMap((path) =>
    [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1)),
  );
  writeFileSync(file, "");
  for (const path of sortBy([...unique(folders), ...sources.keys()], (one) => one)) {
    const source = sources.get(path);
    const blocks =
      source === undefined
        ? tarEntry({ path, type: "Directory", mode: 0o755, mtime: MTIME })
        : tarEntry({ path, mode, mtime: MTIME }, readFileSync(source));
    for (const block of blocks) appendFileSync(file, block);
  }
  appendFileSync(file, TAR_END);
}
