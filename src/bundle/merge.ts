// A site may change a project between two bundles. A load keeps such a change, unless the bundle changes the same file.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../base/digest.js";
import { LadingError } from "../base/errors.js";
import { canonicalJson, recordAt } from "../base/json.js";
import { jsonIn } from "../oci/challenge.js";
import { innerPath, matchesDigest } from "../project/files/lock.js";
import { readBytes } from "../project/files/read.js";
import type { FileChange } from "../project/files/transaction.js";

/** The digest of each file as the last load brought it. */
const LOADED_FILE = ".lading/loaded.json";

export interface Merge {
  changes: FileChange[];
  /** Files that were changed or deleted in the folder, and that the bundle has as the last one did. */
  kept: string[];
}

/** What makes `dir` hold a bundle's files. With `overwrite`, the bundle wins over every change. */
export function mergeInto(dir: string, files: ReadonlyMap<string, Buffer>, overwrite: boolean): Merge {
  const read = (path: string) => (existsSync(join(dir, path)) ? readBytes(dir, path) : undefined);
  const recorded = read(LOADED_FILE);
  const loaded = new Map(
    Object.entries(recordAt(recorded && jsonIn(recorded), "files")).map(([path, digest]) => [path, `${digest}`]),
  );
  const merge: Merge = { changes: [], kept: [] };
  const conflicts: string[] = [];
  for (const path of new Set([...files.keys(), ...loaded.keys()])) {
    if (!innerPath.safeParse(path).success) continue;
    const [present, bytes, before] = [read(path), files.get(path), loaded.get(path)];
    const is = (digest: string | undefined) =>
      present && digest ? matchesDigest(present, digest) : !present && !digest;
    if (is(bytes && sha256(bytes))) continue;
    if (is(before) || overwrite) merge.changes.push({ path, bytes });
    else if (!bytes || sha256(bytes) === before) merge.kept.push(path);
    else if (present) conflicts.push(path);
    else merge.changes.push({ path, bytes });
  }
  if (conflicts.length > 0) {
    throw new LadingError(
      "file-in-the-way",
      "the bundle would replace files that no bundle wrote, or that were changed since",
      {
        details: conflicts,
        hint: "Nothing was written or pushed. Load it into an empty folder, or commit these files and add --overwrite.",
      },
    );
  }
  const digests = Object.fromEntries([...files].map(([path, bytes]) => [path, sha256(bytes)]));
  const record = Buffer.from(`${canonicalJson({ files: digests }, 2)}\n`);
  if (!recorded?.equals(record)) merge.changes.push({ path: LOADED_FILE, bytes: record });
  return merge;
}
