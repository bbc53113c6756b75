import { unique } from "../../base/collections.js";
import { isRecord, sameJson } from "../../base/json.js";
import { ANYTHING, propertyOf, RESOURCE_FIELDS, type Schema, typeOf, valuesOf } from "../crd.js";
import { decode, unknownFields } from "../validate/decode.js";
import { checkValue, showValue } from "../validate/values.js";
import { AFFECTS_NO_VALUE, recordChange, type SchemaChange, type SchemaPair, type SchemaPathStep } from "./change.js";
import { compareConstraints } from "./constraints.js";

export function compareSchemas(old: Schema, next: Schema): SchemaChange[] {
  const changes: SchemaChange[] = [];
  compare({ old, next, steps: [], changes }, false);
  return changes;
}

/** `isWatched`: something above judges this object as a whole, so that a field with a new default can fail it. */
function compare(site: SchemaPair, isWatched: boolean): void {
  const { old, next } = site;
  if ((old.description ?? "") !== (next.description ?? ""))
    recordChange(site, "description-changed", "has a new description");
  if (!sameJson(old.default ?? null, next.default ?? null)) {
    const [from, to] = [old.default, next.default].map((value) => (value == null ? "none" : showValue(value)));
    recordChange(site, "default-changed", `changes its default from ${from} to ${to}`, AFFECTS_NO_VALUE);
  }
  const [before, after] = [typeOf(old), typeOf(next)];
  if (before !== after) {
    const widens = after === "any" || after.split(" or ").includes(before) || `${before} ${after}` === "integer number";
    const misfits = (value: unknown) =>
      unknownFields(value, next).length + checkValue(decode(value, next), next).faults.length > 0;
    recordChange(
      site,
      widens ? "loosened" : "type-changed",
      `changes type from ${before} to ${after}`,
      widens ? undefined : misfits,
    );
    if (!widens) return;
  }
  compareConstraints(site);
  compareRequired(site);
  compareMembers(site, isWatched || Boolean(next.enum ?? next.allOf ?? next.anyOf ?? next.oneOf ?? next.not));
}

function requiredOf(schema: Schema): string[] {
  const implied = schema["x-kubernetes-embedded-resource"] ? ["apiVersion", "kind"] : [];
  return unique([...implied, ...(schema.required ?? [])]).filter((key) => propertyOf(schema, key)?.default == null);
}

function compareRequired(site: SchemaPair): void {
  const [before, after] = [requiredOf(site.old), requiredOf(site.next)];
  for (const key of after.filter((one) => !before.includes(one))) {
    recordChange(
      site,
      "field-required",
      "is now required",
      (value) => isRecord(value) && !Object.hasOwn(value, key),
      key,
    );
  }
  for (const key of before.filter((one) => !after.includes(one) && propertyOf(site.next, one))) {
    recordChange(site, "loosened", "is no longer required", undefined, key);
  }
}

/** The schema of the fields that are not declared by name. Nothing if they are dropped. */
function othersOf(schema: Schema): Schema | undefined {
  if (schema.type && schema.type !== "object") return undefined;
  return valuesOf(schema) ?? (schema["x-kubernetes-preserve-unknown-fields"] ? ANYTHING : undefined);
}

function namedFields(schema: Schema): Record<string, Schema> {
  if (!schema["x-kubernetes-embedded-resource"]) return schema.properties ?? {};
  const implied = RESOURCE_FIELDS.map((key) => [key, { type: key === "metadata" ? "object" : "string" }]);
  const fields: Record<string, Schema> = { ...Object.fromEntries(implied), ...schema.properties };
  // The server keeps all of a resource's metadata, whichever parts of it the schema names.
  const properties = { name: { type: "string" }, generateName: { type: "string" }, ...fields.metadata?.properties };
  return { ...fields, metadata: { ...fields.metadata, properties, "x-kubernetes-preserve-unknown-fields": true } };
}

function compareMembers(site: SchemaPair, isWatched: boolean): void {
  const at = (step: SchemaPathStep, old = site.old, next = site.next) => ({
    ...site,
    steps: [...site.steps, step],
    old,
    next,
  });
  const [oldFields, newFields] = [{ properties: namedFields(site.old) }, { properties: namedFields(site.next) }];
  const [oldOthers, newOthers] = [othersOf(site.old), othersOf(site.next)];
  const named = { properties: { ...oldFields.properties, ...newFields.properties } };
  for (const key of Object.keys(named.properties)) {
    const [was, is] = [propertyOf(oldFields, key) ?? oldOthers, propertyOf(newFields, key) ?? newOthers];
    if (!is) recordChange(at(key), "field-removed", "is removed", () => true);
    else if (was) compare(at(key, was, is), isWatched);
    else if (is.default == null) recordChange(at(key), "field-added", "is added");
    else {
      const mayFail = isWatched || site.next.maxProperties != null;
      recordChange(
        at(key),
        "field-added",
        `is added, with the default ${showValue(is.default)}`,
        mayFail ? AFFECTS_NO_VALUE : undefined,
      );
    }
  }
  if (oldOthers && !newOthers)
    recordChange(at(named), "field-removed", "(every undeclared field) is removed", () => true);
  else if (newOthers && !oldOthers) recordChange(site, "loosened", "now keeps undeclared fields");
  else if (oldOthers && newOthers && !sameJson(oldOthers, newOthers))
    compare(at(named, oldOthers, newOthers), isWatched);
  if (site.old.items) compare(at({}, itemsOf(site.old), itemsOf(site.next)), isWatched);
}

/** A list that preserves unknown fields does so for its items. */
function itemsOf({ items = ANYTHING, "x-kubernetes-preserve-unknown-fields": preserves }: Schema): Schema {
  return preserves ? { ...items, "x-kubernetes-preserve-unknown-fields": true } : items;
}
