import { setMaxListeners } from "node:events";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { LadingError } from "../errors.js";

export interface Deadline {
  /** Aborts with a `timeout` error at the deadline, or with the parent's reason. */
  signal: AbortSignal;
  /** Aborts the signal now, and clears the timer. */
  cancel(reason?: unknown): void;
}

const LONGEST_TIMER = 2 ** 31 - 1;

/** A signal that aborts after `milliseconds` (if given), when one of `parents` aborts, or when it is cancelled. */
export function startDeadline(milliseconds: number | undefined, ...parents: (AbortSignal | undefined)[]): Deadline {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  const follow = () => cancel(parents.find((parent) => parent?.aborted)?.reason);
  const expire = (after: number) => cancel(timeoutError(after));
  const timer =
    milliseconds === undefined ? undefined : setTimeout(expire, Math.min(milliseconds, LONGEST_TIMER), milliseconds);
  function cancel(reason: unknown = new LadingError("cancelled", "cancelled")): void {
    clearTimeout(timer);
    for (const parent of parents) parent?.removeEventListener("abort", follow);
    controller.abort(reason);
  }
  if (parents.some((parent) => parent?.aborted)) follow();
  else for (const parent of parents) parent?.addEventListener("abort", follow);
  return { signal: controller.signal, cancel };
}

export function timeoutError(milliseconds: number): LadingError {
  return new LadingError("timeout", `timed out after ${formatDuration(milliseconds)}`);
}

/** Runs `work` under a deadline, and aborts its signal afterwards, so that nothing it started is left running. */
export async function withDeadline<T>(
  milliseconds: number | undefined,
  parent: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const deadline = startDeadline(milliseconds, parent);
  try {
    return await work(deadline.signal);
  } finally {
    deadline.cancel();
  }
}

/** Settles as `work` does, or rejects with the signal's reason as soon as it aborts. The work itself is not stopped. */
export function untilAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** Waits between two attempts. Rejects with the signal's own reason. */
export async function pause(milliseconds: number, signal?: AbortSignal): Promise<void> {
  try {
    await sleep(milliseconds, undefined, { signal });
  } catch {
    throw signal?.reason;
  }
}

/** Throws if the signal is aborted, also by a Ctrl-C or a deadline that synchronous work has kept from being handled. */
export async function throwIfInterrupted(signal: AbortSignal | undefined): Promise<void> {
  // Only between two immediates has the event loop certainly run its timers and polled for signals.
  await setImmediate();
  await setImmediate();
  signal?.throwIfAborted();
}

/** Exponential back-off with jitter, in milliseconds. `attempt` counts from 0. */
export function backoff(attempt: number, first = 50, longest = 2000): number {
  return Math.min(first * 2 ** attempt, longest) * (0.75 + Math.random() / 4);
}

/** The time allowed for a run or a wait if the user sets none, in milliseconds. */
export const DEFAULT_TIMEOUT = 600_000;

/** A route's rehearsal installs every version, and restarts the API server for each version of Kubernetes. */
export const ROUTE_TIMEOUT = 3_600_000;

/** Images can be gigabytes. */
export const TRANSFER_TIMEOUT = 2 * 3_600_000;

const UNITS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Reads a duration such as `90s`, `1h30m` or `7d` as milliseconds. */
export function parseDuration(text: string): number | undefined {
  if (!/^(\d+(\.\d+)?(ms|s|m|h|d))+$/.test(text)) return undefined;
  let total = 0;
  for (const [, amount, unit = ""] of text.matchAll(/([\d.]+)(ms|s|m|h|d)/g))
    total += Number(amount) * (UNITS[unit] ?? 0);
  return total;
}

export function formatDuration(milliseconds: number): string {
  if (milliseconds < 1000) return `${Math.round(milliseconds)}ms`;
  if (milliseconds < 59_950) return `${Number((milliseconds / 1000).toFixed(1))}s`;
  const seconds = Math.round(milliseconds / 1000);
  return `${Math.floor(seconds / 60)}m${seconds % 60 ? `${seconds % 60}s` : ""}`;
}
