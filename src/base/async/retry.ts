import { backoff, pause } from "./deadline.js";

export interface RetryTiming {
  signal?: AbortSignal | undefined;
  /** The delay after the first attempt, in milliseconds. It doubles each time, up to `longestDelay`. */
  firstDelay?: number | undefined;
  longestDelay?: number | undefined;
}

export interface RetryOptions extends RetryTiming {
  /** Whether to try again after this error. `failures` counts it too. */
  when(error: unknown, failures: number): boolean;
}

/** Runs `attempt` until it succeeds, fails in a way that is not retried, or the signal aborts. */
export async function retry<T>(attempt: () => Promise<T>, options: RetryOptions): Promise<T> {
  for (let failures = 1; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      if (!options.when(error, failures)) throw error;
    }
    await pause(backoff(failures - 1, options.firstDelay, options.longestDelay), options.signal);
  }
}

/** Calls `check` until it gives something other than `undefined`. For conditions that cannot be watched. */
export async function poll<T>(check: () => Promise<T | undefined>, timing: RetryTiming): Promise<T> {
  for (let attempt = 0; ; attempt++) {
    const result = await check();
    if (result !== undefined) return result;
    await pause(backoff(attempt, timing.firstDelay, timing.longestDelay), timing.signal);
  }
}
