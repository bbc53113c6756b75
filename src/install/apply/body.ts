import { LadingError } from "../../base/errors.js";
import { formatPath, isRecord, listAt, type Path, recordAt, textAt, valueAt, withValueAt } from "../../base/json.js";
import { tolerate } from "../../kube/api-error.js";
import { getObject, type ResourceType } from "../../kube/resources.js";
import { BUILTIN_KINDS } from "../../manifest/kinds.js";
import { groupKindOf, isCrd, isSecret, type KubeObject, splitApiVersion } from "../../manifest/object.js";
import { crdAddress, crdsOf, crdVersion } from "../crds.js";
import type { DesiredObject, Session } from "../model.js";
import { withMarks } from "../ownership.js";
import { templatePath } from "../workloads.js";

const SERVER_SET = [
  "uid",
  "resourceVersion",
  "generation",
  "creationTimestamp",
  "deletionTimestamp",
  "managedFields",
  "selfLink",
];
export const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
const CRD_BUNDLE = ["spec", "conversion", "webhook", "clientConfig", "caBundle"];

/** What we send for an item: only what is ours to say, in the form that server-side apply keeps track of. */
export async function bodyOf(session: Session, item: DesiredObject, type: ResourceType): Promise<KubeObject> {
  const { object } = item;
  const version = BUILTIN_KINDS.has(groupKindOf(object)) ? undefined : await definitionOf(session, object, type);
  const hasOwnStatus =
    version !== undefined && !valueAt(version, "subresources", "status") && hasContent(object.status);
  const dropped: Path[] = [
    ...SERVER_SET.map((field) => ["metadata", field]),
    ["metadata", "annotations", LAST_APPLIED],
  ];
  if (!hasOwnStatus) dropped.push(["status"]);
  // An empty map that we own would show as changed once someone else fills it.
  for (const path of [["metadata", "annotations"], ...(object.apiVersion === "v1" ? [["data"]] : [])]) {
    if (!hasContent(valueAt(object, ...path))) dropped.push(path);
  }
  if (groupKindOf(object) === "ClusterRole.rbac.authorization.k8s.io" && object.aggregationRule)
    dropped.push(["rules"]);
  // A CRD with a placeholder bundle is never established, and the operator that would fill it in waits for that.
  if (isCrd(object) && !isCertificateBundle(valueAt(object, ...CRD_BUNDLE))) dropped.push(CRD_BUNDLE);

  let body = dropped.reduce((rest, path) => withValueAt(rest, path, undefined), withoutRepeatedVariables(object));
  if (isSecret(body)) body = withEncodedData(body);
  const schema = BUILTIN_KINDS.has(groupKindOf(object)) ? BUILTIN : valueAt(version, "schema", "openAPIV3Schema");
  const rest = withoutNulls(body, schema) as KubeObject;
  return withMarks(
    { ...rest, metadata: withoutNulls(body.metadata, BUILTIN) as KubeObject["metadata"] },
    session.owner,
  );
}

export function isCertificateBundle(value: unknown): boolean {
  return typeof value === "string" && Buffer.from(value, "base64").includes("-----BEGIN");
}

const hasContent = (value: unknown) => Object.keys(recordAt(value)).length > 0;

/** The CRD's entry for the object's version. The cluster is asked only if the answer would matter. */
async function definitionOf(
  { target, cluster, signal }: Session,
  object: KubeObject,
  type: ResourceType,
): Promise<unknown> {
  const { group, version } = splitApiVersion(object.apiVersion);
  let crd = crdsOf(target).get(groupKindOf(object))?.object;
  if (!crd && (holdsNull(object) || hasContent(object.status))) {
    crd = await getObject(cluster, crdAddress(`${type.plural}.${group}`), { signal }).catch(tolerate("forbidden"));
  }
  return crd && crdVersion(crd, version);
}

function holdsNull(value: unknown): boolean {
  return value === null || (typeof value === "object" && Object.values(value).some(holdsNull));
}

/** Stands for the schema of a built-in kind, in which no field keeps a null. */
const BUILTIN = Symbol("built-in");

function withoutNulls(value: unknown, schema: unknown): unknown {
  if (schema === undefined) return value;
  const child = (...path: Path) => (schema === BUILTIN ? BUILTIN : valueAt(schema, ...path));
  if (Array.isArray(value)) return value.map((item) => withoutNulls(item, child("items")));
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).flatMap(([key, part]) => {
    // Inside a CRD's schema a null may be a default or an example.
    const field = key === "openAPIV3Schema" ? undefined : (child("properties", key) ?? child("additionalProperties"));
    const keepsNull = field === undefined || field === true || valueAt(field, "nullable") === true;
    return part === null && !keepsNull ? [] : [[key, withoutNulls(part, field === true ? undefined : field)]];
  });
  return Object.fromEntries(entries);
}

/** The server does not track `stringData`, so a key that was set through it could never be removed. */
function withEncodedData(secret: KubeObject): KubeObject {
  const { stringData, ...rest } = secret;
  const data = [
    ...Object.entries(recordAt(secret, "data")).map(([key, value]) => [key, value ?? ""]),
    ...Object.entries(recordAt(stringData)).map(([key, text]) => [
      key,
      Buffer.from(`${text ?? ""}`).toString("base64"),
    ]),
  ];
  return (data.length > 0 ? { ...rest, data: Object.fromEntries(data) } : rest) as KubeObject;
}

function containerPaths(object: KubeObject): Path[] {
  const template = templatePath(object);
  if (!template) return [];
  return ["initContainers", "containers"].flatMap((list) =>
    listAt(object, ...template, "spec", list).map((_, index) => [...template, "spec", list, index]),
  );
}

/** The indexes of the items whose key comes again later in the list. */
function repeated(list: unknown[], keyOf: (item: unknown) => string): number[] {
  const keys = list.map(keyOf);
  return keys.flatMap((key, index) => (keys.lastIndexOf(key) > index ? index : []));
}

const variableName = (variable: unknown) => textAt(variable, "name") ?? "";

/** A container sees the last value of a variable that is set twice. Server-side apply would refuse the pair. */
function withoutRepeatedVariables(object: KubeObject): KubeObject {
  return containerPaths(object).reduce((body, container) => {
    const env = listAt(body, ...container, "env");
    const earlier = repeated(env, variableName);
    return earlier.length > 0
      ? withValueAt(
          body,
          [...container, "env"],
          env.filter((_, i) => !earlier.includes(i)),
        )
      : body;
  }, object);
}

/** What is wrong with an object's keys and values in ways that can be seen without a server. */
export function checkBody({ object, ref, place }: DesiredObject): { faults: LadingError[]; warnings: string[] } {
  const fault = (cause: string, hint: string) =>
    new LadingError("invalid-manifest", cause, { place, object: ref, hint });
  const containers = containerPaths(object);
  const portLists =
    groupKindOf(object) === "Service" ? [["spec", "ports"]] : containers.map((path) => [...path, "ports"]);
  const portOf = (port: unknown) =>
    `${valueAt(port, "containerPort") ?? valueAt(port, "port")}/${valueAt(port, "protocol") ?? "TCP"}`;
  const faults = portLists.flatMap((path) =>
    repeated(listAt(object, ...path), portOf).map((index) =>
      fault(
        `${formatPath(path)} has port ${portOf(valueAt(object, ...path, index))} twice`,
        "Remove one with `patches`.",
      ),
    ),
  );
  for (const field of object.apiVersion === "v1" ? ["data", "stringData", "binaryData"] : []) {
    if (!isRecord(object[field] ?? {})) faults.push(fault(`${field} is not a map`, "Write it as `key: value` lines."));
  }
  for (const field of isSecret(object) ? ["data", "stringData"] : []) {
    for (const [key, value] of Object.entries(recordAt(object, field))) {
      if (typeof (value ?? "") !== "string")
        faults.push(fault(`${formatPath([field, key])} is not text`, "Put quotes around it."));
    }
  }
  const warnings = containers.flatMap((path) => {
    const env = listAt(object, ...path, "env");
    return repeated(env, variableName).map(
      (i) => `${formatPath(path)} sets ${variableName(env[i])} twice; the last is kept`,
    );
  });
  return { faults, warnings };
}
