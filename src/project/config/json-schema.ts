import * as z from "zod";
import { unique } from "../../base/collections.js";
import { isRecord } from "../../base/json.js";
import { catalogEntrySchema } from "../catalog/schema.js";
import { configSchema } from "./schema.js";

/** Editors see `1.10` as a number and a key without a value as null. Lading reads them as text, and as absent. */
const AS_EDITORS_SEE: Record<string, string[]> = {
  string: ["string", "number", "boolean", "null"],
  object: ["object", "null"],
  array: ["array", "null"],
};

/** The JSON Schema of `lading.yaml`, which the build writes into the package. */
export function configJsonSchema(): unknown {
  return widen({ title: "lading.yaml", ...z.toJSONSchema(configSchema, { target: "draft-7" }) });
}

/** The same of a file in `catalog/`. */
export function catalogJsonSchema(): unknown {
  return { title: "An entry of Lading's catalog", ...z.toJSONSchema(catalogEntrySchema, { target: "draft-7" }) };
}

function widen(node: unknown, key?: string): unknown {
  if (key === "type" && typeof node === "string") return AS_EDITORS_SEE[node] ?? node;
  if (key === "type" && Array.isArray(node)) return unique(node.flatMap((type) => widen(type, key)));
  if (Array.isArray(node)) return node.map((item) => widen(item));
  if (!isRecord(node) || key === "propertyNames") return node;
  return Object.fromEntries(Object.entries(node).map(([name, part]) => [name, widen(part, name)]));
}
