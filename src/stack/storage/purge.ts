import { isApiError } from "../../kube/api-error.js";
import { deleteObject, patchObject } from "../../kube/resources.js";
import { readStack, type Stack, type StackContext, stackAddress } from "../api/stack.js";
import { collectContent } from "./content.js";
import type { InventoryStore } from "./inventory-store.js";

/** Holds a Stack with `deletionPolicy: Delete` until its objects are removed. */
const FINALIZER = "lading.dev/uninstall";

export const hasFinalizer = ({ metadata }: Stack) => metadata.finalizers?.includes(FINALIZER) ?? false;

/** Puts the finalizer on or takes it off. Gives the Stack as it then is, if it still exists. */
export async function setFinalizer(context: StackContext, isWanted: boolean): Promise<Stack | undefined> {
  const { cluster, name, signal } = context;
  for (;;) {
    const stack = await readStack(context);
    if (!stack || hasFinalizer(stack) === isWanted) return stack;
    const { resourceVersion, finalizers = [] } = stack.metadata;
    const others = finalizers.filter((finalizer) => finalizer !== FINALIZER);
    const metadata = { resourceVersion, finalizers: isWanted ? [...others, FINALIZER] : others };
    try {
      return (await patchObject(cluster, stackAddress(name), { metadata }, { manager: "lading", signal })) as Stack;
    } catch (error) {
      if (!isApiError(error, "conflict", "not-found")) throw error;
    }
  }
}

/**
 * Deletes a Stack whose objects have been dealt with, and its content. The inventory outlives it while it lists objects
 * that were kept, so that they can still be deleted or taken up again. The caller holds the Lease.
 */
export async function purge(context: StackContext, ledger: InventoryStore): Promise<undefined> {
  await collectContent(context, new Set(), 0);
  if (ledger.inventory.entries.size === 0) await ledger.remove();
  await deleteObject(context.cluster, stackAddress(context.name), context);
  await setFinalizer(context, false);
}
