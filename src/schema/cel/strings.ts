// Kubernetes' string functions. They count code points, as Go does, where JavaScript's count UTF-16 units.
import { type Environment, EvaluationError } from "@marcbachmann/cel-js";
import { compilePattern } from "../pattern.js";

export function addStringFunctions(environment: Environment): void {
  environment
    .registerFunction("string.matchesInKubernetes(string): bool", matches)
    .registerFunction("matchesInKubernetes(string, string): bool", matches)
    .registerFunction("string.find(string): string", (text, pattern) => findAll(text, pattern, 1n)[0] ?? "")
    .registerFunction("string.findAll(string): list<string>", findAll)
    .registerFunction("string.findAll(string, int): list<string>", findAll)
    .registerFunction("string.replace(string, string): string", replace)
    .registerFunction("string.replace(string, string, int): string", replace)
    .registerFunction("string.splitInKubernetes(string): list<string>", split)
    .registerFunction("string.splitInKubernetes(string, int): list<string>", split)
    .registerFunction("string.indexOfInKubernetes(string): int", indexOf)
    .registerFunction("string.indexOfInKubernetes(string, int): int", indexOf)
    .registerFunction("string.lastIndexOfInKubernetes(string): int", lastIndexOf)
    .registerFunction("string.lastIndexOfInKubernetes(string, int): int", lastIndexOf)
    .registerFunction("string.substringInKubernetes(int): string", substring)
    .registerFunction("string.substringInKubernetes(int, int): string", substring)
    .registerFunction("string.charAt(int): string", charAt)
    .registerFunction("string.trimInKubernetes(): string", trim)
    .registerFunction("string.lowerAsciiInKubernetes(): string", (text: string) =>
      text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase()),
    )
    .registerFunction("string.upperAsciiInKubernetes(): string", (text: string) =>
      text.replace(/[a-z]+/g, (letters) => letters.toUpperCase()),
    );
}

/** A value that JavaScript's `<` orders as Go orders the original. Go compares the UTF-8 bytes of strings. */
export function sortKey<T>(value: T): T | string {
  return typeof value === "string" ? Buffer.from(value).toString("latin1") : value;
}

const outOfRange = (index: bigint) =>
  new EvaluationError({ code: "index_out_of_range", message: `index out of range: ${index}` });

const lengthOf = (text: string) => BigInt([...text].length);

function compile(pattern: string) {
  const compiled = compilePattern(pattern);
  if (!compiled) throw new EvaluationError(`${pattern} is not a pattern`);
  return compiled;
}

function matches(text: string, pattern: string): boolean {
  return compile(pattern).test(text);
}

/** A negative `limit` means all, here and in `replace` and `split`. */
function findAll(text: string, pattern: string, limit = -1n): string[] {
  const found: string[] = [];
  const matcher = compile(pattern).matcher(text);
  let previousEnd = -1;
  while (found.length !== Number(limit) && matcher.find()) {
    // Go skips an empty match right after another match, and never matches inside a surrogate pair.
    const isInsidePair = /[\udc00-\udfff]/.test(text.charAt(matcher.start()));
    if (matcher.end() !== previousEnd && !isInsidePair) found.push(matcher.group() ?? "");
    previousEnd = matcher.end();
  }
  return found;
}

function replace(text: string, old: string, replacement: string, limit = -1n): string {
  let count = 0n;
  // The empty string is found between code points.
  return text.replaceAll(old || /(?:)/gu, () => (limit < 0n || count++ < limit ? replacement : old));
}

function split(text: string, separator: string, limit = -1n): string[] {
  if (limit === 0n) return [];
  const parts = separator === "" ? [...text] : text.split(separator);
  if (limit < 0n || parts.length <= limit) return parts;
  const last = Number(limit) - 1;
  return [...parts.slice(0, last), parts.slice(last).join(separator)];
}

function indexOf(text: string, wanted: string, offset = 0n): bigint {
  if (wanted === "") return offset;
  if (offset < 0n) throw outOfRange(offset);
  if (offset >= lengthOf(text)) return -1n;
  return codePointIndex(text, text.indexOf(wanted, substring(text, 0n, offset).length));
}

function lastIndexOf(text: string, wanted: string, offset?: bigint): bigint {
  if (wanted === "") return offset ?? lengthOf(text);
  if (offset === undefined) return codePointIndex(text, text.lastIndexOf(wanted));
  if (offset < 0n) throw outOfRange(offset);
  if (offset >= lengthOf(text)) return -1n;
  return codePointIndex(text, text.lastIndexOf(wanted, substring(text, 0n, offset).length));
}

function codePointIndex(text: string, utf16Index: number): bigint {
  return utf16Index === -1 ? -1n : lengthOf(text.slice(0, utf16Index));
}

function substring(text: string, start: bigint, end = lengthOf(text)): string {
  const codePoints = [...text];
  if (start < 0n || start > end) throw outOfRange(start);
  if (end > codePoints.length) throw outOfRange(end);
  return codePoints.slice(Number(start), Number(end)).join("");
}

function charAt(text: string, index: bigint): string {
  const character = [...text, ""][Number(index)];
  if (character === undefined) throw outOfRange(index);
  return character;
}

/** Go trims Unicode's white space. JavaScript's `trim` leaves U+0085 and removes U+FEFF. */
function trim(text: string): string {
  return /\P{White_Space}(?:.*\P{White_Space})?/su.exec(text)?.[0] ?? "";
}
