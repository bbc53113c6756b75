import { listAt, textAt, valueAt } from "../base/json.js";
import type { KubeObject } from "../manifest/object.js";
import { groupKindOf } from "../manifest/object.js";
import { isWorkload, podTemplate } from "../manifest/workloads.js";
import type { DesiredObject } from "./model.js";

const IS_DEFAULT = "storageclass.kubernetes.io/is-default-class";

export const isStorageClass = (ref: Pick<KubeObject, "apiVersion" | "kind">) =>
  groupKindOf(ref) === "StorageClass.storage.k8s.io";

/** The object itself if it is a claim, or the templates from which a workload's claims are made. */
function claimsOf(object: KubeObject): unknown[] {
  if (groupKindOf(object) === "PersistentVolumeClaim") return [object];
  if (!isWorkload(object)) return [];
  const volumes = listAt(podTemplate(object), "spec", "volumes");
  return [
    ...listAt(object, "spec", "volumeClaimTemplates"),
    ...volumes.flatMap((volume) => valueAt(volume, "ephemeral", "volumeClaimTemplate") ?? []),
  ];
}

/** Those of `classes` that a claim, or a workload's claims, would use. A claim that names none gets the default one. */
export function storageClassesOf(object: KubeObject, classes: readonly DesiredObject[]): DesiredObject[] {
  const names = claimsOf(object).map((claim) => textAt(claim, "spec", "storageClassName"));
  const isDefault = ({ metadata }: KubeObject) => metadata.annotations?.[IS_DEFAULT] === "true";
  return classes.filter(
    ({ ref, object }) => names.includes(ref.name) || (names.includes(undefined) && isDefault(object)),
  );
}
