import { LadingError } from "../../base/errors.js";
import { isRecord, listAt, recordAt, setOwn, valueAt } from "../../base/json.js";
import { LIMITS } from "../../base/limits.js";
import { PRESERVE, type SchemaNode } from "../references.js";

/** The largest real CRDs have about ten thousand. */
const MOST_NODES = 500_000;

/** Settles a node's own keywords. `original` is what stood at its place before, if anything did. */
export type NodeTransform = (node: SchemaNode, original: SchemaNode | undefined, path: string) => SchemaNode;

/**
 * Writes out a schema that may hold itself as a tree, which is all that a CRD can be. Where a definition would be
 * entered again, the tree takes any object.
 */
export function inlineReferences(
  root: SchemaNode,
  original?: SchemaNode,
  settle: NodeTransform = (node) => node,
): SchemaNode {
  const open: unknown[] = [];
  let count = 0;

  function visit(schema: unknown, before: unknown, path: string): SchemaNode {
    if (++count > MOST_NODES || open.length > LIMITS.depth) {
      throw new LadingError("too-large", "the schema is too large or too deep when its references are written out");
    }
    const { definition, ...own } = isRecord(schema) ? schema : {};
    const old = isRecord(before) ? before : undefined;
    const identity = own.type === "object" && definition ? definition : (own.properties ?? schema);
    const isAgain = open.includes(identity) && !old?.properties && !old?.items;
    const cut = { description: own.description, type: own.type === "object" ? "object" : undefined, [PRESERVE]: true };
    const settled = settle(isAgain ? cut : own, old, path);
    const node = Object.fromEntries(Object.entries(settled).filter(([, value]) => value !== undefined));
    open.push(identity);
    if (node.properties) {
      const fields: SchemaNode = {};
      for (const [name, field] of Object.entries(recordAt(node, "properties"))) {
        setOwn(fields, name, visit(field, valueAt(old, "properties", name), path ? `${path}.${name}` : name));
      }
      node.properties = fields;
    }
    if (node.type === "array") node.items = visit(node.items, old?.items, `${path}[]`);
    if (isRecord(node.additionalProperties)) {
      node.additionalProperties = visit(node.additionalProperties, old?.additionalProperties, `${path}.*`);
    }
    if (node.anyOf && node.anyOf !== old?.anyOf) {
      node.anyOf = listAt(node, "anyOf").map((choice) => visit(choice, undefined, path));
    }
    open.pop();
    return node;
  }

  return visit(root, original, "");
}
