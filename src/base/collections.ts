export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export function unique<T>(items: Iterable<T>): T[] {
  return [...new Set(items)];
}

/** Orders by code unit, which no locale can change. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

export function sortBy<T>(items: Iterable<T>, keyOf: (item: T) => string): T[] {
  return [...items].sort((a, b) => compareText(keyOf(a), keyOf(b)));
}

/** The value under `key`, made by `create` on first use. */
export function cached<K, V>(
  cache: Pick<Map<K, V>, "get" | "has"> & { set(key: K, value: V): unknown },
  key: K,
  create: () => V,
): V {
  if (!cache.has(key)) cache.set(key, create());
  return cache.get(key) as V;
}

/** The first item with each key. */
export function uniqueBy<T>(items: readonly T[], keyOf: (item: T) => unknown): T[] {
  return [...groupBy(items, keyOf).values()].flatMap((alike) => alike.slice(0, 1));
}

/** A function that calls `make` when it is first needed, and gives the same result from then on. */
export function once<T>(make: () => T): () => T {
  let made: { value: T } | undefined;
  return () => {
    made ??= { value: make() };
    return made.value;
  };
}

/** Like `once`, but the value may be garbage collected while nobody uses it, and is then made again. */
export function weakly<T extends object>(make: () => T): () => T {
  let held: WeakRef<T> | undefined;
  return () => {
    const value = held?.deref() ?? make();
    held = new WeakRef(value);
    return value;
  };
}

export const unlessEmpty = <T>(items: readonly T[] | undefined) => (items?.length ? [...items] : undefined);
