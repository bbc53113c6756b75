import { accessSync, constants, statSync } from "node:fs";
import { delimiter, isAbsolute, resolve } from "node:path";

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The folders of PATH. Relative ones are left out, since they could lead to a program inside a cloned project. */
export function pathFolders(): string[] {
  return (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
}

/** Every program of this name in these folders, in their order. */
export function programsIn(folders: readonly (string | undefined)[], name: string): string[] {
  const file = process.platform === "win32" ? `${name}.exe` : name;
  return folders.flatMap((folder) => (folder ? [resolve(folder, file)] : [])).filter(isExecutable);
}
