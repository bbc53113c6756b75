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

/** `isConstrained`: an enclosing `enum` or `anyOf`, say, validates the whole object, so a new default can fail it. */
function compare(pair: SchemaPair, isConstrained: boolean): void {
  const { old, next } = pair;
  if ((old.description ?? "") !== (next.description ?? ""))
    recordChange(pair, "description-changed", "has a new description");
  if (!sameJson(old.default ?? null, next.default ?? null)) {
    const [from, to] = [old.default, next.default].map((value) => (value == null ? "none" : showValue(value)));
    recordChange(pair, "default-changed", `changes its default from ${from} to ${to}`, AFFECTS_NO_VALUE);
  }
  const [before, after] = [typeOf(old), typeOf(next)];
  if (before !== after) {
    const widens = after === "any" || after.split(" or ").includes(before) || `${before} ${after}` === "integer number";
    const isInvalid = (value: unknown) =>
      unknownFields(value, next).length + checkValue(decode(value, next), next).faults.length > 0;
    recordChange(
      pair,
      widens ? "loosened" : "type-changed",
      `changes type from ${before} to ${after}`,
      widens ? undefined : isInvalid,
    );
    if (!widens) return;
  }
  compareConstraints(pair);
  compareRequired(pair);
  compareMembers(pair, isConstrained || Boolean(next.enum ?? next.allOf ?? next.anyOf ?? next.oneOf ?? next.not));
}

function requiredOf(schema: Schema): string[] {
  const implied = schema["x-kubernetes-embedded-resource"] ? ["apiVersion", "kind"] : [];
  return unique([...implied, ...(schema.required ?? [])]).filter((key) => propertyOf(schema, key)?.default == null);
}

function compareRequired(pair: SchemaPair): void {
  const [before, after] = [requiredOf(pair.old), requiredOf(pair.next)];
  for (const key of after.filter((one) => !before.includes(one))) {
    recordChange(
      pair,
      "field-required",
      "is now required",
      (value) => isRecord(value) && !Object.hasOwn(value, key),
      key,
    );
  }
  for (const key of before.filter((one) => !after.includes(one) && propertyOf(pair.next, one))) {
    recordChange(pair, "loosened", "is no longer required", undefined, key);
  }
}

/** The schema of the fields that are not declared by name. Undefined if they are pruned. */
function undeclaredFieldsOf(schema: Schema): Schema | undefined {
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

function compareMembers(pair: SchemaPair, isConstrained: boolean): void {
  const at = (step: SchemaPathStep, old = pair.old, next = pair.next) => ({
    ...pair,
    steps: [...pair.steps, step],
    old,
    next,
  });
  const [oldFields, newFields] = [{ properties: namedFields(pair.old) }, { properties: namedFields(pair.next) }];
  const [oldOthers, newOthers] = [undeclaredFieldsOf(pair.old), undeclaredFieldsOf(pair.next)];
  const named = { properties: { ...oldFields.properties, ...newFields.properties } };
  for (const key of Object.keys(named.properties)) {
    const [was, is] = [propertyOf(oldFields, key) ?? oldOthers, propertyOf(newFields, key) ?? newOthers];
    if (!is) recordChange(at(key), "field-removed", "is removed", () => true);
    else if (was) compare(at(key, was, is), isConstrained);
    else if (is.default == null) recordChange(at(key), "field-added", "is added");
    else {
      const mayFail = isConstrained || pair.next.maxProperties != null;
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
  else if (newOthers && !oldOthers) recordChange(pair, "loosened", "now keeps undeclared fields");
  else if (oldOthers && newOthers && !sameJson(oldOthers, newOthers))
    compare(at(named, oldOthers, newOthers), isConstrained);
  if (pair.old.items) compare(at({}, itemsOf(pair.old), itemsOf(pair.next)), isConstrained);
}

/** A list that preserves unknown fields does so for its items. */
function itemsOf({ items = ANYTHING, "x-kubernetes-preserve-unknown-fields": preserves }: Schema): Schema {
  return preserves ? { ...items, "x-kubernetes-preserve-unknown-fields": true } : items;
}
