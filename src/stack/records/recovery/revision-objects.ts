import { mapLimited } from "../../../base/async/concurrency.js";
import { cached } from "../../../base/collections.js";
import type { InventoryEntry } from "../../../install/inventory.js";
import type { DesiredObject, DesiredState } from "../../../install/model.js";
import { operatorNamed } from "../../../install/model.js";
import { findPlaceholders } from "../../../manifest/secrets/placeholders.js";
import type { Revision, StackContext } from "../../api/stack.js";
import { ifContentMissing } from "../../storage/content/chunks.js";
import type { IndexEntry, StoredObjects } from "../../storage/revision/encoding.js";
import { describeContent } from "../../storage/revision/encoding.js";
import { loadIndex, loadObjects } from "../../storage/revision/load.js";

/**
 * Each revision's desired state with the objects of both forms, or `undefined` where its content is lost. Content that
 * they share is read once.
 */
export async function loadStates(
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
  async function load(revision: Revision): Promise<DesiredState> {
    const operators = await Promise.all((await loadIndex(context, revision)).map(loadOperator));
    const { upgradeItems = [], ...state } = describeContent(operators, revision).desired;
    return { ...state, items: [...state.items, ...upgradeItems] };
  }
  return mapLimited(revisions, 2, (revision) => load(revision).catch(ifContentMissing));
}

/** An entry as a run records it before the first write. Whether the object is ours is checked before it is pruned. */
export function intentFor(
  state: DesiredState,
  { ref, operator, hook, object, unresolved }: DesiredObject,
): InventoryEntry {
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
