import { isRecord, setOwn, textAt } from "../base/json.js";

const isText = (value: unknown) => typeof value === "string";
const isTexts = (value: unknown) => Array.isArray(value) && value.every(isText);
const isRule = (rule: unknown) =>
  isRecord(rule) &&
  textAt(rule, "rule") !== undefined &&
  ["message", "messageExpression", "fieldPath"].every((key) => isText(rule[key] ?? ""));

const SHAPES: [keywords: string, name: string, test: (value: unknown) => boolean][] = [
  ["type format title description pattern x-kubernetes-list-type x-kubernetes-map-type", "text", isText],
  ["minimum maximum multipleOf", "a number", (value) => typeof value === "number" || typeof value === "bigint"],
  [
    "minLength maxLength minItems maxItems minProperties maxProperties",
    "a whole number",
    (value) => typeof value === "bigint" || Number.isInteger(value),
  ],
  ["required x-kubernetes-list-map-keys", "a list of names", isTexts],
  ["enum allOf anyOf oneOf", "a list", Array.isArray],
  ["properties", "a map", isRecord],
  ["x-kubernetes-validations", "a list of rules", (value) => Array.isArray(value) && value.every(isRule)],
];

const BY_KEYWORD = new Map(
  SHAPES.flatMap(([keywords, name, test]) => keywords.split(" ").map((keyword) => [keyword, { name, test }])),
);

/** What a keyword's value should have been, if it is of a type that the server cannot read. */
export function expectedShape(keyword: string, value: unknown): string | undefined {
  const shape = BY_KEYWORD.get(keyword);
  return shape && value != null && !shape.test(value) ? shape.name : undefined;
}

/** The `items` given to an array whose schema has none. */
export const NO_ITEMS = { "x-kubernetes-preserve-unknown-fields": true };

/** A schema as upstream wrote it, without its nulls and unreadable keywords, so that it matches the `Schema` type. */
export function readableSchema(node: unknown): Record<string, unknown> {
  const schema: Record<string, unknown> = {};
  for (const [keyword, value] of Object.entries(isRecord(node) ? node : {})) {
    if (value != null && !expectedShape(keyword, value)) setOwn(schema, keyword, readablePart(keyword, value));
  }
  // The server refuses such a list. Until its CRD is repaired, nothing is known of its items.
  if (schema.type === "array") schema.items ??= NO_ITEMS;
  return schema;
}

function readablePart(keyword: string, value: unknown): unknown {
  if (keyword === "items" || keyword === "not") return readableSchema(value);
  if (keyword === "additionalProperties") return typeof value === "boolean" ? value : readableSchema(value);
  if (keyword === "multipleOf") return Number(value);
  if (keyword.endsWith("Of") && Array.isArray(value)) return value.map(readableSchema);
  if (keyword !== "properties" || !isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, readableSchema(field)]));
}
