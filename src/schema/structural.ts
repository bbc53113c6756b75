import { formatPath, isRecord, listAt, type Path, recordAt, valueAt } from "../base/json.js";
import type { KubeObject } from "../manifest/object.js";
import type { Finding } from "./crd.js";
import { expectedShape } from "./keywords.js";

type Node = Record<string, unknown>;

/** `path` is a mutable stack: copying it at each of a large CRD's 100,000 nodes would be slow. */
interface Walk {
  path: (string | number)[];
  faults: Finding[];
}

const TYPES = new Set<unknown>(["array", "boolean", "integer", "number", "object", "string"]);
const JUNCTORS = ["allOf", "anyOf", "oneOf"] as const;
const UNSUPPORTED = [
  "$ref",
  "id",
  "definitions",
  "dependencies",
  "patternProperties",
  "additionalItems",
  "uniqueItems",
];
const ONLY_OUTSIDE_JUNCTORS = [
  "type",
  "title",
  "description",
  "nullable",
  "x-kubernetes-preserve-unknown-fields",
  "x-kubernetes-embedded-resource",
  "x-kubernetes-int-or-string",
  "x-kubernetes-list-type",
];

/** Why the API server would refuse the schemas of this CRD as not structural. Paths start at the CRD's root. */
export function structuralFaults(crd: KubeObject): Finding[] {
  const faults: Finding[] = [];
  for (const [index, version] of listAt(crd, "spec", "versions").entries()) {
    const walk = { path: ["spec", "versions", index, "schema", "openAPIV3Schema"], faults };
    const root = valueAt(version, "schema", "openAPIV3Schema");
    if (isRecord(root)) checkRoot(root, walk);
    else if (crd.apiVersion === "apiextensions.k8s.io/v1") fault(walk, [], "every version needs a schema");
  }
  return faults;
}

function fault(walk: Walk, at: Path, message: string): void {
  walk.faults.push({ path: formatPath([...walk.path, ...at]), message });
}

function descend(walk: Walk, steps: Path, child: unknown, check: (node: Node, walk: Walk) => void): void {
  walk.path.push(...steps);
  if (isRecord(child) || child === null) check(child ?? {}, walk);
  else fault(walk, [], "must be one schema");
  walk.path.length -= steps.length;
}

/** Whether Go would read this as something other than its zero value. */
function isSet(value: unknown): boolean {
  return typeof value === "object" && value !== null ? Object.keys(value).length > 0 : Boolean(value);
}

function checkRoot(root: Node, walk: Walk): void {
  if (root.type && root.type !== "object") fault(walk, ["type"], "must be object at the root");
  if (root.additionalProperties != null) fault(walk, ["additionalProperties"], "cannot be used at the root");
  for (const key of Object.keys(recordAt(root, "properties", "metadata", "properties"))) {
    if (key === "name" || key === "generateName") continue;
    fault(walk, ["properties", "metadata", "properties", key], "only name and generateName can be restricted");
  }
  checkResourceFields(root, walk);
  checkNode(root, walk);
}

function checkResourceFields(node: Node, walk: Walk): void {
  for (const [key, type] of Object.entries({ apiVersion: "string", kind: "string", metadata: "object" })) {
    const field = valueAt(node, "properties", key);
    if (isRecord(field) && field.type !== type) fault(walk, ["properties", key, "type"], `must be ${type}`);
  }
}

function checkNode(node: Node, walk: Walk): void {
  const { type, properties, additionalProperties: values, items } = node;
  const preserves = node["x-kubernetes-preserve-unknown-fields"];
  const intOrString = node["x-kubernetes-int-or-string"];
  if (!type && !preserves && !intOrString) fault(walk, ["type"], "a type is required");
  if (type && !TYPES.has(type)) fault(walk, ["type"], `must be one of ${[...TYPES].join(", ")}`);
  if (type === "array" && items == null) fault(walk, ["items"], "an array needs a schema for its items");
  if (preserves && intOrString) fault(walk, [], "an int-or-string cannot preserve unknown fields");
  if (values != null && values !== true && isSet(properties)) {
    fault(walk, ["additionalProperties"], "cannot be used together with properties");
  }
  for (const key in node) {
    if (UNSUPPORTED.includes(key) && isSet(node[key])) fault(walk, [key], "is not supported in a CRD");
    const shape = expectedShape(key, node[key]);
    if (shape) fault(walk, [key], `must be ${shape}`);
  }
  if (node["x-kubernetes-embedded-resource"]) {
    if (type !== "object") fault(walk, ["type"], "must be object for an embedded resource");
    if (!preserves && !isSet(properties)) fault(walk, [], "an embedded resource must have or preserve fields");
    checkResourceFields(node, walk);
  }
  if (isRecord(properties))
    for (const key in properties) descend(walk, ["properties", key], properties[key], checkNode);
  if (isRecord(values)) descend(walk, ["additionalProperties"], values, checkNode);
  if (items != null) descend(walk, ["items"], items, checkNode);
  checkJunctors(node, walk);
}

function checkJunctors(node: Node, walk: Walk): void {
  for (const junctor of JUNCTORS) {
    const branches = node[junctor];
    if (!Array.isArray(branches) || (junctor === "anyOf" && isIntOrStringUnion(branches))) continue;
    for (const [index, branch] of branches.entries()) descend(walk, [junctor, index], branch, checkBranch);
  }
  if (node.not != null) descend(walk, ["not"], node.not, checkBranch);
}

function isIntOrStringUnion(branches: unknown[]): boolean {
  return branches.map((branch) => valueAt(branch, "type")).join() === "integer,string";
}

/** A branch of `allOf`, `anyOf`, `oneOf` or `not` may only restrict values. */
function checkBranch(node: Node, walk: Walk): void {
  const misplaced = ONLY_OUTSIDE_JUNCTORS.filter((key) => node[key]);
  if (node.default != null) misplaced.push("default");
  for (const key of misplaced) fault(walk, [key], "cannot be used inside allOf, anyOf, oneOf or not");
  for (const [key, field] of Object.entries(recordAt(node, "properties"))) {
    descend(walk, ["properties", key], field, checkBranch);
  }
  if (node.items != null) descend(walk, ["items"], node.items, checkBranch);
  checkJunctors(node, walk);
}
