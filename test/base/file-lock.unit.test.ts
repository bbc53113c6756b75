import { existsSync, mkdirSync, readdirSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { withFileLock, withFileLockSync } from "../../src/base/system/file-lock.js";
import { isProcessAlive } from "../../src/base/system/process.js";
import { folder } from "../support/files.js";

/** Above the highest id that Linux or macOS gives out. */
const NO_PROCESS = 2 ** 22 + 1;

const newLock = () => join(folder(), "parent/lock");

/** Leaves a claim behind, made by changing the name of one of this process's own. */
function leaveClaim(lock, rename) {
  const claim = join(lock, rename(withFileLockSync(lock, () => readdirSync(lock)[0])));
  mkdirSync(lock);
  writeFileSync(claim, "");
  return claim;
}

test("holders take turns, and the last removes the folder, also after a failure", async () => {
  const lock = newLock();
  const log = [];
  async function work() {
    log.push("in");
    await nextTurn();
    log.push("out");
    throw new Error("failed");
  }
  await Promise.allSettled([1, 2, 3].map(() => withFileLock(lock, {}, work)));
  expect(log.join(" ")).toBe("in out in out in out");
  expect(existsSync(lock)).toBe(false);
});

test("waiting for a live holder ends with the signal, or at the bound, and leaves no claim", async () => {
  const lock = newLock();
  await withFileLock(lock, {}, async () => {
    const controller = new AbortController();
    const options = { signal: controller.signal, onWait: () => controller.abort(new Error("enough")) };
    await expect(withFileLock(lock, options, async () => {})).rejects.toThrow("enough");
    expect(() => withFileLockSync(lock, () => {}, 50)).toThrow(`another process has held ${lock} for 50ms`);
    expect(readdirSync(lock)).toHaveLength(1);
  });
});

test("the claim of a dead process is removed at once", () => {
  const lock = newLock();
  leaveClaim(lock, (name) => name.replace(`-${process.pid}-`, `-${NO_PROCESS}-`));
  expect(withFileLockSync(lock, () => "held", 0)).toBe("held");
});

test("a claim from another host counts until it expires", () => {
  const lock = newLock();
  const claim = leaveClaim(lock, () => `claim-elsewhere-${NO_PROCESS}-1`);
  expect(() => withFileLockSync(lock, () => "held", 0)).toThrow("another process");
  utimesSync(claim, 0, 0);
  expect(withFileLockSync(lock, () => "held", 0)).toBe("held");
});

test("a folder that cannot be made is an error at once", async () => {
  const dir = folder({ file: "" });
  symlinkSync(join(dir, "nowhere"), join(dir, "dangling"));

  for (const lock of [join(dir, "file"), join(dir, "file/lock"), join(dir, "dangling")]) {
    expect(() => withFileLockSync(lock, () => {}), lock).toThrow(/^E[A-Z]+: /);
    await expect(
      withFileLock(lock, {}, async () => {}),
      lock,
    ).rejects.toThrow(/^E[A-Z]+: /);
  }
});

test("a process is alive whoever owns it, and a process group is not a process", () => {
  expect([process.pid, 1, NO_PROCESS, 0, -1, Number.NaN].filter(isProcessAlive)).toEqual([process.pid, 1]);
});
