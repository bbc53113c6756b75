import { textAt } from "../../base/json.js";
import { tolerate } from "../../kube/api-error.js";
import { builtinType, getObject } from "../../kube/resources.js";
import type { KubeObject } from "../../manifest/object.js";
import { groupKindOf } from "../../manifest/object.js";
import type { Connection, DesiredState } from "../model.js";

const STORAGE_CLASSES = builtinType("storage.k8s.io/v1", "StorageClass");
const IS_DEFAULT = "storageclass.kubernetes.io/is-default-class";

/**
 * Whether this is a claim that is bound only once a pod uses it. Waiting for it could last for ever, and is not needed:
 * a workload that mounts it is not ready until it is bound.
 */
export async function awaitsFirstConsumer(
  { cluster, signal }: Pick<Connection, "cluster" | "signal">,
  desired: DesiredState,
  live: KubeObject,
): Promise<boolean> {
  if (groupKindOf(live) !== "PersistentVolumeClaim" || live.metadata.deletionTimestamp) return false;
  if ((textAt(live, "status", "phase") ?? "Pending") !== "Pending" || textAt(live, "spec", "volumeName")) return false;
  const name = textAt(live, "spec", "storageClassName");
  // The class may be one that this run has yet to write.
  const shipped = desired.items.find(
    ({ ref, object }) =>
      groupKindOf(ref) === groupKindOf(STORAGE_CLASSES) &&
      (name === undefined ? object.metadata.annotations?.[IS_DEFAULT] === "true" : ref.name === name),
  );
  const read = (name: string) =>
    getObject(cluster, { type: STORAGE_CLASSES, name }, { signal }).catch(tolerate("forbidden"));
  const storageClass = shipped?.object ?? (name ? await read(name) : undefined);
  return storageClass?.volumeBindingMode === "WaitForFirstConsumer";
}
