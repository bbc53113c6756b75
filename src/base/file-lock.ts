import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, rmdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { backoff } from "./deadline.js";
import { sha256 } from "./digest.js";
import { codeOf } from "./errors.js";

/** A turn is only file renames, so a claim this old is a dead process's, even if its id is in use again. */
const LONGEST_TURN = 30_000;

/** Runs `work` while no other process works in `folder`. The folder is there for as long as anything is in it. */
export function inTurn<T>(folder: string, work: () => T): T {
  const host = sha256(hostname()).slice(0, 8);
  const own = `claim-${host}-${process.pid}-${randomUUID()}`;
  try {
    // Each claims first and looks second, so of two that come at once, at least one sees the other and steps back.
    for (let attempt = 0; !claim(folder, own, host); attempt++) {
      rmSync(join(folder, own), { force: true });
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, backoff(attempt, 10, 200));
    }
    return work();
  } finally {
    rmSync(join(folder, own), { force: true });
    removeIfEmpty(folder);
  }
}

function claim(folder: string, own: string, host: string): boolean {
  try {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, own), "");
  } catch (error) {
    if (codeOf(error) === "ENOENT") return false;
    throw error;
  }
  for (const other of readdirSync(folder).filter((name) => name.startsWith("claim-") && name !== own)) {
    const [, itsHost, pid] = other.split("-");
    const age = Date.now() - (statSync(join(folder, other), { throwIfNoEntry: false })?.mtimeMs ?? 0);
    if (Math.abs(age) < LONGEST_TURN && (itsHost !== host || isRunning(Number(pid)))) return false;
    rmSync(join(folder, other), { force: true });
  }
  return true;
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

export function removeIfEmpty(folder: string): boolean {
  try {
    rmdirSync(folder);
    return true;
  } catch {
    return false;
  }
}
