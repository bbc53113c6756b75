import { existsSync, readdirSync, realpathSync } from "node:fs";
import { posix, resolve } from "node:path";
import { compareText, unique } from "../../base/collections.js";
import { sha256 } from "../../base/digest.js";
import { LadingError } from "../../base/errors.js";
import { LIMITS } from "../../base/limits.js";
import { withUnixLineEnds } from "../../base/system/encoding.js";
import { statUserFile } from "../../base/system/user-files.js";
import { matchesDigest, type WrittenFile } from "./lock.js";
import { hashFile, readBytes } from "./read.js";

export const KUSTOMIZATION_FILES = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/** A path from `lading.yaml` in the one spelling that the lock uses on every system. */
export function portablePath(path: string): string {
  return posix.normalize(path.replaceAll("\\", "/")).replace(/(?<=.)\/$/, "");
}

/** Called with each path before it is read. It throws to refuse the path. */
export type PathGuard = (path: string) => void;

/** The files in `folder` and below it, sorted, without hidden ones. Paths start with `folder`. */
export function listFiles(dir: string, folder: string, guard?: PathGuard): string[] {
  const files: string[] = [];
  const seen = new Set<string>();
  function walk(path: string): void {
    guard?.(path);
    const real = realpathSync(resolve(dir, path));
    if (seen.has(real)) return;
    seen.add(real);
    for (const name of readdirSync(real).sort(compareText)) {
      if (name.startsWith(".")) continue;
      const child = posix.join(path, name);
      if (isFolder(dir, child)) walk(child);
      else if (files.push(child) > 10 * LIMITS.objects) {
        throw new LadingError("too-large", `the folder holds more than ${10 * LIMITS.objects} files`, {
          place: { file: folder },
        });
      }
    }
  }
  walk(portablePath(folder));
  return files;
}

export function isFolder(dir: string, path: string): boolean {
  return existsSync(resolve(dir, path)) && statUserFile(resolve(dir, path)).isDirectory();
}

/** The files that a `path` source stands for, in order. */
export function listManifestFiles(dir: string, paths: readonly string[], guard?: PathGuard): string[] {
  const filesAt = (path: string) =>
    isFolder(dir, path) ? listFiles(dir, path, guard).filter((file) => /\.(ya?ml|json)$/i.test(file)) : [path];
  const files = unique(paths.map(portablePath).flatMap(filesAt));
  for (const file of files) guard?.(file);
  return files;
}

/** The lock's entry for one of the user's files. Text is hashed with LF line ends, whatever git checked out. */
export function localFile(path: string, bytes: Buffer): WrittenFile {
  return { path: portablePath(path), sha256: sha256(withUnixLineEnds(bytes)) };
}

export function stateOf(dir: string, { path, sha256: digest }: WrittenFile): "same" | "changed" | "missing" {
  if (!existsSync(resolve(dir, path)) || isFolder(dir, path)) return "missing";
  // A file with another digest is read whole, since git may only have changed its line ends.
  return hashFile(dir, path) === digest || matchesDigest(readBytes(dir, path), digest) ? "same" : "changed";
}
