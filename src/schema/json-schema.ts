import { propertyOf, type Schema, SIZE_LIMITS, typeOf, valuesOf } from "./crd.js";
import { withResourceFields } from "./validate/metadata.js";

export type JsonSchema = Record<string, unknown>;

export const DRAFT = "http://json-schema.org/draft-07/schema#";

const COPIED_KEYWORDS = ["title", "description", "default", "multipleOf", ...SIZE_LIMITS] as const;

/**
 * A CRD's schema as JSON Schema, draft 7. Unknown fields are refused, and a field with a default may be left out. CEL
 * rules, list keys and formats cannot be expressed in it, so it accepts more than the server does.
 */
export function toJsonSchema(schema: Schema): JsonSchema {
  return convert(schema, { isBranch: false, dropsNull: false });
}

/** A branch of `anyOf` and the like only restricts values. `dropsNull`: the server reads a null here as absence. */
function convert(written: Schema, { isBranch, dropsNull }: { isBranch: boolean; dropsNull: boolean }): JsonSchema {
  const schema = withResourceFields(written);
  const out: JsonSchema = Object.fromEntries(COPIED_KEYWORDS.map((key) => [key, schema[key]]));
  const takesNull = schema.nullable || dropsNull ? [null] : [];
  const types = [...typeOf(schema).split(" or "), ...takesNull.map(String)];
  if (types[0] !== "any") out.type = types.length === 1 ? types[0] : types;
  if (schema.enum?.length) out.enum = [...new Set([...schema.enum, ...takesNull])];
  if (schema.pattern && isJavaScriptPattern(schema.pattern)) out.pattern = schema.pattern;
  if (schema["x-kubernetes-list-type"] === "set") out.uniqueItems = true;
  out[schema.exclusiveMinimum ? "exclusiveMinimum" : "minimum"] = schema.minimum;
  out[schema.exclusiveMaximum ? "exclusiveMaximum" : "maximum"] = schema.maximum;

  const required = (schema.required ?? []).filter((key) => propertyOf(schema, key)?.default == null);
  const member = (field: Schema, isOptional: boolean) =>
    convert(field, { isBranch, dropsNull: isOptional && !isBranch });
  if (required.length > 0) out.required = [...new Set(required)];
  if (schema.properties) {
    const fields = Object.entries(schema.properties);
    out.properties = Object.fromEntries(fields.map(([key, field]) => [key, member(field, !required.includes(key))]));
  }
  const values = valuesOf(schema);
  if (values) out.additionalProperties = member(values, true);
  else if (schema.type === "object" && !schema["x-kubernetes-preserve-unknown-fields"])
    out.additionalProperties = false;
  if (schema.items) out.items = member(schema.items, false);

  const branch = (one: Schema) => convert(one, { isBranch: true, dropsNull: false });
  const junctors = {
    allOf: schema.allOf?.map(branch),
    anyOf: schema.anyOf?.map(branch),
    oneOf: schema.oneOf?.map(branch),
    not: schema.not && branch(schema.not),
  };
  // The server validates branches after it has applied defaults, and never against a null.
  const hasDefaults = Object.values(schema.properties ?? {}).some((field) => field.default != null);
  if (hasDefaults || !Object.values(junctors).some(Boolean)) return out;
  return takesNull.length > 0 ? { ...out, if: { type: "null" }, else: junctors } : { ...out, ...junctors };
}

function isJavaScriptPattern(pattern: string): boolean {
  try {
    return Boolean(new RegExp(pattern, "u"));
  } catch {
    return false;
  }
}
