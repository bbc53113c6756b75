import { randomUUID } from "node:crypto";
import type { Path } from "../../../base/json.js";
import { formatPath, isRecord, sameJson, stringifyJson, valueAt, withValueAt } from "../../../base/json.js";
import { shorten } from "../../../base/text.js";
import { tolerate } from "../../../kube/api-error.js";
import type { ResourceType } from "../../../kube/resources.js";
import { createObject } from "../../../kube/resources.js";
import type { KubeObject } from "../../../manifest/object.js";
import { groupKindOf } from "../../../manifest/object.js";
import { locate } from "../../apply/field-path.js";
import { fieldsOwnedBy, ownsField } from "../../apply/field-sets.js";
import { isReplicas } from "../../apply/others-fields.js";
import type { Connection } from "../../model.js";

// The server accepts some changes and keeps an old value all the same: a default that it once derived from another field,
// or an address that it allocated. The upgraded object then differs from a fresh install of the same manifest.

export const LEFTOVER_ADVICE = "To change that, set the field with `patches`, or delete the object and apply again.";

/** The built-in kinds that have such values, and whose defaults do not depend on their name. */
const KINDS =
  /^((Deployment|StatefulSet|DaemonSet|ReplicaSet)\.apps|CronJob\.batch|Service|HorizontalPodAutoscaler\.autoscaling)$/;

/** What the server allocates anew for each Service. An old one matters only if the manifest had asked for it. */
const ALLOCATED = /^(clusterIP|nodePort|healthCheckNodePort)$/;

/** Copies of another field, which is reported in their place. */
const ALIASES = /^(clusterIPs|serviceAccount)$/;

/** One line for each value of `upgraded` that a new object made from `body` would not have, and nobody else has set. */
export async function findLeftovers(
  { cluster, owner, signal }: Connection,
  type: ResourceType,
  body: KubeObject,
  upgraded: KubeObject,
  previous: KubeObject | undefined,
): Promise<string[]> {
  if (!KINDS.test(groupKindOf(body))) return [];
  const collection = { type, namespace: body.metadata.namespace };
  const fresh = await createObject(cluster, collection, asNewObject(body), { dryRun: true, signal }).catch(tolerate());
  if (!fresh) return [];
  const others = fieldsOwnedBy(upgraded, ({ manager }) => manager !== owner.manager);
  return differingPaths(upgraded.spec, fresh.spec, ["spec"]).flatMap((path) => {
    const [stays, instead, name] = [valueAt(upgraded, ...path), valueAt(fresh, ...path), `${path.at(-1)}`];
    if (ALIASES.test(name) || isReplicas(path) || ownsField(others, upgraded, path)) return [];
    const isAllocated = ALLOCATED.test(name) && instead !== "None";
    if (isAllocated && (valueAt(previous, ...path) !== stays || valueAt(body, ...path) === stays)) return [];
    const otherwise = instead === undefined ? "none" : isAllocated ? "a new one" : stringifyJson(instead);
    return `${formatPath(path)} stays ${shorten(stringifyJson(stays), 100)}, where a fresh install would have ${otherwise}`;
  });
}

/** Under another name, and without what the live Service holds already. */
function asNewObject(body: KubeObject): KubeObject {
  const fixed = ["spec.ports[*].nodePort", "spec.healthCheckNodePort", "spec.clusterIPs", "spec.clusterIP"]
    .flatMap((field) => locate(body, field))
    .filter((path) => valueAt(body, ...path) !== "None");
  const renamed = withValueAt(body, ["metadata", "name"], `lading-dry-run-${randomUUID().slice(0, 8)}`);
  return fixed.reduce((rest, path) => withValueAt(rest, path, undefined), renamed);
}

/** Where `a` has a value, and `b` has another or none. Lists of different lengths have entries of others in them. */
function differingPaths(a: unknown, b: unknown, path: Path): Path[] {
  if (a === undefined || sameJson(a, b)) return [];
  if (isRecord(a) && isRecord(b))
    return Object.keys(a).flatMap((key) => differingPaths(a[key], b[key], [...path, key]));
  if (!Array.isArray(a) || !Array.isArray(b)) return [path];
  return a.length === b.length ? a.flatMap((item, index) => differingPaths(item, b[index], [...path, index])) : [];
}
