import { canonicalJson, formatPath, isRecord, type Path, sameJson, stringifyJson, valueAt } from "../../base/json.js";
import { listSome, nearest, plural, shorten } from "../../base/text.js";
import { type Finding, fieldOf, type Schema, typeOf } from "../crd.js";
import { compilePattern } from "../pattern.js";
import { formatTest } from "./formats.js";

/** A `Finding` whose path is still an array of steps. */
export interface FieldIssue {
  at: Path;
  message: string;
  /** Set if the fault is in the shape of the data, and not in a value. */
  shape?: "type" | "missing" | "unknown";
}

/** What is wrong with a value, and what could not be decided without a server. */
export interface ValidationResult {
  faults: FieldIssue[];
  unchecked: FieldIssue[];
}

export const emptyResult = (): ValidationResult => ({ faults: [], unchecked: [] });

export const toFinding = ({ at, message }: FieldIssue): Finding => ({ path: formatPath(at), message });

export const showValue = (value: unknown) => shorten(stringifyJson(value), 60);

/** Calls `visit` for a decoded value and for every part of it that has a schema. */
export function walkValue(
  value: unknown,
  schema: Schema,
  at: Path,
  visit: (value: unknown, schema: Schema, at: Path) => void,
): void {
  visit(value, schema, at);
  if (Array.isArray(value) && schema.items) {
    for (const [index, item] of value.entries()) walkValue(item, schema.items, [...at, index], visit);
  } else if (isRecord(value)) {
    for (const [key, part] of Object.entries(value)) {
      const field = fieldOf(schema, key);
      if (field) walkValue(part, field, [...at, key], visit);
    }
  }
}

/** Checks a decoded value against everything in its schema but the CEL rules. */
export function checkValue(value: unknown, schema: Schema, at: Path = [], result = emptyResult()): ValidationResult {
  walkValue(value, schema, at, (part, field, path) => checkOne(part, field, path, result));
  return result;
}

function typeOfValue(value: unknown): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  return typeof value === "bigint" || Number.isSafeInteger(value) ? "integer" : typeof value;
}

function hasType(value: unknown, schema: Schema): boolean {
  const [wanted, found] = [typeOf(schema), typeOfValue(value)];
  if (wanted === "any" || (value === null && schema.nullable)) return true;
  return wanted.split(" or ").includes(found) || (wanted === "number" && found === "integer");
}

function checkOne(value: unknown, schema: Schema, at: Path, result: ValidationResult): void {
  const fault = (message: string, ...steps: Path) => void result.faults.push({ at: [...at, ...steps], message });
  const checkSize = (count: number, least: number | undefined, most: number | undefined, unit: string) => {
    if (least != null && count < least) fault(`must have at least ${plural(least, unit)}, and has ${count}`);
    if (most != null && count > most) fault(`must have at most ${plural(most, unit)}, and has ${count}`);
  };
  if (!hasType(value, schema)) {
    result.faults.push({
      at,
      message: `must be of type ${typeOf(schema)}, and is ${showValue(value)}`,
      shape: "type",
    });
    return;
  }
  if (schema.enum?.length && !schema.enum.some((member) => value !== null && sameJson(member, value))) {
    const names = schema.enum.filter((member) => typeof member === "string");
    const suggestion = typeof value === "string" ? nearest(value, names) : undefined;
    const hint = suggestion === undefined ? "" : `; did you mean ${showValue(suggestion)}?`;
    fault(`must be one of ${listSome(schema.enum.map(showValue), 8)}, and is ${showValue(value)}${hint}`);
  }
  if (value === null) return;
  if (typeof value === "string") {
    checkSize([...value].length, schema.minLength, schema.maxLength, "character");
    checkText(value, schema, at, result);
  } else if (typeof value === "number" || typeof value === "bigint") {
    for (const message of numberFaults(value, schema)) fault(`${message}, and is ${value}`);
  } else if (Array.isArray(value)) {
    checkSize(value.length, schema.minItems, schema.maxItems, "item");
    for (const [index, key] of repeatedItems(value, schema)) fault(`repeats ${shorten(key, 100)}`, index);
  } else if (isRecord(value)) {
    const keys = Object.keys(value);
    checkSize(keys.length, schema.minProperties, schema.maxProperties, "field");
    for (const key of schema.required ?? []) {
      if (!Object.hasOwn(value, key))
        result.faults.push({ at: [...at, key], message: "is required", shape: "missing" });
    }
    if (schema.additionalProperties === false) for (const key of keys) fault("is not allowed", key);
  }
  checkJunctors(value, schema, at, result);
}

function checkText(text: string, { pattern, format }: Schema, at: Path, result: ValidationResult): void {
  const record = (passes: boolean | undefined, requirement: string) => {
    if (passes === false) result.faults.push({ at, message: `must ${requirement}, and is ${showValue(text)}` });
    if (passes === undefined) result.unchecked.push({ at, message: `must ${requirement}` });
  };
  if (pattern) record(compilePattern(pattern)?.test(text), `match ${pattern}`);
  const test = formatTest(format);
  if (test) record(test(text), `have the format ${format}`);
}

function* numberFaults(value: number | bigint, schema: Schema): Iterable<string> {
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf } = schema;
  if (minimum != null && (exclusiveMinimum ? value <= minimum : value < minimum)) {
    yield `must be ${exclusiveMinimum ? "more than" : "at least"} ${minimum}`;
  }
  if (maximum != null && (exclusiveMaximum ? value >= maximum : value > maximum)) {
    yield `must be ${exclusiveMaximum ? "less than" : "at most"} ${maximum}`;
  }
  if (multipleOf) {
    const times = Number(value) / multipleOf;
    if (Math.abs(times - Math.round(times)) > 1e-9 * Math.abs(times)) yield `must be a multiple of ${multipleOf}`;
  }
}

function* repeatedItems(items: unknown[], schema: Schema): Iterable<[index: number, key: string]> {
  const type = schema["x-kubernetes-list-type"];
  if (type !== "set" && type !== "map") return;
  const keys = schema["x-kubernetes-list-map-keys"] ?? [];
  const seen = new Set<string>();
  for (const [index, item] of items.entries()) {
    const key = canonicalJson(type === "set" ? item : Object.fromEntries(keys.map((k) => [k, valueAt(item, k)])));
    if (seen.has(key)) yield [index, key];
    seen.add(key);
  }
}

function checkJunctors(value: unknown, schema: Schema, at: Path, result: ValidationResult): void {
  for (const branch of schema.allOf ?? []) checkValue(value, branch, at, result);
  const choices = [
    { branches: schema.anyOf, least: 1, most: Infinity, quantifier: "at least one" },
    { branches: schema.oneOf, least: 1, most: 1, quantifier: "exactly one" },
    { branches: schema.not && [schema.not], least: 0, most: 0, quantifier: "none" },
  ];
  for (const { branches, least, most, quantifier } of choices) {
    if (!branches?.length) continue;
    const possible = branches.map((branch) => checkValue(value, branch, at)).filter((one) => one.faults.length === 0);
    const certain = possible.filter((one) => one.unchecked.length === 0);
    if (certain.length >= least && possible.length <= most) continue;
    const message = `must fit ${quantifier} of: ${listSome(branches.map(describeBranch))}`;
    result[possible.length < least || certain.length > most ? "faults" : "unchecked"].push({ at, message });
  }
}

function describeBranch(branch: Schema): string {
  return branch.required?.length ? `has ${branch.required.join(" and ")}` : showValue(branch);
}
