import { compareText } from "../../../base/collections.js";
import type { ObjectRef } from "../../../base/errors.js";
import type { DesiredObject, InstallRequest } from "../../model.js";

/** The order in which Helm installs kinds. Other kinds follow, by the alphabet. */
const KIND_ORDER =
  `PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy PodDisruptionBudget ServiceAccount
  Secret ConfigMap StorageClass PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole
  ClusterRoleBinding Role RoleBinding Service DaemonSet Pod ReplicationController ReplicaSet Deployment
  HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService MutatingWebhookConfiguration
  ValidatingWebhookConfiguration`.split(/\s+/);

const rankOf = ({ kind }: ObjectRef) => (KIND_ORDER.includes(kind) ? KIND_ORDER.indexOf(kind) : KIND_ORDER.length);

export function compareHooks(a: DesiredObject, b: DesiredObject): number {
  return (
    (a.hook?.weight ?? 0) - (b.hook?.weight ?? 0) ||
    compareText(a.ref.name, b.ref.name) ||
    rankOf(a.ref) - rankOf(b.ref) ||
    compareText(a.ref.kind, b.ref.kind)
  );
}

/** One operator's hooks as Helm runs them: by weight, then name, then kind, and then in the order of the templates. */
export async function inRunningOrder(
  { charts }: Pick<InstallRequest, "charts">,
  hooks: readonly DesiredObject[],
): Promise<DesiredObject[]> {
  // Stored objects are sorted by id, so the order of the templates has to be read from the chart's manifests.
  const tied = hooks.find((a) => hooks.some((b) => a !== b && compareHooks(a, b) === 0));
  const written = (tied && (await charts?.hooksOf(tied.operator))) ?? [];
  function positionOf({ ref }: DesiredObject): number {
    const indexIn = (namespace: string | undefined) =>
      written.findIndex((other) => other.kind === ref.kind && other.name === ref.name && other.namespace === namespace);
    return indexIn(ref.namespace) === -1 ? indexIn(undefined) : indexIn(ref.namespace);
  }
  return hooks.toSorted((a, b) => compareHooks(a, b) || positionOf(a) - positionOf(b));
}
