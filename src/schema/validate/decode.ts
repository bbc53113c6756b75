import { isRecord, type Path, setOwn } from "../../base/json.js";
import { fieldOf, RESOURCE_FIELDS, type Schema } from "../crd.js";

/** Called for each unknown field that is dropped, with the names of the fields that the schema has at that level. */
export type OnUnknown = (path: Path, known: string[]) => void;

/** A value as the API server holds it before it validates: unknown fields and nulls dropped, defaults filled in. */
export function decode(value: unknown, schema: Schema, path: Path = [], onUnknown?: OnUnknown, keep = false): unknown {
  const keepsUnknown = keep || schema["x-kubernetes-preserve-unknown-fields"] === true;
  if (Array.isArray(value)) {
    const items = schema.items ?? {};
    return value.map((item, index) => decode(orDefault(item, items), items, [...path, index], onUnknown, keepsUnknown));
  }
  if (!isRecord(value)) return value;

  const decoded: Record<string, unknown> = {};
  for (const [key, written] of Object.entries(value)) {
    if (written === undefined) continue;
    const field = fieldOf(schema, key);
    if (schema["x-kubernetes-embedded-resource"] && RESOURCE_FIELDS.includes(key)) {
      if (written !== null) setOwn(decoded, key, written);
    } else if (field) {
      const filled = orDefault(written, field);
      if (filled !== null || field.nullable) setOwn(decoded, key, decode(filled, field, [...path, key], onUnknown));
    } else if (keepsUnknown || schema.additionalProperties === false) setOwn(decoded, key, written);
    else onUnknown?.([...path, key], Object.keys(schema.properties ?? {}));
  }
  for (const [key, field] of Object.entries(schema.properties ?? {})) {
    if (field.default != null && !Object.hasOwn(decoded, key)) setOwn(decoded, key, decode(field.default, field));
  }
  return decoded;
}

function orDefault(value: unknown, schema: Schema): unknown {
  return value === null && !schema.nullable ? (schema.default ?? null) : value;
}

/** The fields of a value that the schema would drop. */
export function unknownFields(value: unknown, schema: Schema): Path[] {
  const paths: Path[] = [];
  decode(value, schema, [], (path) => paths.push(path));
  return paths;
}
