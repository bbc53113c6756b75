import { formatPath, isRecord, valueAt } from "../../base/json.js";
import { propertyOf, type Schema } from "../crd.js";

export type SchemaChangeType =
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

export interface SchemaChange {
  type: SchemaChangeType;
  breaking: boolean;
  path: string;
  message: string;
  affects?: (resource: unknown) => boolean;
}

/** A field's name, or the schema of the list or map whose members are meant. */
export type SchemaPathStep = string | Schema;

/** One place in both schemas, and the list that changes are added to. */
export interface SchemaPair {
  old: Schema;
  next: Schema;
  steps: readonly SchemaPathStep[];
  changes: SchemaChange[];
}

/** For a change that may break users, though no stored value is lost to it or refused by it. */
export const AFFECTS_NO_VALUE = () => false;

/**
 * Records a change at the site, or at its `field`. With `hurts`, which judges a value found at the site, the change is
 * a breaking one.
 */
export function recordChange(
  site: SchemaPair,
  type: SchemaChangeType,
  message: string,
  hurts?: (value: unknown) => boolean,
  field?: string,
): void {
  const path = [...site.steps, ...(field === undefined ? [] : [field])]
    .map((step) => (typeof step === "string" ? formatPath(["_", step]).slice(1) : "[*]"))
    .join("")
    .replace(/^\./, "");
  const change = { type, breaking: hurts !== undefined, path, message: `${path || "the resource"} ${message}` };
  site.changes.push(hurts ? { ...change, affects: (resource) => valuesAt(resource, site.steps).some(hurts) } : change);
}

function valuesAt(root: unknown, steps: readonly SchemaPathStep[]): unknown[] {
  const inside = (value: unknown, step: SchemaPathStep): unknown[] => {
    if (typeof step === "string") return [valueAt(value, step)].filter((part) => part !== undefined);
    if (!isRecord(value)) return Array.isArray(value) ? value : [];
    return Object.entries(value).flatMap(([key, part]) => (propertyOf(step, key) ? [] : [part]));
  };
  return steps.reduce((values: unknown[], step) => values.flatMap((value) => inside(value, step)), [root]);
}
