/** JSON in which a whole number beyond 2^53 is a `bigint`, so that it stays exact. */
type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
interface JsonObject {
  [key: string]: Json;
}

/** The steps from the root of a value to one of its parts. */
export type Path = readonly (string | number)[];

/**
 * `JSON.parse` and `JSON.stringify` cannot carry a `bigint`, so it passes through them as a string with this prefix.
 */
const BIG = `big-${crypto.randomUUID()}:`;
const MAY_HOLD_BIG = /(?:^|[:,[])\s*-?\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const MARKED_BIG = new RegExp(`"${BIG}(-?\\d+)"`, "g");

/** A whole number as Go reads it: exact within 64 bits, rounded beyond. */
export function exactInteger(value: bigint): number | bigint {
  const rounded = Number(value);
  return Number.isSafeInteger(rounded) || BigInt.asIntN(64, value) !== value ? rounded : value;
}

export function parseJson(text: string): unknown {
  // The first pattern is many times faster than the second, and rules out nearly all input.
  if (!/\d{16}/.test(text) || !MAY_HOLD_BIG.test(text)) return JSON.parse(text);
  const marked = text.replace(STRING_OR_NUMBER, (token) => (/^-?\d{16,}$/.test(token) ? `"${BIG}${token}"` : token));
  return restoreBigIntegers(JSON.parse(marked));
}

/** Turns marked strings back into integers in place, which is several times faster than a reviver. */
function restoreBigIntegers(value: unknown): unknown {
  if (typeof value === "string") return value.startsWith(BIG) ? exactInteger(BigInt(value.slice(BIG.length))) : value;
  if (typeof value !== "object" || value === null) return value;
  for (const [key, part] of Object.entries(value)) {
    const restored = restoreBigIntegers(part);
    if (restored !== part) setOwn(value as Record<string, unknown>, key, restored);
  }
  return value;
}

export function stringifyJson(value: unknown, indent?: number): string {
  try {
    return JSON.stringify(value, undefined, indent);
  } catch {
    // Only a bigint gets here, and few objects hold one: the replacer would slow all the others down.
    const marked = JSON.stringify(value, (_, part: unknown) => (typeof part === "bigint" ? BIG + part : part), indent);
    return marked.replace(MARKED_BIG, "$1");
  }
}

/** JSON with sorted keys, so that equal values give equal text. */
export function canonicalJson(value: unknown, indent?: number): string {
  return stringifyJson(sortKeys(value), indent);
}

function sortKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sortKeys);
  if (!isRecord(value)) return value;
  const sorted: Record<string, unknown> = {};
  for (const key of Object.keys(value).sort()) setOwn(sorted, key, sortKeys(value[key]));
  return sorted;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Sets a key that came from input. Plain assignment would treat `__proto__` as the prototype. */
export function setOwn(record: Record<string, unknown>, key: string, value: unknown): void {
  if (key !== "__proto__") record[key] = value;
  else Object.defineProperty(record, key, { value, enumerable: true, writable: true, configurable: true });
}

export function startsWith(path: Path, prefix: Path): boolean {
  return prefix.every((step, index) => path[index] === step);
}

export function valueAt(root: unknown, ...path: Path): unknown {
  let value = root;
  for (const step of path) {
    if (typeof value !== "object" || value === null || !Object.hasOwn(value, step)) return undefined;
    value = (value as Record<string | number, unknown>)[step];
  }
  return value;
}

export function textAt(root: unknown, ...path: Path): string | undefined {
  const value = valueAt(root, ...path);
  return typeof value === "string" ? value : undefined;
}

export function numberAt(root: unknown, ...path: Path): number | undefined {
  const value = valueAt(root, ...path);
  return typeof value === "number" ? value : undefined;
}

/** The list at `path`, or an empty one. */
export function listAt(root: unknown, ...path: Path): unknown[] {
  const value = valueAt(root, ...path);
  return Array.isArray(value) ? value : [];
}

/** The map at `path`, or an empty one. */
export function recordAt(root: unknown, ...path: Path): Record<string, unknown> {
  const value = valueAt(root, ...path);
  return isRecord(value) ? value : {};
}

/** A copy with `value` at `path`, or with nothing there if it is `undefined`. Untouched parts are shared. */
export function withValueAt<T>(root: T, path: Path, value: unknown): T {
  const [step, ...rest] = path;
  if (step === undefined) return value as T;
  const old = valueAt(root, step);
  if (old === undefined && value === undefined) return root;
  const next = withValueAt(old, rest, value);
  if (typeof step === "number" && Array.isArray(root)) {
    return root.toSpliced(step, 1, ...(next === undefined ? [] : [next])) as T;
  }
  const copy: Record<string, unknown> = isRecord(root) ? { ...root } : {};
  if (next === undefined) delete copy[step];
  else setOwn(copy, String(step), next);
  return copy as T;
}

/** A copy in which `map` has been applied to each value that is neither a list nor a map. */
export function mapScalars<T>(value: T, map: (scalar: unknown, path: Path) => unknown, path: Path = []): T {
  if (Array.isArray(value)) return value.map((item, index) => mapScalars(item, map, [...path, index])) as T;
  if (!isRecord(value)) return map(value, path) as T;
  return Object.fromEntries(
    Object.entries(value).map(([key, part]) => [key, mapScalars(part, map, [...path, key])]),
  ) as T;
}

/** Deep equality of JSON values. A key that holds `undefined` counts as absent. */
export function sameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => sameJson(item, b[i]));
  if (!isRecord(a) || !isRecord(b)) return false;
  return (
    Object.keys(a).every((key) => sameJson(a[key], Object.hasOwn(b, key) ? b[key] : undefined)) &&
    Object.keys(b).every((key) => b[key] === undefined || Object.hasOwn(a, key))
  );
}

/** A path for messages: `spec.ports[0].name`, or `data["tls.crt"]`. */
export function formatPath(path: Path): string {
  const step = (key: string | number) =>
    typeof key === "string" && /^[\w$-]+$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
  return path.map(step).join("").replace(/^\./, "");
}

/** Gives `undefined` for anything that is not JSON. */
export function tryParseJson(text: string | Buffer | undefined): unknown {
  try {
    return parseJson(text?.toString() ?? "");
  } catch {
    return undefined;
  }
}

/** Each part of `root` that is neither a list nor a map. */
export function scalarsOf(root: unknown): { path: Path; value: unknown }[] {
  const scalars: { path: Path; value: unknown }[] = [];
  mapScalars(root, (value, path) => scalars.push({ path, value }));
  return scalars;
}
