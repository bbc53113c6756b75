// By default V8 lets its heap grow to several times the live data before it collects garbage. That is fastest, but a
// run's memory then grows with all that the run has parsed, although it holds only one operator's manifests at a time.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { statUserFile } from "../base/system/user-files.js";
import type { LockedCopy } from "../project/files/lock.js";

/** With fewer bytes of vendored files than this, collecting early would cost time and save little memory. */
const LARGE_PROJECT_BYTES = 16 * 2 ** 20;

const V8_FLAGS = [
  { name: "--heap-growing-percent", limited: 30, normal: 0 },
  { name: "--semi-space-growth-factor", limited: 1, normal: 2 },
];

/** Runs `work`. If the project is large, V8 meanwhile collects garbage early, which costs some processor time. */
export async function withLimitedHeapGrowth<T>(dir: string, work: () => Promise<T>): Promise<T> {
  if ((await vendoredBytes(dir)) <= LARGE_PROJECT_BYTES) return work();
  const { setFlagsFromString } = await import("node:v8");
  for (const { name, limited } of V8_FLAGS) setFlagsFromString(`${name}=${limited}`);
  try {
    return await work();
  } finally {
    // The next run would reject a code cache that was written under other flags.
    for (const { name, normal } of V8_FLAGS) setFlagsFromString(`${name}=${normal}`);
  }
}

/** The size of each operator's largest copy, added up: a run reads one copy of each. */
async function vendoredBytes(dir: string): Promise<number> {
  if (!existsSync(join(dir, "lading.lock"))) return 0;
  const { readLock } = await import("../project/files/lock.js");
  const sum = (sizes: number[]) => sizes.reduce((total, size) => total + size, 0);
  const sizeOf = ({ files }: LockedCopy) => sum(files.map(({ path }) => Number(statUserFile(join(dir, path)).size)));
  try {
    const operators = Object.values(readLock(dir)?.operators ?? {});
    return sum(operators.map((copies) => Math.max(0, ...Object.values(copies).map(sizeOf))));
  } catch {
    // A command that needs the lock, or a file that is missing, reports that itself.
    return 0;
  }
}
