import { LadingError, type Place } from "../base/errors.js";
import { isRecord, listAt, recordAt, setOwn, textAt, valueAt } from "../base/json.js";
import { LIMITS } from "../base/limits.js";
import { SIZE_LIMITS } from "./crd.js";

/**
 * A schema in a CRD's dialect, except that it may be recursive. Nodes that come from one definition share their
 * `properties`, and carry its name as `definition`.
 */
export type SchemaNode = Record<string, unknown>;

export const PRESERVE = "x-kubernetes-preserve-unknown-fields";
export const INT_OR_STRING = "x-kubernetes-int-or-string";

const COPIED_KEYWORDS = [
  "description",
  "default",
  "enum",
  "format",
  "pattern",
  "nullable",
  "deprecated",
  "required",
  "multipleOf",
  "minimum",
  "maximum",
  ...SIZE_LIMITS,
  PRESERVE,
  INT_OR_STRING,
  "x-kubernetes-list-type",
  "x-kubernetes-list-map-keys",
  "x-kubernetes-map-type",
];

/** Swagger has no unions, so schemas derived from it declare these two as strings. Kubernetes accepts numbers too. */
const ALSO_A_NUMBER = /\.(IntOrString|Quantity)$/;

/** Gives a function that turns any part of a JSON Schema or OpenAPI v3 `document` into nodes, following each `$ref`. */
export function referenceResolver(document: unknown, place: Place): (schema: unknown) => SchemaNode {
  const refuse = (cause: string) => new LadingError("invalid-schema", cause, { place });
  const nodes = new Map<unknown, SchemaNode>();
  const shared = new Map<unknown, SchemaNode>();

  /** The schema merged with the target of its `$ref` and the members of its `allOf`. Its own keywords win. */
  function flatten(schema: unknown, depth: number): SchemaNode {
    if (depth > LIMITS.depth) throw refuse(`references go deeper than ${LIMITS.depth} levels, or only to each other`);
    if (!isRecord(schema)) return {};
    const reference = textAt(schema, "$ref");
    const parts = listAt(schema, "allOf").map((part) => flatten(part, depth + 1));
    if (reference !== undefined) {
      const steps = reference.split("/").slice(1).map(decodeStep);
      const target = reference.startsWith("#") ? valueAt(document, ...steps) : undefined;
      if (target === undefined) throw refuse(`${reference} is not in this file, and other files are not read`);
      parts.push({ ...flatten(target, depth + 1), definition: steps.at(-1) });
    }
    return parts.length === 0 ? schema : [...parts, schema].reduce(combine);
  }

  function convert(schema: unknown, depth: number): SchemaNode {
    const known = nodes.get(schema);
    if (known) return known;
    const flat = flatten(schema, depth);
    const node: SchemaNode = { definition: flat.definition };
    nodes.set(schema, node);
    for (const keyword of COPIED_KEYWORDS) if (flat[keyword] !== undefined) node[keyword] = flat[keyword];
    if (flat.const !== undefined) node.enum = [flat.const];
    const types = [flat.type ?? (flat.properties ? "object" : [])].flat();
    if (types.includes("null")) node.nullable = true;
    const [type, ...others] = types.filter((candidate) => candidate !== "null");

    if (flat.format === "int-or-string" || (type === "string" && ALSO_A_NUMBER.test(`${flat.definition}`))) {
      Object.assign(node, { format: undefined, [INT_OR_STRING]: true });
    } else if (type === undefined || others.length > 0) {
      const choices = type
        ? types.map((each) => ({ type: each }))
        : [...listAt(flat, "anyOf"), ...listAt(flat, "oneOf")];
      if (!node[INT_OR_STRING]) node[PRESERVE] = true;
      if (choices.length > 0) node.anyOf = choices.map((choice) => convert(choice, depth + 1));
    } else {
      node.type = type;
      if (type === "array") node.items = convert(flat.items, depth + 1);
      if (type === "object") addFields(node, flat, depth + 1);
    }
    return node;
  }

  function addFields(node: SchemaNode, { properties, additionalProperties: rest }: SchemaNode, depth: number): void {
    if (!isRecord(properties) || Object.keys(properties).length === 0) {
      // Unlike in a CRD, an object that lists no fields takes any.
      if (isRecord(rest)) node.additionalProperties = convert(rest, depth);
      else if (rest !== false) node[PRESERVE] = true;
      return;
    }
    if (rest) node[PRESERVE] = true;
    node.properties = shared.get(properties);
    if (node.properties) return;
    const fields: SchemaNode = {};
    shared.set(properties, fields);
    node.properties = fields;
    for (const [name, field] of Object.entries(properties)) setOwn(fields, name, convert(field, depth));
  }

  return (schema) => convert(schema, 0);
}

function combine(a: SchemaNode, b: SchemaNode): SchemaNode {
  const both = { ...a, ...b };
  if (a.properties && b.properties) both.properties = { ...recordAt(a, "properties"), ...recordAt(b, "properties") };
  if (a.required && b.required) both.required = [...listAt(a, "required"), ...listAt(b, "required")];
  return both;
}

function decodeStep(step: string): string {
  const text = step.replace(/%([\da-f]{2})/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));
  return text.replaceAll("~1", "/").replaceAll("~0", "~");
}

/** The reference to the definition that is called `name` in the map at `#/<section>`. */
export function referenceTo(section: string, name: string): { $ref: string } {
  return { $ref: `#/${section}/${name.replaceAll("~", "~0").replaceAll("/", "~1").replaceAll("%", "%25")}` };
}
