import { sameJson } from "../../base/json.js";
import { plural } from "../../base/text.js";
import type { ReadonlyInventory } from "../../install/inventory.js";
import { warn } from "../../install/object-errors.js";
import { SYSTEM_NAMESPACE } from "../../install/ownership.js";
import { tolerate } from "../../kube/api-error.js";
import type { Address } from "../../kube/resources.js";
import { getObject } from "../../kube/resources.js";
import type { StackOrigin } from "../api/environment.js";
import { assertSameOrigin } from "../api/environment.js";
import type { Revision, Stack, StackContext } from "../api/stack.js";
import { readStack, requireStack, stackAddress } from "../api/stack.js";
import type { StoredHistory } from "../storage/history.js";
import { readHistory, withRecoveredRevisions } from "../storage/history.js";
import { InventoryStore } from "../storage/inventory-store.js";
import { recordAddress } from "../storage/record-secret.js";

/** What the cluster has recorded of a Stack, with whatever was lost made up from what remains. */
export interface StackRecords {
  /** If its status was lost or is behind the history, this has the history's revisions, and is not observed. */
  stack: Stack | undefined;
  /** Oldest first. They outlive a deleted Stack. */
  revisions: readonly Revision[];
  inventory: ReadonlyInventory;
  /** The names of the revisions that were fully applied. */
  applied: readonly string[];
  origin: StackOrigin | undefined;
  /** The inventory as the cluster has it, and the way to write it. */
  store: InventoryStore;
  /** Whether the inventory was rebuilt, so that the next run must write it even if no object changes. */
  isRebuilt: boolean;
}

export function emptyRecords(): StackRecords {
  const store = new InventoryStore();
  return { ...store.record, stack: undefined, revisions: [], store, isRebuilt: false };
}

/** Reads the records, and notices those that are lost, stale or restored. It writes nothing. */
export async function readRecords(
  context: StackContext,
  { searchIfNone }: { searchIfNone?: boolean | undefined } = {},
): Promise<StackRecords> {
  // The Stack is read first. A run writes the inventory before the status, so the inventory cannot then seem to be behind.
  const found = await readStack(context);
  const [store, history] = await Promise.all([InventoryStore.read(context), readHistory(context)]);
  const { record } = store;
  const { stack, revisions } = withHistory(context, found, history, record.applied);
  const origin = record.origin ?? (store.version === undefined ? history?.stack : undefined);
  const records = { ...record, stack, revisions, origin, store, isRebuilt: false };
  const current = stack?.status?.currentRevision;
  const isStale =
    current === undefined
      ? !found?.status?.revisions && revisions.length > 0 && !store.version
      : !record.applied.includes(current);
  const hasNone = !store.version && revisions.length === 0;
  if (isStale || store.isRestored || (hasNone && searchIfNone)) return rebuilt(context, records);
  if (revisions.every(({ name }, index) => index < revisions.length - 1 || record.applied.includes(name)))
    return records;
  const { withUnfinishedRevisions } = await import("./rebuild.js");
  const inventory = await withUnfinishedRevisions(context, records);
  return inventory ? { ...records, inventory } : rebuilt(context, records);
}

/** The records with an inventory that is made anew from the revisions and the objects' marks. */
export async function rebuilt(context: StackContext, records: StackRecords): Promise<StackRecords> {
  const { rebuildInventory } = await import("./rebuild.js");
  return { ...records, ...(await rebuildInventory(context, records)), isRebuilt: true };
}

/** The history is written before the status, so revisions that only it has were lost from the status, or never got there. */
function withHistory(
  context: StackContext,
  stack: Stack | undefined,
  history: StoredHistory | undefined,
  applied: readonly string[],
): Pick<StackRecords, "stack" | "revisions"> {
  const listed = (stack?.status?.revisions ?? []).toSorted((a, b) => a.revision - b.revision);
  const newer = history?.revisions.filter(({ revision }) => revision > (listed.at(-1)?.revision ?? 0)) ?? [];
  const isSameStack = history?.stack.uid === stack?.metadata.uid;
  // In the Stack that it was written for, a revision that was never applied is one that a killed run left behind.
  if (newer.length === 0 || (isSameStack && !newer.some(({ name }) => applied.includes(name))))
    return { stack, revisions: listed };
  const revisions = [...listed, ...newer];
  if (!stack) return { stack, revisions };
  warn(
    context,
    `the status of the Stack ${context.name} lacks ${plural(newer.length, "revision")}, which ${SYSTEM_NAMESPACE} still had`,
  );
  return { stack: withRecoveredRevisions(stack, revisions, applied), revisions };
}

/** Whether nobody has written the Stack or its inventory since these were read. */
export async function areRecordsCurrent(context: StackContext, { stack, store }: StackRecords): Promise<boolean> {
  const { cluster, name, signal } = context;
  const versionAt = (address: Address) =>
    getObject(cluster, address, { signal, metadataOnly: true }).then(
      (live) => live?.metadata.resourceVersion,
      tolerate("not-served"),
    );
  const versions = await Promise.all([stackAddress(name), recordAddress(name, "inventory")].map(versionAt));
  return sameJson(versions, [stack?.metadata.resourceVersion, store.version]);
}

/** The records of a Stack that must exist. */
export async function requireRecords(context: StackContext): Promise<StackRecords & { stack: Stack }> {
  const records = await readRecords(context);
  return { ...records, stack: records.stack ?? (await requireStack(context)) };
}

/** Refuses to take over objects that a deleted Stack installed for another environment. What is only kept is at no risk. */
export function assertInstalledFor(
  { name }: StackContext,
  { stack, origin, inventory }: StackRecords,
  environment: string | undefined,
): void {
  if ([...inventory.entries.values()].some(({ kept }) => kept === undefined))
    assertSameOrigin(name, stack, origin, environment);
}
