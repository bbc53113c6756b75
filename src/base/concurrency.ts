export type Limiter = <T>(work: () => Promise<T>) => Promise<T>;

/** Runs at most `width` pieces of work at once, in the order they were asked for. */
export function createLimiter(width: number): Limiter {
  const queue: (() => void)[] = [];
  let running = 0;
  return async (work) => {
    if (running < width) running++;
    else await new Promise<void>((start) => queue.push(start));
    try {
      return await work();
    } finally {
      const next = queue.shift();
      if (next) next();
      else running--;
    }
  };
}

/** Like `Promise.all` over `items`, within a bound. After a failure it starts no more, and lets the started ones end. */
export async function mapLimited<T, R>(
  items: readonly T[],
  width: number,
  work: (item: T) => Promise<R>,
): Promise<R[]> {
  const results: R[] = [];
  const failures: unknown[] = [];
  const entries = items.entries();
  async function drain(): Promise<void> {
    for (const [index, item] of entries) {
      if (failures.length > 0) return;
      try {
        results[index] = await work(item);
      } catch (error) {
        failures.push(error);
      }
    }
  }
  await Promise.all(Array.from({ length: Math.min(width, items.length) }, drain));
  if (failures.length > 0) throw failures[0];
  return results;
}
