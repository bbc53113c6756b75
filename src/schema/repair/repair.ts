import { groupBy, unique } from "../../base/collections.js";
import type { Report } from "../../base/events.js";
import { isRecord, listAt, recordAt, withValueAt } from "../../base/json.js";
import { listSome } from "../../base/text.js";
import { isCrd, type KubeObject } from "../../manifest/object.js";
import { INT_OR_STRING, PRESERVE, type SchemaNode } from "../references.js";
import { structuralFaults } from "../structural.js";
import type { SchemaFiller } from "./fill.js";
import { inlineReferences } from "./inline-references.js";

type RecordRepair = (change: string) => void;

/**
 * Repairs a CRD that the API server would refuse, and reports each change. Any other object is returned unchanged.
 * Extra enums and required fields in the JSON Schema affect only the generated types, so a repair never refuses more.
 */
export function repairCrd(crd: KubeObject, fill: SchemaFiller, report: Report): KubeObject {
  if (!isCrd(crd) || structuralFaults(crd).length === 0) return crd;
  const repairs: { change: string; path: string }[] = [];
  const versions = listAt(crd, "spec", "versions").map((version) => {
    const original = recordAt(version, "schema", "openAPIV3Schema");
    const schema = inlineReferences(fill(crd, version), original, (node, old, path) => {
      const record: RecordRepair = (change) => repairs.push({ change, path: path || "the root" });
      return makeStructural(old ? repairNode(node, old, record) : addedNode(node), record);
    });
    return withValueAt(version, ["schema", "openAPIV3Schema"], schema);
  });
  for (const [change, made] of groupBy(repairs, (repair) => repair.change)) {
    const paths = unique(made.map((repair) => repair.path)).sort((a, b) => a.length - b.length);
    report({ type: "warning", message: `repaired ${crd.metadata.name}: ${change} at ${listSome(paths, 2)}` });
  }
  return withValueAt(crd, ["spec", "versions"], versions);
}

/** A node that the CRD did not have. It gets no defaults, which would change objects, and no costly CEL rules. */
function addedNode(node: SchemaNode): SchemaNode {
  const { description, type, format, nullable, required, properties, items, additionalProperties } = node;
  const flags = { [PRESERVE]: node[PRESERVE], [INT_OR_STRING]: node[INT_OR_STRING] };
  return {
    description,
    type,
    format,
    nullable,
    required,
    enum: node.enum,
    properties,
    items,
    additionalProperties,
    ...flags,
  };
}

function repairNode(node: SchemaNode, old: SchemaNode, record: RecordRepair): SchemaNode {
  if (old[INT_OR_STRING] || (old[PRESERVE] && !old.properties && old.type !== "array")) return old;
  if (node.type !== old.type || (old.type === undefined && node[PRESERVE])) {
    const type = node.type ?? (node[INT_OR_STRING] ? "integer or string" : "any value");
    record(old.type === undefined ? `set the missing type to ${type}` : `changed the type from ${old.type} to ${type}`);
    return { ...addedNode(node), description: old.description };
  }
  const { properties, items, additionalProperties = old.additionalProperties } = node;
  const repaired: SchemaNode = { ...old, properties: properties ?? old.properties, items, additionalProperties };
  const names = (schema: SchemaNode) => Object.keys(recordAt(schema, "properties"));
  if (items && !old.items) record("filled in the items of an array");
  if (names(node).length > names(old).length || (additionalProperties && !old.additionalProperties)) {
    record("filled in the fields of an object");
  }
  if (node[PRESERVE] && !old[PRESERVE]) {
    record("let an object keep any field");
    repaired[PRESERVE] = true;
  }
  const values = unique([...listAt(old, "enum"), ...listAt(node, "enum")]);
  if (old.enum && values.length > listAt(old, "enum").length && !values.some(isRecord)) {
    record("allowed more values");
    repaired.enum = values;
  }
  const required = listAt(old, "required").filter((name) => listAt(node, "required").includes(name));
  if (required.length < listAt(old, "required").length) {
    record(
      `stopped requiring ${listAt(old, "required")
        .filter((name) => !required.includes(name))
        .join(" and ")}`,
    );
    repaired.required = required.length > 0 ? required : undefined;
  }
  // The server wants the keys of a keyed list to stay required.
  const keys = listAt(old, "x-kubernetes-list-map-keys");
  if (keys.length > 0 && isRecord(items))
    repaired.items = { ...items, required: [...listAt(items, "required"), ...keys] };
  return repaired;
}

/** Makes a node structural where the JSON Schema did not, preserving unknown fields so that no data is pruned. */
function makeStructural(node: SchemaNode, record: RecordRepair): SchemaNode {
  if (node.type === undefined && !node[PRESERVE] && !node[INT_OR_STRING]) {
    record("let a field that nothing describes take any value");
    return { ...node, [PRESERVE]: true };
  }
  if (node.properties && isRecord(node.additionalProperties)) {
    record("let an object with both fields and a map keep any field");
    return { ...node, additionalProperties: undefined, [PRESERVE]: true };
  }
  return node;
}
