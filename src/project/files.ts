import { readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { codeOf, LadingError, messageOf } from "../base/errors.js";
import { LIMITS } from "../base/limits.js";
import { decodeText } from "../base/text.js";

const CAUSES: Record<string, string> = {
  ENOENT: "there is no such file",
  EISDIR: "this is a folder, not a file",
  EACCES: "there is no permission to read this file",
};

/** Reads `file`, which errors name as it is given: relative to `dir`. */
export function readBytes(dir: string, file: string): Buffer {
  const place = { file };
  try {
    if (statSync(resolve(dir, file)).size <= LIMITS.fileBytes) return readFileSync(resolve(dir, file));
  } catch (cause) {
    throw new LadingError("unreadable-file", CAUSES[codeOf(cause) ?? ""] ?? messageOf(cause), { place, cause });
  }
  throw new LadingError("too-large", `the file is larger than ${LIMITS.fileBytes / 2 ** 20} MiB`, { place });
}

export function readTextFile(dir: string, file: string): string {
  return decodeText(readBytes(dir, file), file);
}
