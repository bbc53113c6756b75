import { evaluate } from "@marcbachmann/cel-js";
import { sortBy } from "../../base/collections.js";
import { canonicalJson, isRecord, textAt } from "../../base/json.js";
import { ANYTHING, propertyOf, RESOURCE_FIELDS, type Schema, valuesOf } from "../crd.js";

const RESERVED = new Set(
  "true false null in as break const continue else for function if import let loop package namespace return var void while".split(
    " ",
  ),
);
const ESCAPES: Record<string, string> = { __: "__underscores__", ".": "__dot__", "-": "__dash__", "/": "__slash__" };

/** A decoded value as a rule sees it. With `sortSets`, set and map lists are sorted, since they are unordered. */
export function toCel(value: unknown, schema: Schema, sortSets: boolean): unknown {
  if (typeof value === "number") return schema.type !== "number" && Number.isInteger(value) ? BigInt(value) : value;
  if (typeof value === "bigint") return schema.type === "number" ? Number(value) : value;
  if (typeof value === "string") return fromText(value, schema.format);
  if (Array.isArray(value)) {
    const isUnordered = (schema["x-kubernetes-list-type"] ?? "atomic") !== "atomic";
    const items = sortSets && isUnordered ? sortBy(value, (item) => canonicalJson(item)) : value;
    return items.map((item) => toCel(item, schema.items ?? ANYTHING, sortSets));
  }
  if (!isRecord(value)) return value;

  const fields = new Map<string, unknown>();
  for (const [key, part] of Object.entries(value)) {
    const property = propertyOf(schema, key);
    if (schema["x-kubernetes-embedded-resource"] && RESOURCE_FIELDS.includes(key) && isRecord(part)) {
      const names = ["name", "generateName"].map((name) => [name, textAt(part, name)] as const);
      fields.set(key, new Map(names.filter(([, text]) => text !== undefined)));
    } else if (!property) fields.set(key, toCel(part, valuesOf(schema) ?? ANYTHING, sortSets));
    else if (part !== null) for (const name of celFieldNames(key)) fields.set(name, toCel(part, property, sortSets));
  }
  return fields;
}

/** A reserved word is written between underscores, and since Kubernetes 1.31 also as it is. */
function celFieldNames(key: string): string[] {
  return RESERVED.has(key) ? [key, `__${key}__`] : [key.replace(/__|[./-]/g, (part) => ESCAPES[part] ?? part)];
}

function fromText(text: string, format: string | undefined): unknown {
  if (format === "duration") return evaluate("duration(text)", { text });
  if (format === "byte") return new Uint8Array(Buffer.from(text, "base64"));
  return format === "date" || format === "date-time" ? new Date(text) : text;
}
