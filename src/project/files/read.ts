import { createHash } from "node:crypto";
import { closeSync, openSync, readFileSync, readSync } from "node:fs";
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
  return readChecked(dir, file, (path) => readFileSync(path));
}

const piece = Buffer.allocUnsafeSlow(256 * 1024);

/** The file's SHA-256. It is read in pieces, so that verifying a project takes no memory for its files. */
export function hashFile(dir: string, file: string): string {
  return readChecked(dir, file, (path) => {
    const [descriptor, hash] = [openSync(path, "r"), createHash("sha256")];
    try {
      for (let size = readSync(descriptor, piece); size > 0; size = readSync(descriptor, piece))
        hash.update(piece.subarray(0, size));
      return hash.digest("hex");
    } finally {
      closeSync(descriptor);
    }
  });
}

function readChecked<T>(dir: string, file: string, read: (path: string) => T): T {
  const place = { file };
  try {
    const stats = statUserFile(resolve(dir, file));
    if (!stats.isFile()) throw new Error(stats.isDirectory() ? "this is a folder, not a file" : "this is not a file");
    if (stats.size <= LIMITS.fileBytes) return read(resolve(dir, file));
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
