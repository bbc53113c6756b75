import { messageOf } from "../../base/errors.js";
import { warn } from "../../base/events.js";
import type { ReadonlyInventory } from "../../install/inventory.js";
import type { Stack, StackContext } from "../api/stack.js";
import { requireStack } from "../api/stack.js";
import { collectContent, ifContentMissing } from "./content/chunks.js";
import type { InventoryStore } from "./inventory-store.js";
import { loadIndex } from "./revision/load.js";
import { shownLossesIn } from "./shown-losses.js";

/** The digests of all content that the spec, a revision or the inventory refers to. */
export async function contentInUse(
  context: StackContext,
  stack: Stack | undefined,
  inventory: ReadonlyInventory,
): Promise<Set<string>> {
  const revisions = stack?.status?.revisions ?? [];
  const indexes = await Promise.all(revisions.map((revision) => loadIndex(context, revision).catch(ifContentMissing)));
  const digests = [
    ...(stack?.spec?.components ?? []).map((component) =>
      component.type === "Stored" ? component.stored.digest : undefined,
    ),
    ...revisions.map(({ index }) => index),
    ...indexes.flatMap((entries = []) => entries.flatMap(({ rendered, component }) => [rendered, component])),
    ...[...inventory.entries.values()].map(({ from }) => from),
    ...[...inventory.operators.values()].map(({ digest }) => digest),
    ...shownLossesIn(stack).values(),
  ];
  return new Set(digests.filter((digest) => digest !== undefined));
}

/** Deletes the content that nothing refers to any more. The caller holds the Lease. */
export async function collectGarbage(context: StackContext, store: InventoryStore, grace?: number): Promise<void> {
  const stack = await requireStack(context);
  // A status without revisions was lost, and the next run brings them back from the history.
  if (!stack.status?.revisions) return;
  await collectContent(context, await contentInUse(context, stack, store.record.inventory), grace);
}

/** The same, after a run that succeeded and must not fail for it. */
export function tryCollectGarbage(context: StackContext, store: InventoryStore): Promise<void> {
  return collectGarbage(context, store).catch((error) =>
    warn(context, `old content was not collected: ${messageOf(error)}`),
  );
}
