import { sameJson, valueAt } from "../../base/json.js";
import { listSome, shorten } from "../../base/text.js";
import type { Schema } from "../crd.js";
import { decode } from "../validate/decode.js";
import { formatTest } from "../validate/formats.js";
import { oneLine, runRule } from "../validate/rules.js";
import { checkValue, showValue } from "../validate/values.js";
import { AFFECTS_NO_VALUE, recordChange, type SchemaChangeType, type SchemaPair } from "./change.js";

/** Compares the constraints that two schemas of the same type put on a value. */
export function compareConstraints(pair: SchemaPair): void {
  for (const compare of [compareEnums, compareBounds, compareShapes, compareRules]) compare(pair);
}

/** Records a new constraint. A value is affected if, with the new defaults applied, it fails that constraint. */
function recordNarrowing(pair: SchemaPair, type: SchemaChangeType, message: string, constraint: Schema): void {
  recordChange(pair, type, message, (value) => checkValue(decode(value, pair.next), constraint).faults.length > 0);
}

function compareEnums(pair: SchemaPair): void {
  const [before, after] = [pair.old.enum ?? [], pair.next.enum ?? []];
  if (sameJson(before, after)) return;
  const missing = (from: unknown[], among: unknown[]) =>
    listSome(from.filter((member) => !among.some((other) => sameJson(member, other))).map(showValue));
  const [lost, gained] = [missing(before, after), missing(after, before)];
  if (after.length === 0) recordChange(pair, "loosened", "is no longer limited to a list of values");
  else if (before.length === 0) recordNarrowing(pair, "enum-narrowed", `now takes only ${gained}`, { enum: after });
  else if (lost) recordNarrowing(pair, "enum-narrowed", `no longer takes ${lost}`, { enum: after });
  else if (gained) recordChange(pair, "loosened", `now also takes ${gained}`);
}

const BOUNDS = [
  { key: "minimum", lower: true, exclusive: "exclusiveMinimum" },
  { key: "maximum", lower: false, exclusive: "exclusiveMaximum" },
  { key: "minLength", lower: true },
  { key: "maxLength", lower: false },
  { key: "minItems", lower: true },
  { key: "maxItems", lower: false },
  { key: "minProperties", lower: true },
  { key: "maxProperties", lower: false },
] as const;

function compareBounds(pair: SchemaPair): void {
  for (const bound of BOUNDS) {
    const { key, lower } = bound;
    if (pair.old[key] == null && pair.next[key] == null) continue;
    const read = (schema: Schema) => {
      const open = "exclusive" in bound && schema[key] != null && schema[bound.exclusive] === true;
      // The server keeps these as floats, and a count is never below zero.
      const limit = Number(schema[key] ?? (lower ? ("exclusive" in bound ? -Infinity : 0) : Infinity));
      return { limit, open, text: `${schema[key] ?? "none"}${open ? " (exclusive)" : ""}` };
    };
    const [before, after] = [read(pair.old), read(pair.next)];
    if (before.limit === after.limit && before.open === after.open) continue;
    const message = `changes ${key} from ${before.text} to ${after.text}`;
    const constraint = { [key]: pair.next[key], exclusiveMinimum: after.open, exclusiveMaximum: after.open };
    const tighter = before.limit === after.limit ? after.open : after.limit > before.limit === lower;
    if (tighter) recordNarrowing(pair, "limit-narrowed", message, constraint);
    else recordChange(pair, "loosened", message);
  }
}

/** Constraints whose old and new forms cannot be compared, so that any new form counts as narrower. */
function incomparableConstraints(schema: Schema): Schema {
  const { pattern, format, multipleOf, allOf, anyOf, oneOf, not } = schema;
  const isTypeUnion = schema["x-kubernetes-int-or-string"] && anyOf?.every((branch) => branch.type);
  return {
    pattern: pattern || undefined,
    format: formatTest(format) && format,
    multipleOf,
    allOf,
    anyOf: isTypeUnion ? undefined : anyOf,
    oneOf,
    not,
  };
}

function compareShapes(pair: SchemaPair): void {
  const { old, next } = pair;
  const before = incomparableConstraints(old);
  for (const [key, constraint] of Object.entries(incomparableConstraints(next))) {
    if (sameJson(valueAt(before, key) ?? null, constraint ?? null)) continue;
    if (constraint == null) recordChange(pair, "loosened", `no longer has a ${key}`);
    else recordNarrowing(pair, "limit-narrowed", `has a new ${key}: ${showValue(constraint)}`, { [key]: constraint });
  }
  if (old.nullable && !next.nullable)
    recordChange(pair, "limit-narrowed", "can no longer be null", (value) => value === null);
  // A null that was dropped is now kept, and is then checked against the enum.
  if (!old.nullable && next.nullable) recordChange(pair, "loosened", "can now be null", next.enum && AFFECTS_NO_VALUE);

  const [mergedBefore, mergedAfter] = [mergeStrategyOf(old), mergeStrategyOf(next)];
  if (mergedBefore === mergedAfter) return;
  const { "x-kubernetes-list-type": type, "x-kubernetes-list-map-keys": keys } = next;
  if (type === "set" || type === "map") {
    const constraint = { "x-kubernetes-list-type": type, "x-kubernetes-list-map-keys": keys };
    recordNarrowing(pair, "limit-narrowed", `must now have unique ${keys?.join(" and ") ?? "items"}`, constraint);
  } else recordChange(pair, "merge-changed", `is now merged as ${mergedAfter}, not as ${mergedBefore}`);
}

function mergeStrategyOf(schema: Schema): string {
  if (schema.type !== "array") return schema["x-kubernetes-map-type"] ?? "granular";
  const keys = schema["x-kubernetes-list-map-keys"];
  return keys?.length ? `a map by ${keys.toSorted().join(" and ")}` : (schema["x-kubernetes-list-type"] ?? "atomic");
}

function compareRules(pair: SchemaPair): void {
  const [before = [], after = []] = [pair.old, pair.next].map((schema) => schema["x-kubernetes-validations"] ?? []);
  const absentFrom = (rules: typeof before) => (one: (typeof before)[number]) =>
    !rules.some((other) => other.rule.trim() === one.rule.trim() && !other.optionalOldSelf === !one.optionalOldSelf);
  for (const rule of after.filter(absentFrom(before))) {
    const fails = (value: unknown) => runRule(rule, decode(value, pair.next), pair.next).result === "failed";
    recordChange(pair, "rule-added", `has a new rule: ${shorten(oneLine(rule.message ?? rule.rule), 160)}`, fails);
  }
  for (const rule of before.filter(absentFrom(after))) {
    recordChange(pair, "loosened", `no longer has the rule: ${shorten(oneLine(rule.message ?? rule.rule), 160)}`);
  }
}
