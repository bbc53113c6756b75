import { unique } from "../base/collections.js";
import { canonicalJson, formatPath, isRecord, sameJson, valueAt } from "../base/json.js";
import { listSome, shorten } from "../base/text.js";
import { ANYTHING, propertyOf, RESOURCE_FIELDS, type Schema, typeOf, valuesOf } from "./crd.js";
import { decode } from "./decode.js";
import { formatTest } from "./formats.js";
import { checkValue, showValue } from "./values.js";

export type FieldChangeType =
  | "field-added"
  | "field-removed"
  | "field-required"
  | "type-changed"
  | "enum-narrowed"
  | "limit-narrowed"
  | "rule-added"
  | "default-changed"
  | "merge-changed"
  | "loosened"
  | "description-changed";

export interface FieldChange {
  type: FieldChangeType;
  breaking: boolean;
  /** As in `spec.ports[*].name`, where `[*]` is every item of a list or value of a map. */
  path: string;
  message: string;
  /** Whether this resource would lose data or be refused. */
  affects?: (resource: unknown) => boolean;
}

/** A field's name, or the schema of the list or map whose members are meant. */
type Step = string | Schema;

/** One place in both schemas. `hurts` judges a value found there, and makes the change a breaking one. */
interface Site {
  old: Schema;
  next: Schema;
  steps: readonly Step[];
  changes: FieldChange[];
}

export function compareSchemas(old: Schema, next: Schema): FieldChange[] {
  const changes: FieldChange[] = [];
  compare({ old, next, steps: [], changes });
  return changes;
}

function note(site: Site, type: FieldChangeType, message: string, hurts?: (value: unknown) => boolean): void {
  const parts = site.steps.map((step) => (typeof step === "string" ? formatPath(["_", step]).slice(1) : "[*]"));
  const path = parts.join("").replace(/^\./, "");
  const change = { type, breaking: hurts !== undefined, path, message: `${path || "the resource"} ${message}` };
  site.changes.push(hurts ? { ...change, affects: (resource) => valuesAt(resource, site.steps).some(hurts) } : change);
}

function valuesAt(root: unknown, steps: readonly Step[]): unknown[] {
  const inside = (value: unknown, step: Step): unknown[] => {
    if (typeof step === "string") return [valueAt(value, step)].filter((part) => part !== undefined);
    if (!isRecord(value)) return Array.isArray(value) ? value : [];
    return Object.entries(value).flatMap(([key, part]) => (propertyOf(step, key) ? [] : [part]));
  };
  return steps.reduce((values: unknown[], step) => values.flatMap((value) => inside(value, step)), [root]);
}

/** Notes a new demand. A value is hurt if, with the new defaults filled in, it fails that demand alone. */
function narrowed(site: Site, type: FieldChangeType, message: string, demand: Schema): void {
  note(site, type, message, (value) => checkValue(decode(value, site.next), demand).faults.length > 0);
}

/** Whether a value is refused by a schema, or loses a field to it. */
function misfits(value: unknown, schema: Schema): boolean {
  let loses = false;
  const decoded = decode(value, schema, [], () => {
    loses = true;
  });
  return loses || checkValue(decoded, schema).faults.length > 0;
}

function compare(site: Site): void {
  const { old, next } = site;
  if ((old.description ?? "") !== (next.description ?? "")) note(site, "description-changed", "has a new description");
  const [before, after] = [typeOf(old), typeOf(next)];
  if (before !== after) {
    const widens = after === "any" || after.split(" or ").includes(before) || `${before} ${after}` === "integer number";
    const message = `changes type from ${before} to ${after}`;
    if (!widens) {
      note(site, "type-changed", message, (value) => misfits(value, next));
      return;
    }
    note(site, "loosened", message);
  }
  compareEnums(site);
  compareBounds(site);
  compareShapes(site);
  compareRules(site);
  compareMembers(site);
  if (!sameJson(old.default ?? null, next.default ?? null)) {
    const [from, to] = [old.default, next.default].map((value) => (value == null ? "none" : showValue(value)));
    note(site, "default-changed", `changes its default from ${from} to ${to}`, () => false);
  }
}

function compareEnums(site: Site): void {
  const [before, after] = [site.old.enum ?? [], site.next.enum ?? []];
  if (sameJson(before, after)) return;
  const missing = (from: unknown[], among: unknown[]) =>
    listSome(from.filter((member) => !among.some((other) => sameJson(member, other))).map(showValue));
  const [lost, gained] = [missing(before, after), missing(after, before)];
  if (after.length === 0) note(site, "loosened", "is no longer limited to a list of values");
  else if (before.length === 0) narrowed(site, "enum-narrowed", `now takes only ${gained}`, { enum: after });
  else if (lost) narrowed(site, "enum-narrowed", `no longer takes ${lost}`, { enum: after });
  else if (gained) note(site, "loosened", `now also takes ${gained}`);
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

function compareBounds(site: Site): void {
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
    else note(site, "loosened", message);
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

function compareShapes(site: Site): void {
  const { old, next } = site;
  const before = unrankedDemands(old);
  for (const [key, demand] of Object.entries(unrankedDemands(next))) {
    if (sameJson(valueAt(before, key) ?? null, demand ?? null)) continue;
    if (demand == null) note(site, "loosened", `no longer has a ${key}`);
    else narrowed(site, "limit-narrowed", `has a new ${key}: ${showValue(demand)}`, { [key]: demand });
  }
  if (old.nullable && !next.nullable) note(site, "limit-narrowed", "can no longer be null", (value) => value === null);
  // A null that was dropped is now kept, and so meets the enum.
  if (!old.nullable && next.nullable) note(site, "loosened", "can now be null", next.enum && (() => false));

  const [mergedBefore, mergedAfter] = [mergeOf(old), mergeOf(next)];
  if (mergedBefore === mergedAfter) return;
  const { "x-kubernetes-list-type": type, "x-kubernetes-list-map-keys": keys } = next;
  if (type === "set" || type === "map") {
    const demand = { "x-kubernetes-list-type": type, "x-kubernetes-list-map-keys": keys };
    narrowed(site, "limit-narrowed", `must now have unique ${keys?.join(" and ") ?? "items"}`, demand);
  } else note(site, "merge-changed", `is now merged as ${mergedAfter}, not as ${mergedBefore}`);
}

function mergeOf(schema: Schema): string {
  if (schema.type !== "array") return schema["x-kubernetes-map-type"] ?? "granular";
  const keys = schema["x-kubernetes-list-map-keys"];
  return keys?.length ? `a map by ${keys.toSorted().join(" and ")}` : (schema["x-kubernetes-list-type"] ?? "atomic");
}

function compareRules(site: Site): void {
  const [before = [], after = []] = [site.old, site.next].map((schema) => schema["x-kubernetes-validations"] ?? []);
  const oneLine = (text: string) => text.trim().replace(/\s+/g, " ");
  const absentFrom = (rules: typeof before) => (one: (typeof before)[number]) =>
    !rules.some((other) => other.rule.trim() === one.rule.trim() && !other.optionalOldSelf === !one.optionalOldSelf);
  for (const rule of after.filter(absentFrom(before))) {
    note(site, "rule-added", `has a new rule: ${shorten(oneLine(rule.message ?? rule.rule), 160)}`, () => false);
  }
  for (const rule of before.filter(absentFrom(after))) {
    note(site, "loosened", `no longer has the rule: ${shorten(oneLine(rule.message ?? rule.rule), 160)}`);
  }
}

/** The schema of the fields that are not declared by name. Nothing if they are dropped. */
function othersOf(schema: Schema): Schema | undefined {
  if (schema.type && schema.type !== "object") return undefined;
  return valuesOf(schema) ?? (schema["x-kubernetes-preserve-unknown-fields"] ? ANYTHING : undefined);
}

function compareMembers(site: Site): void {
  const { old, next } = site;
  const at = (step: Step, before = old, after = next) => ({
    ...site,
    steps: [...site.steps, step],
    old: before,
    next: after,
  });
  const isResource = site.steps.length === 0 || next["x-kubernetes-embedded-resource"];
  for (const key of unique([...Object.keys(old.properties ?? {}), ...Object.keys(next.properties ?? {})])) {
    const [before, after] = [propertyOf(old, key), propertyOf(next, key)];
    const implied = isResource && RESOURCE_FIELDS.includes(key) ? { type: (before ?? after)?.type } : undefined;
    const [was, is] = [before ?? implied ?? othersOf(old), after ?? implied ?? othersOf(next)];
    if (!is) note(at(key), "field-removed", "is removed", () => true);
    else if (!was) note(at(key), "field-added", "is added");
    else compare(at(key, was, is));
  }
  for (const key of next.required ?? []) {
    const isDemanded = (schema: Schema) => schema.required?.includes(key) && propertyOf(schema, key)?.default == null;
    if (!isDemanded(next) || isDemanded(old)) continue;
    const lacksIt = (value: unknown) => isRecord(value) && !Object.hasOwn(value, key);
    const start = site.changes.length;
    note(at(key), "field-required", "is now required", () => true);
    Object.assign(site.changes[start] ?? {}, { affects: (all: unknown) => valuesAt(all, site.steps).some(lacksIt) });
  }
  for (const key of old.required ?? []) {
    if (!next.required?.includes(key) && propertyOf(next, key)) note(at(key), "loosened", "is no longer required");
  }
  const [was, is] = [othersOf(old), othersOf(next)];
  const others = { properties: { ...old.properties, ...next.properties } };
  if (was && !is) note(at(others), "field-removed", "(every undeclared field) is removed", () => true);
  else if (is && !was) note(site, "loosened", "now keeps undeclared fields");
  else if (was && is && canonicalJson(was) !== canonicalJson(is)) compare(at(others, was, is));
  if (old.items) compare(at({}, old.items, next.items ?? ANYTHING));
}
