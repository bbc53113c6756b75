import { SYSTEM_NAMESPACE } from "../../install/ownership.js";
import type { Cluster } from "../../kube/cluster.js";
import { SECRETS } from "../../kube/resources.js";
import { watchObjects } from "../../kube/watch.js";
import { STACK_LABEL } from "../../stack/api/stack.js";
import { isWrittenByOthers } from "../../stack/storage/record-secret.js";

/**
 * Calls `onLoss` with a Stack's name each time that one of its Secrets is deleted, or put back by someone else. It runs
 * until the signal aborts.
 */
export async function watchRecords(
  cluster: Cluster,
  signal: AbortSignal,
  onLoss: (stack: string) => void,
): Promise<void> {
  const options = { labelSelector: STACK_LABEL, metadataOnly: true, signal };
  let isSynced = false;
  for await (const event of watchObjects(cluster, { type: SECRETS, namespace: SYSTEM_NAMESPACE }, options)) {
    if (event.type === "SYNCED") isSynced = true;
    else if (isSynced && (event.type === "DELETED" || isWrittenByOthers(event.object)))
      onLoss(event.object.metadata.labels?.[STACK_LABEL] ?? "");
  }
}
