import { retry } from "../../base/async/retry.js";
import type { ReadonlyInventory } from "../../install/inventory.js";
import { isApiError } from "../../kube/api-error.js";
import { concurrentChangeError } from "../api/concurrent-change.js";
import { setFinalizer } from "../api/finalizer.js";
import type { Stack, StackContext } from "../api/stack.js";
import { readStack, stackAddress } from "../api/stack.js";
import { collectContent } from "./content/chunks.js";
import { deleteOwnRecord } from "./delete-record.js";
import { forgetPendingValues } from "./pending-values.js";
import { recordAddress } from "./record-secret.js";

/**
 * Deletes a Stack whose objects have been dealt with, and its records, unless its spec has changed since `emptied`. The
 * inventory outlives it while it lists objects that were kept, so that they can still be deleted or taken up again. The
 * caller holds the Lease.
 */
export async function purge(context: StackContext, emptied: Stack, inventory: ReadonlyInventory): Promise<void> {
  const { cluster, name, signal } = context;
  async function readUnchanged(): Promise<Stack | undefined> {
    const stack = await readStack(context);
    const isSame = stack?.metadata.uid === emptied.metadata.uid && !stack?.spec?.components;
    if (stack && !isSame && !emptied.metadata.deletionTimestamp) throw concurrentChangeError(stack);
    return stack;
  }
  await readUnchanged();
  await forgetPendingValues(context);
  await deleteOwnRecord(cluster, recordAddress(name, "history"), { signal });
  await collectContent(context, new Set(), 0);
  if (inventory.entries.size === 0) await deleteOwnRecord(cluster, recordAddress(name, "inventory"), { signal });
  async function deleteStack(): Promise<void> {
    const { uid, resourceVersion } = (await readUnchanged())?.metadata ?? {};
    if (uid === emptied.metadata.uid)
      await deleteOwnRecord(cluster, stackAddress(name), { uid, resourceVersion, signal });
  }
  await retry(deleteStack, { when: (error) => isApiError(error, "conflict"), signal, firstDelay: 5 });
  await setFinalizer(context, false);
}
