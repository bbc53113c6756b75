import { isRecord, type Path, recordAt, valueAt, withValueAt } from "../../base/json.js";
import { tolerate } from "../../kube/api-error.js";
import { getObject, type ResourceType } from "../../kube/resources.js";
import { hookOf } from "../../manifest/hooks.js";
import { BUILTIN_KINDS } from "../../manifest/kinds.js";
import { isSchemaWrapper } from "../../manifest/lazy-schemas.js";
import { groupKindOf, isCrd, isSecret, type KubeObject, splitApiVersion } from "../../manifest/object.js";
import { withEncodedData } from "../../manifest/secrets/secret-data.js";
import { crdAddress, crdsOf, crdVersion } from "../crds.js";
import type { Connection, DesiredState } from "../model.js";
import { withMarks } from "../ownership.js";
import { withoutRepeatedVariables } from "./repeated-variables.js";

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

/**
 * What we send for a manifest: only the fields that are ours to set, in the form that server-side apply keeps track of.
 */
export async function bodyOf(
  connection: Connection,
  desired: DesiredState,
  object: KubeObject,
  type: ResourceType,
): Promise<KubeObject> {
  const version = BUILTIN_KINDS.has(groupKindOf(object))
    ? undefined
    : await definitionOf(connection, desired, object, type);
  return withMarks(withDefaultJobLabels(normalizedBody(object, version)), connection.owner);
}

/** The manifest without our marks. `version` is its CRD's entry for its version, if that is known. */
export function normalizedBody(object: KubeObject, version: unknown): KubeObject {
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
  // The server does not track `stringData`, so a key that was set through it could never be removed.
  if (isSecret(body)) body = withEncodedData(body);
  const schema = BUILTIN_KINDS.has(groupKindOf(object)) ? BUILTIN : valueAt(version, "schema", "openAPIV3Schema");
  const rest = withoutNulls(body, schema) as KubeObject;
  // The server reads a custom resource's metadata as it does a built-in kind's.
  const metadata = withoutNulls(body.metadata, BUILTIN) as KubeObject["metadata"];
  return { ...rest, metadata };
}

/**
 * The server gives a Job without labels those of its pods. Helm puts no mark on a hook, and ours would prevent that.
 */
function withDefaultJobLabels(object: KubeObject): KubeObject {
  const { name, labels } = object.metadata;
  if (groupKindOf(object) !== "Job.batch" || !hookOf(object) || hasContent(labels)) return object;
  const named = valueAt(object, "spec", "manualSelector")
    ? {}
    : { "job-name": name, "batch.kubernetes.io/job-name": name };
  const ofPods = recordAt(object, "spec", "template", "metadata", "labels");
  return withValueAt(object, ["metadata", "labels"], { ...named, ...ofPods });
}

export function isCertificateBundle(value: unknown): boolean {
  return typeof value === "string" && Buffer.from(value, "base64").includes("-----BEGIN");
}

const hasContent = (value: unknown) => Object.keys(recordAt(value)).length > 0;

/** The CRD's entry for the object's version. The cluster is asked only if the answer would matter. */
async function definitionOf(
  { cluster, signal }: Connection,
  desired: DesiredState,
  object: KubeObject,
  type: ResourceType,
): Promise<unknown> {
  const { group, version } = splitApiVersion(object.apiVersion);
  let crd = crdsOf(desired).get(groupKindOf(object))?.object;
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

/** The maps of strings in built-in kinds. In these the server reads a null as an empty string, so the key exists. */
export const STRING_MAPS =
  /^(data|binaryData|labels|annotations|matchLabels|nodeSelector|selector|parameters|volumeAttributes|options)$/;

function withoutNulls(value: unknown, schema: unknown, name = ""): unknown {
  if (schema === undefined) return value;
  if (schema === BUILTIN && STRING_MAPS.test(name) && isStringMap(value))
    return Object.fromEntries(Object.entries(value).map(([key, text]) => [key, text ?? ""]));
  const child = (...path: Path) => (schema === BUILTIN ? BUILTIN : valueAt(schema, ...path));
  if (Array.isArray(value)) return value.map((item) => withoutNulls(item, child("items")));
  // To copy a CRD's schema would parse a lazy one.
  if (!isRecord(value) || isSchemaWrapper(value)) return value;
  const entries = Object.entries(value).flatMap(([key, part]) => {
    // Inside a CRD's schema a null may be a default or an example.
    const field = key === "openAPIV3Schema" ? undefined : (child("properties", key) ?? child("additionalProperties"));
    const keepsNull = field === undefined || field === true || valueAt(field, "nullable") === true;
    return part === null && !keepsNull ? [] : [[key, withoutNulls(part, field === true ? undefined : field, key)]];
  });
  return Object.fromEntries(entries);
}

/** A label selector goes by the same name as a Service's map of labels, and has other fields. */
function isStringMap(value: unknown): value is Record<string, string | null> {
  const isText = ([key, part]: [string, unknown]) =>
    typeof (part ?? "") === "string" && !/^match(Labels|Expressions)$/.test(key);
  return isRecord(value) && Object.entries(value).every(isText);
}
