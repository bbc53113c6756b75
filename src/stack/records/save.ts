import { stackOriginOf } from "../api/environment.js";
import type { Stack, StackContext } from "../api/stack.js";
import { historyOf, writeHistory } from "../storage/history.js";
import type { StackRecords } from "./read.js";

/** Writes the inventory and the history, each only if it has changed. The caller holds the Lease. */
export async function saveRecords(
  context: StackContext,
  { stack, inventory, applied, store, history }: StackRecords & { stack: Stack },
  assertMayWrite: () => void,
): Promise<void> {
  await store.save(context, { inventory, applied, origin: stackOriginOf(stack) }, assertMayWrite);
  assertMayWrite();
  await writeHistory(context, historyOf(stack, stack.status?.revisions ?? [], applied), history);
}
