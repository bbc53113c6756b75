import { sameJson, valueAt } from "../../base/json.js";
import { listSome, shorten } from "../../base/text.js";
import type { Schema } from "../crd.js";
import { decode } from "../validate/decode.js";
import { formatTest } from "../validate/formats.js";
import { oneLine, runRule } from "../validate/rules.js";
import { checkValue, showValue } from "../validate/values.js";
import { AFFECTS_NO_VALUE, recordChange, type SchemaChangeType, type SchemaPair } from "./change.js";

/** Compares what two schemas of one type demand of a value. */
export function compareConstraints(site: SchemaPair): void {
  for (const compare of [compareEnums, compareBounds, compareShapes, compareRules]) compare(site);
}

/** Notes a new demand. A value is hurt if, with the new defaults filled in, it fails that demand alone. */
function narrowed(site: SchemaPair, type: SchemaChangeType, message: string, demand: Schema): void {
  recordChange(site, type, message, (value) => checkValue(decode(value, site.next), demand).faults.length > 0);
}

function compareEnums(site: SchemaPair): void {
  const [before, after] = [site.old.enum ?? [], site.next.enum ?? []];
  if (sameJson(before, after)) return;
  const missing = (from: unknown[], among: unknown[]) =>
    listSome(from.filter((member) => !among.some((other) => sameJson(member, other))).map(showValue));
  const [lost, gained] = [missing(before, after), missing(after, before)];
  if (after.length === 0) recordChange(site, "loosened", "is no longer limited to a list of values");
  else if (before.length === 0) narrowed(site, "enum-narrowed", `now takes only ${gained}`, { enum: after });
  else if (lost) narrowed(site, "enum-narrowed", `no longer takes ${lost}`, { enum: after });
  else if (gained) recordChange(site, "loosened", `now also takes ${gained}`);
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

function compareBounds(site: SchemaPair): void {
  for (const bound of BOUNDS) {
    const { key, lower } = bound;
    if (site.old[key] == null && site.next[key] == null) continue;
    const read = (schema: Schema) => {
      const open = "exclusive" in bound && schema[key] != null && schema[bound.exclusive] === true;
      // The server keeps these as floats, and a count is never below zero.
      const limit = Number(schema[key] ?? (lower ? ("exclusive" in bound ? -Infinity : 0) : Infinity));
      return { limit, open, text: `${schema[key] ?? "none"}${open ? " (exclusive)" : ""}` };
    };
    const [before, after] = [read(site.old), read(site.next)];
    if (before.limit === after.limit && before.open === after.open) continue;
    const message = `changes ${key} from ${before.text} to ${after.text}`;
    const demand = { [key]: site.next[key], exclusiveMinimum: after.open, exclusiveMaximum: after.open };
    const tighter = before.limit === after.limit ? after.open : after.limit > before.limit === lower;
    if (tighter) narrowed(site, "limit-narrowed", message, demand);
    else recordChange(site, "loosened", message);
  }
}

/** Demands whose old and new forms cannot be ranked, so that any new form counts as narrower. */
function unrankedDemands(schema: Schema): Schema {
  const { pattern, format, multipleOf, allOf, anyOf, oneOf, not } = schema;
  const onlySpellsType = schema["x-kubernetes-int-or-string"] && anyOf?.every((branch) => branch.type);
  return {
    pattern: pattern || undefined,
    format: formatTest(format) && format,
    multipleOf,
    allOf,
    anyOf: onlySpellsType ? undefined : anyOf,
    oneOf,
    not,
  };
}

function compareShapes(site: SchemaPair): void {
  const { old, next } = site;
  const before = unrankedDemands(old);
  for (const [key, demand] of Object.entries(unrankedDemands(next))) {
    if (sameJson(valueAt(before, key) ?? null, demand ?? null)) continue;
    if (demand == null) recordChange(site, "loosened", `no longer has a ${key}`);
    else narrowed(site, "limit-narrowed", `has a new ${key}: ${showValue(demand)}`, { [key]: demand });
  }
  if (old.nullable && !next.nullable)
    recordChange(site, "limit-narrowed", "can no longer be null", (value) => value === null);
  // A null that was dropped is now kept, and so meets the enum.
  if (!old.nullable && next.nullable) recordChange(site, "loosened", "can now be null", next.enum && AFFECTS_NO_VALUE);

  const [mergedBefore, mergedAfter] = [mergeOf(old), mergeOf(next)];
  if (mergedBefore === mergedAfter) return;
  const { "x-kubernetes-list-type": type, "x-kubernetes-list-map-keys": keys } = next;
  if (type === "set" || type === "map") {
    const demand = { "x-kubernetes-list-type": type, "x-kubernetes-list-map-keys": keys };
    narrowed(site, "limit-narrowed", `must now have unique ${keys?.join(" and ") ?? "items"}`, demand);
  } else recordChange(site, "merge-changed", `is now merged as ${mergedAfter}, not as ${mergedBefore}`);
}

function mergeOf(schema: Schema): string {
  if (schema.type !== "array") return schema["x-kubernetes-map-type"] ?? "granular";
  const keys = schema["x-kubernetes-list-map-keys"];
  return keys?.length ? `a map by ${keys.toSorted().join(" and ")}` : (schema["x-kubernetes-list-type"] ?? "atomic");
}

function compareRules(site: SchemaPair): void {
  const [before = [], after = []] = [site.old, site.next].map((schema) => schema["x-kubernetes-validations"] ?? []);
  const absentFrom = (rules: typeof before) => (one: (typeof before)[number]) =>
    !rules.some((other) => other.rule.trim() === one.rule.trim() && !other.optionalOldSelf === !one.optionalOldSelf);
  for (const rule of after.filter(absentFrom(before))) {
    const fails = (value: unknown) => runRule(rule, decode(value, site.next), site.next).result === "failed";
    recordChange(site, "rule-added", `has a new rule: ${shorten(oneLine(rule.message ?? rule.rule), 160)}`, fails);
  }
  for (const rule of before.filter(absentFrom(after))) {
    recordChange(site, "loosened", `no longer has the rule: ${shorten(oneLine(rule.message ?? rule.rule), 160)}`);
  }
}
