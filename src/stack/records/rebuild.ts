import { cached, unique } from "../../base/collections.js";
import { mapLimited } from "../../base/concurrency.js";
import { listSome, plural } from "../../base/text.js";
import { appliedDigest } from "../../install/apply/last-applied.js";
import { isUnmanaged } from "../../install/crds.js";
import type { InventoryEntry, OperatorRecord, ReadonlyInventory } from "../../install/inventory.js";
import type { DesiredObject, DesiredState } from "../../install/model.js";
import { operatorNamed } from "../../install/model.js";
import { warn } from "../../install/object-errors.js";
import { isManaged, PART_OF } from "../../install/ownership.js";
import { discoverStoredTypes, listMetadata } from "../../kube/stored-types.js";
import { hookOf } from "../../manifest/hooks.js";
import { groupKindOf, idOf, isCrd, isSecret, refOf } from "../../manifest/object.js";
import { findPlaceholders } from "../../manifest/placeholders.js";
import { isInApplySet } from "../api/apply-set.js";
import type { Revision, Stack, StackContext } from "../api/stack.js";
import { ownerOf } from "../api/stack.js";
import { componentsOf } from "../storage/components.js";
import { ifContentMissing } from "../storage/content.js";
import { loadIndex, loadObjects } from "../storage/revision-content.js";
import type { IndexEntry, StoredObjects } from "../storage/revision-encoding.js";
import { describeContent } from "../storage/revision-encoding.js";
import { LOST_CONTENT } from "./lost.js";

// The inventory is a cache of what the revisions and the objects themselves say. This makes it again from those.

/** Stands for the operator of an object that no readable revision lists. No operator in lading.yaml has a capital. */
const UNKNOWN_OPERATOR = "Unknown";

interface Known {
  stack: Stack | undefined;
  revisions: readonly Revision[];
  inventory: ReadonlyInventory;
  applied: readonly string[];
}

/** Each revision's desired state, or `undefined` where its content is lost. Content that they share is read once. */
async function loadStates(
  context: StackContext,
  revisions: readonly Revision[],
): Promise<(DesiredState | undefined)[]> {
  const loaded = new Map<string, Promise<StoredObjects>>();
  const loadOperator = async (entry: IndexEntry) => ({
    entry,
    ...(await cached(loaded, `${entry.name} ${entry.rendered}`, () =>
      loadObjects(context, entry.rendered, entry.name),
    )),
  });
  const load = async (revision: Revision) =>
    describeContent(await Promise.all((await loadIndex(context, revision)).map(loadOperator)), revision).desired;
  return mapLimited(revisions, 2, (revision) => load(revision).catch(ifContentMissing));
}

/** An entry as a run records it before the first write. Whether the object is ours is checked before it is pruned. */
function intentFor(state: DesiredState, { ref, operator, hook, object, unresolved }: DesiredObject): InventoryEntry {
  const { digest, settings } = operatorNamed(state, operator) ?? {};
  const volatile = (!hook && findPlaceholders(object).length > 0) || undefined;
  return {
    ref: unresolved ? { namespace: settings?.namespace, ...ref } : ref,
    operator,
    from: digest,
    hook: hook && true,
    volatile,
  };
}

/**
 * An inventory from before a run that did not finish looks like any other. So the objects of the revisions that came after
 * its last complete one are added. Gives nothing if their content is lost.
 */
export async function withUnfinishedRevisions(
  context: StackContext,
  { revisions, inventory, applied }: Known,
): Promise<ReadonlyInventory | undefined> {
  const unfinished = revisions.slice(revisions.findLastIndex(({ name }) => applied.includes(name)) + 1);
  const entries = new Map(inventory.entries);
  for (const state of await loadStates(context, unfinished)) {
    if (!state) return undefined;
    for (const item of state.items.filter(({ ref }) => !isUnmanaged(state, ref))) {
      const entry = intentFor(state, item);
      if (!entries.has(item.id) && !entries.has(idOf(entry.ref))) entries.set(idOf(entry.ref), entry);
    }
  }
  return { ...inventory, entries };
}

/** The inventory with every object that the revisions list, or that carries this Stack's label and field manager. */
export async function rebuildInventory(
  context: StackContext,
  known: Known,
): Promise<Pick<Known, "inventory" | "applied">> {
  const { cluster, name, signal } = context;
  const { stack, revisions } = known;
  const owner = ownerOf(name);
  const { types } = await discoverStoredTypes(cluster, signal);
  const [states, marked] = await Promise.all([
    loadStates(context, revisions),
    listMetadata(cluster, types, { labelSelector: `${PART_OF}=${owner.applySet}`, signal }),
  ]);
  const found = new Map(marked.objects.map((object) => [idOf(refOf(object)), object]));
  const unlistable = new Set(marked.failed.map(({ type }) => groupKindOf(type)));
  const currentAt = revisions.findIndex((revision) => revision.name === stack?.status?.currentRevision);
  const entries = new Map(known.inventory.entries);

  for (const [at, state] of states.entries()) {
    // Only the current revision, and those that were started after it, can have objects that are still wanted.
    const isLive = at >= currentAt;
    for (const item of state?.items.filter(({ ref }) => !isUnmanaged(state, ref)) ?? []) {
      const intent = intentFor(state as DesiredState, item);
      const id = found.has(item.id) ? item.id : idOf(intent.ref);
      const [live, recorded] = [found.get(id), known.inventory.entries.get(id)];
      const isOurs = live ? isManaged(live, owner) : unlistable.has(groupKindOf(item.ref));
      if (!isLive && (recorded || !isOurs)) continue;
      const isCurrent = at === currentAt && !item.hook;
      entries.set(id, {
        ...intent,
        ref: live ? refOf(live) : intent.ref,
        volatile: intent.volatile ?? entries.get(id)?.volatile,
        applied: isCurrent && at === states.length - 1 ? appliedDigest(state as DesiredState, item) : undefined,
        unapplied: recorded?.unapplied,
        settled: isCurrent || entries.get(id)?.settled ? true : undefined,
        // The uid alone matches no fingerprint, so the next plan looks at the object itself.
        seen: live ? { uid: live.metadata.uid } : recorded?.seen,
        kept: live && !isOurs && !recorded ? "only its label says that it is this Stack's" : undefined,
      });
    }
  }

  // A backup tool's copy in another namespace has our marks too. So they make an object prunable only where a revision
  // that could have listed it is lost, and the Stack itself names its kind and its namespace.
  const isIncomplete = states.includes(undefined);
  const operators = rebuildOperators(known, states, currentAt);
  const names = unique(revisions.flatMap((revision) => componentsOf(revision).map(({ spec }) => spec.name)));
  for (const [id, live] of found) {
    if (entries.has(id) || !isManaged(live, owner)) continue;
    const ref = refOf(live);
    entries.set(id, {
      ref,
      operator: (names.length === 1 && names[0]) || UNKNOWN_OPERATOR,
      seen: { uid: live.metadata.uid },
      hook: hookOf(live) && !isCrd(live) ? true : undefined,
      // Nothing tells any more whether a Secret's values were generated.
      volatile: isSecret(live) || undefined,
      kept:
        isIncomplete && isInApplySet(stack, ref)
          ? undefined
          : "it has this Stack's marks, but no revision that is left lists it",
    });
  }

  const added = [...entries.keys()].filter((id) => found.has(id) && !known.inventory.entries.has(id));
  const unseen = unlistable.size > 0 ? ` These kinds could not be searched: ${listSome([...unlistable])}.` : "";
  if (entries.size > 0)
    warn(
      context,
      `the inventory of the Stack ${name} was lost, restored or out of date. It is rebuilt from the revisions and the objects' marks, which gave ${plural(added.length, "object")} that it lacked.${unseen}`,
    );
  const current = revisions[currentAt]?.name;
  return { inventory: { entries, operators }, applied: unique([...known.applied, ...(current ? [current] : [])]) };
}

/** What each operator runs. The records that remain hold, unless the Stack has finished a revision that they do not know. */
function rebuildOperators(
  { revisions, inventory, applied }: Known,
  states: readonly (DesiredState | undefined)[],
  currentAt: number,
): Map<string, OperatorRecord> {
  const current = revisions[currentAt];
  const operators = new Map(!current || applied.includes(current.name) ? inventory.operators : []);
  if (current && !applied.includes(current.name)) {
    for (const { spec } of componentsOf(current)) {
      const state = states[currentAt];
      const { digest = LOST_CONTENT, version } = (state && operatorNamed(state, spec.name ?? "")) ?? {};
      operators.set(spec.name ?? "", { digest, version, needs: spec.needs ?? [] });
    }
  }
  // A later revision may have been started on.
  for (const state of states.slice(currentAt + 1)) {
    for (const [name, record] of operators) {
      const next = state && operatorNamed(state, name);
      if (!state || (next && next.digest !== record.digest))
        operators.set(name, { ...record, unfinished: true, attempted: next?.version });
    }
  }
  return operators;
}
