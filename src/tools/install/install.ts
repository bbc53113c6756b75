import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { withFileLock } from "../../base/system/file-lock.js";
import { isProcessAlive } from "../../base/system/process.js";
import { isExecutable } from "../search.js";
import type { Installation } from "./installation.js";
import { chooseInstaller, type Installer } from "./installers.js";

/** Installs into a staging folder and then renames it, so that the cache never holds part of a program. */
export async function installProgram(
  installation: Installation,
  install: Installer = chooseInstaller(installation),
): Promise<void> {
  const { path, signal, report } = installation;
  const home = dirname(dirname(path));
  // Not `.lock`, which an older Lading that shares the cache creates as a symbolic link.
  const lock = join(dirname(home), ".install-lock");
  const onWait = () => report?.({ type: "note", message: `Waiting for another installation (it holds ${lock})` });
  await withFileLock(lock, { signal, onWait }, async () => {
    if (isExecutable(path)) return;
    removeAbandoned(dirname(home));
    const staging = mkdtempSync(join(dirname(home), `.staging-${process.pid}-`));
    try {
      const prefix = join(staging, "prefix");
      await install(prefix);
      try {
        renameSync(prefix, home);
      } catch (error) {
        // The package's folder holds another of its programs already.
        if (!existsSync(home)) throw error;
        mkdirSync(dirname(path), { recursive: true });
        renameSync(join(prefix, "bin", basename(path)), path);
      }
    } finally {
      rmSync(staging, { recursive: true, force: true });
    }
  });
}

/** Removes the staging folders of installations that were killed. */
function removeAbandoned(folder: string): void {
  for (const entry of readdirSync(folder)) {
    const owner = /^\.staging-(\d+)-/.exec(entry)?.[1];
    if (owner && !isProcessAlive(Number(owner))) rmSync(join(folder, entry), { recursive: true, force: true });
  }
}
