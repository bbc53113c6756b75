import { isRecord, listAt, textAt, valueAt } from "../base/json.js";
import type { KubeObject } from "../manifest/object.js";
import { readableSchema } from "./keywords.js";

export interface Rule {
  rule: string;
  message?: string;
  messageExpression?: string;
  fieldPath?: string;
  optionalOldSelf?: boolean;
}

/** The part of OpenAPI v3 that a CRD may use. */
export interface Schema {
  type?: string;
  format?: string;
  title?: string;
  description?: string;
  default?: unknown;
  nullable?: boolean;
  enum?: unknown[];
  pattern?: string;
  minimum?: number | bigint;
  maximum?: number | bigint;
  exclusiveMinimum?: boolean;
  exclusiveMaximum?: boolean;
  multipleOf?: number;
  minLength?: number;
  maxLength?: number;
  minItems?: number;
  maxItems?: number;
  minProperties?: number;
  maxProperties?: number;
  required?: string[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  allOf?: Schema[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  not?: Schema;
  "x-kubernetes-preserve-unknown-fields"?: boolean;
  "x-kubernetes-embedded-resource"?: boolean;
  "x-kubernetes-int-or-string"?: boolean;
  "x-kubernetes-list-type"?: string;
  "x-kubernetes-list-map-keys"?: string[];
  "x-kubernetes-map-type"?: string;
  "x-kubernetes-validations"?: Rule[];
}

export interface CrdVersion {
  name: string;
  served: boolean;
  storage: boolean;
  deprecated: boolean;
  /** The names of its subresources: `status` and `scale`. */
  subresources: string[];
  schema: Schema;
}

/** A message about one field. `path` is written as `formatPath` writes it, and is empty for the whole object. */
export interface Finding {
  path: string;
  message: string;
}

/** The schema that takes any value and keeps all of it. */
export const ANYTHING: Schema = { "x-kubernetes-preserve-unknown-fields": true, nullable: true };

const readSchemas = new WeakMap<object, Schema>();

function readOnce(written: object): Schema {
  const schema = readSchemas.get(written) ?? readableSchema(written);
  readSchemas.set(written, schema);
  return schema;
}

export function versionsOf(crd: KubeObject): CrdVersion[] {
  return listAt(crd, "spec", "versions").map((version) => {
    const schema = valueAt(version, "schema", "openAPIV3Schema");
    return {
      name: textAt(version, "name") ?? "",
      served: valueAt(version, "served") === true,
      storage: valueAt(version, "storage") === true,
      deprecated: valueAt(version, "deprecated") === true,
      subresources: ["status", "scale"].filter((name) => isRecord(valueAt(version, "subresources", name))),
      schema: isRecord(schema) ? readOnce(schema) : ANYTHING,
    };
  });
}

/** The schema of a field that is declared by name. */
export function propertyOf({ properties }: Schema, key: string): Schema | undefined {
  return properties && Object.hasOwn(properties, key) ? properties[key] : undefined;
}

/** The schema of a map's values, if this is a map. */
export function valuesOf({ additionalProperties: values }: Schema): Schema | undefined {
  if (typeof values === "object") return values;
  // A bare `true` keeps the keys, but nothing inside an object that is put under one.
  return values ? { nullable: true } : undefined;
}

/** The schema of whatever is under `key`, by name or as a map's value. */
export function fieldOf(schema: Schema, key: string): Schema | undefined {
  return propertyOf(schema, key) ?? valuesOf(schema);
}

export function typeOf(schema: Schema): string {
  return schema["x-kubernetes-int-or-string"] ? "integer or string" : schema.type || "any";
}

/** The fields that every resource has, whatever its schema says. */
export const RESOURCE_FIELDS: readonly string[] = ["apiVersion", "kind", "metadata"];

/** A version's schema, marked as that of a resource so that the fields above are kept. */
export function asResource(schema: Schema): Schema {
  return { ...schema, "x-kubernetes-embedded-resource": true };
}

/** The limits on the size of a string, a list or an object. */
export const SIZE_LIMITS = [
  "minLength",
  "maxLength",
  "minItems",
  "maxItems",
  "minProperties",
  "maxProperties",
] as const;
