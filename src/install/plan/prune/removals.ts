import { mapLimited } from "../../../base/async/concurrency.js";
import type { ObjectRef } from "../../../base/errors.js";
import { describeObject } from "../../../base/errors.js";
import { isApiError } from "../../../kube/api-error.js";
import { getObject } from "../../../kube/resources.js";
import type { KubeObject } from "../../../manifest/object.js";
import { groupKindOf, idOf, isCrd, isCrdOrNamespace } from "../../../manifest/object.js";
import type { Action, Change } from "../../change.js";
import { withNotes } from "../../change.js";
import { isUnmanaged } from "../../crds.js";
import type { InventoryEntry } from "../../inventory.js";
import type { DesiredObject } from "../../model.js";
import { isSelected } from "../../model.js";
import { hasMarks, ownershipOf } from "../../ownership.js";
import { changedSinceConsent } from "../../policy/assess.js";
import type { Risk } from "../../policy/consents.js";
import { allows } from "../../policy/consents.js";
import { isContainedIn } from "../../policy/contents.js";
import { isGranted } from "../../policy/gate.js";
import { protectionsOf } from "../../policy/user-data.js";
import { addressOf } from "../../resource-types.js";
import type { PlanContext } from "../context.js";
import { mayBePruned } from "../context.js";
import type { Findings, Removal } from "../model.js";
import { deletionsIn } from "../model.js";
import { startReadingWhole } from "../prefetch.js";
import { checkKindsInUse } from "./kinds-in-use.js";
import { warnOfStrandedCallers } from "./stranded-callers.js";

export interface PrunePlan extends Findings {
  removals: Removal[];
  /** The ids of entries whose objects are gone, or are no longer ours. */
  forgotten: string[];
}

interface Decision {
  removal: Removal;
  risk?: Risk | undefined;
}

/** Decides what happens to everything in the inventory that is no longer desired. */
export async function planRemovals(context: PlanContext, width: number): Promise<PrunePlan> {
  const { connection, request } = context;
  const desired = new Set(request.desired.items.map(({ id }) => id));
  const stale = [...request.inventory.entries].filter(
    ([id, { operator }]) => !desired.has(id) && isSelected(request, operator),
  );
  // CRDs are read one by one, since the reply to a list would hold all their schemas at once.
  const prunable = stale.flatMap(([, entry]) => (mayBePruned(request, entry) && !isCrd(entry.ref) ? entry : []));
  const listed = startReadingWhole(connection, request.inventory, prunable);
  const found = await mapLimited(stale, width, ([id, entry]) => readStale(context, entry, desired, listed.get(id)));
  const candidates = found.filter((removal) => removal !== undefined);

  // A CRD or a Namespace is decided last, since it stays while anything in it does.
  const decisions = new Map<Removal, Decision>(candidates.map((removal) => [removal, { removal }]));
  for (const isLast of [false, true]) {
    const staying = [
      ...request.desired.items.map(({ ref }) => ref),
      ...[...decisions.values()].flatMap(({ removal }) => (removal.kind === "delete" ? [] : removal.entry.ref)),
    ];
    const round = deletionsIn(candidates).filter(({ live }) => isCrdOrNamespace(live) === isLast);
    await mapLimited(round, width, async (deletion) => {
      decisions.set(deletion, await decideDeletion(context, deletion, staying));
    });
  }
  const inUse = await checkKindsInUse(
    context,
    [...decisions.values()].map(({ removal }) => removal),
  );
  await warnOfStrandedCallers(connection, request.desired, inUse.removals);
  return {
    removals: inUse.removals,
    forgotten: stale.flatMap(([id], index) => (found[index] ? [] : id)),
    risks: [...[...decisions.values()].flatMap(({ risk }) => risk ?? []), ...inUse.risks],
  };
}

function changeOf({ operator, ref }: InventoryEntry, action: Action, ...notes: string[]): Change {
  return withNotes({ operator, action, ...ref }, ...notes);
}

function keep(entry: InventoryEntry, live: KubeObject, reason: string): Removal {
  return { kind: "keep", entry, live, reason, change: changeOf(entry, "keep", reason) };
}

/** What happens to an entry if it holds no data. Gives nothing if its object is gone, or is no longer ours. */
async function readStale(
  { connection, request, withLazyCrdSchemas }: PlanContext,
  entry: InventoryEntry,
  desired: ReadonlySet<string>,
  listed: Promise<KubeObject | undefined> | undefined,
): Promise<Removal | undefined> {
  const { cluster, discovery, owner, signal } = connection;
  const { operator, ref } = entry;
  const releaseReason = isUnmanaged(request.desired, ref)
    ? "unmanaged"
    : allows(request.consents, "orphan", operator) && "orphaned";
  const keptReason = releaseReason || mayBePruned(request, entry) ? undefined : entry.kept;
  try {
    const type = await discovery.anyVersion(ref);
    if (!type || desired.has(idOf(type.namespaced ? ref : { ...ref, namespace: undefined }))) return undefined;
    const read =
      (await listed) ??
      (await getObject(cluster, addressOf(type, ref), { signal, metadataOnly: keptReason !== undefined }));
    if (!read || !hasMarks(read, owner) || ownershipOf(read, owner, entry).by !== "us") return undefined;
    const live = withLazyCrdSchemas(read);
    if (keptReason !== undefined) return keep(entry, live, keptReason);
    if (!releaseReason) return { kind: "delete", entry, type, live, change: changeOf(entry, "delete") };
    const change = changeOf(entry, "keep", `it is ${releaseReason}: this Stack's marks come off`);
    return { kind: "release", entry, type, live, change };
  } catch (error) {
    if (!isApiError(error, "unavailable", "webhook-unreachable", "stored-object-mismatch", "forbidden", "not-served"))
      throw error;
    // A desired object whose scope nobody can tell yet may be this very one.
    const mayBeSame = ({ unresolved, ref: other }: DesiredObject) =>
      unresolved && groupKindOf(other) === groupKindOf(ref) && other.name === ref.name;
    if (request.desired.items.some(mayBeSame)) return undefined;
    const note = `it is no longer wanted, but cannot be read now: ${error.summary}`;
    return {
      kind: "unreadable",
      entry,
      isForbidden: error.code === "forbidden",
      change: changeOf(entry, "unknown", note),
    };
  }
}

/** Keeps an object that is or owns data, unless there is consent for all that would go with it. */
async function decideDeletion(
  { connection, request, assess }: PlanContext,
  deletion: Extract<Removal, { kind: "delete" }>,
  staying: readonly ObjectRef[],
): Promise<Decision> {
  const { entry, live } = deletion;
  const kept = (reason: string) => ({ removal: keep(entry, live, reason) });
  const [protection] = protectionsOf(live, connection.owner, entry);
  const hasConsent = allows(request.consents, "deleteData", entry.operator);
  if (protection && !hasConsent) return kept(protection.reason);
  const user = isCrdOrNamespace(live) ? staying.find((ref) => isContainedIn(live, ref)) : undefined;
  if (user) return kept(`${describeObject(user)} still needs it`);

  const { losses, reason, description = entry.kept, blocker, notes } = await assess(live);
  if (blocker) return kept(blocker);
  if (description === undefined) return { removal: { ...deletion, change: withNotes(deletion.change, ...notes) } };
  const risk: Risk = {
    consent: "deleteData",
    operator: entry.operator,
    reason: `${describeObject(entry.ref)} is deleted: ${description}`,
    losses,
  };
  if (isGranted(request, risk))
    return { removal: { ...deletion, change: withNotes(deletion.change, description, ...notes) }, risk };
  return kept(hasConsent ? changedSinceConsent(description) : (reason ?? description));
}
