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

/** The old and the new schema at one path, and the list that changes are added to. */
export interface SchemaPair {
  old: Schema;
  next: Schema;
  steps: readonly SchemaPathStep[];
  changes: SchemaChange[];
}

/** For a change that may break users, although it neither prunes nor invalidates any stored value. */
export const AFFECTS_NO_VALUE = () => false;

/**
 * Records a change at the pair's path, or at its `field`. Passing `affectsValue`, which tests a stored value at that
 * path, marks the change as breaking.
 */
export function recordChange(
  pair: SchemaPair,
  type: SchemaChangeType,
  message: string,
  affectsValue?: (value: unknown) => boolean,
  field?: string,
): void {
  const path = [...pair.steps, ...(field === undefined ? [] : [field])]
    .map((step) => (typeof step === "string" ? formatPath(["_", step]).slice(1) : "[*]"))
    .join("")
    .replace(/^\./, "");
  const change = { type, breaking: affectsValue !== undefined, path, message: `${path || "the resource"} ${message}` };
  pair.changes.push(
    affectsValue ? { ...change, affects: (resource) => valuesAt(resource, pair.steps).some(affectsValue) } : change,
  );
}

function valuesAt(root: unknown, steps: readonly SchemaPathStep[]): unknown[] {
  const inside = (value: unknown, step: SchemaPathStep): unknown[] => {
    if (typeof step === "string") return [valueAt(value, step)].filter((part) => part !== undefined);
    if (!isRecord(value)) return Array.isArray(value) ? value : [];
    return Object.entries(value).flatMap(([key, part]) => (propertyOf(step, key) ? [] : [part]));
  };
  return steps.reduce((values: unknown[], step) => values.flatMap((value) => inside(value, step)), [root]);
}
