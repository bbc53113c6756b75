import { LadingError } from "../../base/errors.js";
import { isRecord, listAt, recordAt, setOwn, valueAt } from "../../base/json.js";
import { LIMITS } from "../../base/limits.js";
import { PRESERVE, type SchemaNode } from "../references.js";

/** The largest real CRDs have about ten thousand. */
const MAX_NODES = 500_000;

/** Adjusts one node's own keywords. `original` is the node at the same path in the original schema, if any. */
export type NodeTransform = (node: SchemaNode, original: SchemaNode | undefined, path: string) => SchemaNode;

/**
 * Expands a schema that may be recursive into a tree, since a CRD cannot have references. Where a definition would
 * recur, the tree accepts any object.
 */
export function inlineReferences(
  root: SchemaNode,
  original?: SchemaNode,
  transform: NodeTransform = (node) => node,
): SchemaNode {
  const ancestors: unknown[] = [];
  let count = 0;

  function visit(schema: unknown, before: unknown, path: string): SchemaNode {
    if (++count > MAX_NODES || ancestors.length > LIMITS.depth) {
      throw new LadingError("too-large", "the schema is too large or too deep when its references are expanded");
    }
    const { definition, ...own } = isRecord(schema) ? schema : {};
    const old = isRecord(before) ? before : undefined;
    const identity = own.type === "object" && definition ? definition : (own.properties ?? schema);
    const isRecursive = ancestors.includes(identity) && !old?.properties && !old?.items;
    const anyObject = {
      description: own.description,
      type: own.type === "object" ? "object" : undefined,
      [PRESERVE]: true,
    };
    const transformed = transform(isRecursive ? anyObject : own, old, path);
    const node = Object.fromEntries(Object.entries(transformed).filter(([, value]) => value !== undefined));
    ancestors.push(identity);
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
    ancestors.pop();
    return node;
  }

  return visit(root, original, "");
}
