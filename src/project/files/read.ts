import { readFileSync } from "node:fs";
import { isAbsolute, relative, resolve, sep } from "node:path";
import { codeOf, LadingError, messageOf } from "../../base/errors.js";
import { LIMITS } from "../../base/limits.js";
import { decodeText } from "../../base/system/encoding.js";
import { statUserFile } from "../../base/system/user-files.js";

const CAUSES: Record<string, string> = {
  ENOENT: "there is no such file",
  EACCES: "there is no permission to read this file",
};

/** Reads `file`, which errors name as it is given: relative to `dir`. */
export function readBytes(dir: string, file: string): Buffer {
  const place = { file };
  try {
    const stats = statUserFile(resolve(dir, file));
    if (!stats.isFile()) throw new Error(stats.isDirectory() ? "this is a folder, not a file" : "this is not a file");
    if (stats.size <= LIMITS.fileBytes) return readFileSync(resolve(dir, file));
  } catch (cause) {
    throw new LadingError("unreadable-file", CAUSES[codeOf(cause) ?? ""] ?? messageOf(cause), { place, cause });
  }
  throw new LadingError("too-large", `the file is larger than ${LIMITS.fileBytes / 2 ** 20} MiB`, { place });
}

export function readTextFile(dir: string, file: string): string {
  return decodeText(readBytes(dir, file), file);
}

/** Whether `path` is `folder` or lies below it. Both are absolute. */
export function isInside(folder: string, path: string): boolean {
  const fromFolder = relative(folder, path);
  return fromFolder.split(sep)[0] !== ".." && !isAbsolute(fromFolder);
}
