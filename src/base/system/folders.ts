import { mkdirSync, rmdirSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { codeOf } from "../errors.js";

/**
 * Creates a folder and its missing parents. Node's own `recursive` option reports a read-only file system as ENOENT,
 * which hides the cause.
 */
export function makeFolder(folder: string): void {
  if (dirname(folder) !== folder && !statSync(dirname(folder), { throwIfNoEntry: false })) makeFolder(dirname(folder));
  try {
    mkdirSync(folder);
  } catch (error) {
    // Another process may have removed the folder again, so its absence here is no error.
    const isFile = statSync(folder, { throwIfNoEntry: false })?.isDirectory() === false;
    if (codeOf(error) !== "EEXIST" || isFile) throw error;
  }
}

/** Removes the folder if it is empty, and says whether it did. */
export function removeIfEmpty(folder: string): boolean {
  try {
    rmdirSync(folder);
    return true;
  } catch {
    return false;
  }
}
