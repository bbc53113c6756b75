import { unique } from "../../src/base/collections.js";
import { formatPath, isRecord, type Path, sameJson } from "../../src/base/json.js";

export interface FieldDifference {
  path: Path;
  a: unknown;
  b: unknown;
}

/** The innermost fields in which two values differ. Lists of different lengths differ as a whole. */
export function differingFields(a: unknown, b: unknown, path: Path = []): FieldDifference[] {
  if (sameJson(a, b)) return [];
  if (Array.isArray(a) && Array.isArray(b) && a.length === b.length)
    return a.flatMap((item, index) => differingFields(item, b[index], [...path, index]));
  const keys = [a, b].every((side) => side === undefined || isRecord(side))
    ? unique([a, b].flatMap((side) => Object.keys(side ?? {})))
    : [];
  if (keys.length === 0) return [{ path, a, b }];
  return keys.flatMap((key) => differingFields(a?.[key], b?.[key], [...path, key]));
}

export const fieldKey = (id: string, path: Path) => `${id} ${formatPath(path)}`;

const PEM = /-----BEGIN ([A-Z ]+)-----[^-]+-----END [A-Z ]+-----/g;
const WORD = /[\w+/=.$-]+/g;

/** A value as text, decoded if it is text in base64, and with each PEM block cut down to its type. */
function readable(value: unknown): string {
  const decoded = Buffer.from(String(value), "base64");
  const isEncoded = decoded.toString("base64") === value && /^[\s -~]{8,}$/.test(decoded.toString("latin1"));
  return (isEncoded ? decoded.toString() : String(value)).replace(PEM, "<$1>");
}

export const wordsIn = (value: unknown): string[] => readable(value).match(WORD) ?? [];

/** A value with `*` for each word that is not among the constant ones. */
export const patternOf = (value: unknown, constant: readonly string[]) =>
  readable(value).replace(WORD, (word) => (constant.includes(word) ? word : "*"));
