import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { mapLimited } from "../../base/async/concurrency.js";
import { LadingError } from "../../base/errors.js";
import { LOCK_FILE, readLock } from "../../project/files/lock.js";
import { lastLines, runProgram } from "../../tools/run.js";
import { withScratchFolder } from "../../tools/scratch.js";

/**
 * Runs `work` on a copy of the project in `dir` as it was at a git revision: its config, its lock and the vendored
 * files. `work` is given no folder if the project did not exist then. The user's checkout is not touched.
 */
export async function withProjectAt<T>(
  dir: string,
  ref: string,
  signal: AbortSignal | undefined,
  work: (folder: string | undefined) => T,
): Promise<T> {
  const git = (...args: string[]) => runProgram("git", args, { cwd: dir, signal });
  const resolved = await git("rev-parse", "--verify", "--quiet", "--end-of-options", `${ref}^{commit}`);
  if (resolved.code !== 0) {
    throw new LadingError("unknown-revision", `git does not know ${ref} here`, {
      details: lastLines(resolved.stderr),
      hint: "A shallow clone has to fetch it first.",
    });
  }
  return withScratchFolder(async (folder) => {
    const copy = async (path: string) => {
      const { code, bytes } = await git("cat-file", "blob", `${resolved.stdout.trim()}:./${path}`);
      if (code !== 0) return false;
      await mkdir(dirname(join(folder, path)), { recursive: true });
      await writeFile(join(folder, path), bytes);
      return true;
    };
    if (!((await copy("lading.yaml")) || (await copy("lading.yml"))) || !(await copy(LOCK_FILE)))
      return work(undefined);
    const copies = Object.values(readLock(folder)?.operators ?? {}).flatMap((operator) => Object.values(operator));
    await mapLimited(
      copies.flatMap(({ files }) => files),
      4,
      ({ path }) => copy(path),
    );
    return work(folder);
  });
}
