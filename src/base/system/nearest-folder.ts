import { existsSync } from "node:fs";
import { dirname, join } from "node:path";

/** The nearest folder from `dir` upwards that has `path` in it, or else `dir`. */
export function folderWith(dir: string, path: string): string {
  for (let folder = dir; ; folder = dirname(folder)) {
    if (existsSync(join(folder, path))) return folder;
    if (folder === dirname(folder)) return dir;
  }
}
