import { groupBy } from "../../../base/collections.js";
import { mapLimited } from "../../../base/concurrency.js";
import { describeObject } from "../../../base/errors.js";
import { listSome, plural } from "../../../base/text.js";
import { isApiError } from "../../../kube/api-error.js";
import { getObject } from "../../../kube/resources.js";
import { definedKind } from "../../../manifest/kinds.js";
import { groupKindOf, idOf, isCrd, isNamespace, type KubeObject, refOf } from "../../../manifest/object.js";
import { hasMarks } from "../../apply/managed-fields.js";
import { crdAddress, isUnmanaged } from "../../crds.js";
import type { InventoryEntry } from "../../inventory.js";
import { addNote, isSelected, type Removal } from "../../model.js";
import { ownershipOf } from "../../ownership.js";
import { allows } from "../../policy/consents.js";
import { type Contents, contentsOf } from "../../policy/contents.js";
import { reasonToKeep } from "../../policy/user-data.js";
import { addressOf } from "../../resource-types.js";
import type { Planner } from "../planner.js";
import { warnOfStrandedCallers } from "./stranded-callers.js";

/** Decides what happens to everything in the inventory that is no longer wanted. */
export async function planRemovals(
  planner: Planner,
  width: number,
): Promise<{ removals: Removal[]; forgotten: string[] }> {
  const wanted = new Set(planner.target.items.map(({ id }) => id));
  const stale = [...planner.inventory.entries].filter(
    ([id, entry]) => !wanted.has(id) && isSelected(planner, entry.operator),
  );
  const planned = await mapLimited(stale, width, ([, entry]) => planRemoval(planner, entry, wanted));
  const removals = planned.filter((removal) => removal !== undefined);
  await mapLimited(removals, width, (removal) => weighContents(planner, removal, removals));
  await checkKindsInUse(planner, removals);
  await warnOfStrandedCallers(planner, removals);
  return { removals, forgotten: stale.flatMap(([id], index) => (planned[index] ? [] : id)) };
}

async function planRemoval(
  planner: Planner,
  entry: InventoryEntry,
  wanted: ReadonlySet<string>,
): Promise<Removal | undefined> {
  const { operator, ref } = entry;
  const decide = (
    how: Removal["how"],
    note: string | undefined,
    found: Pick<Removal, "type" | "live"> = {},
  ): Removal => ({
    entry,
    how,
    ...found,
    change: { operator, action: how === "delete" ? "delete" : "keep", ...ref, ...(note && { notes: [note] }) },
  });
  // An object whose scope nobody can tell yet may be this very one.
  const mayBeIt = ({ unresolved, ref: other }: Planner["target"]["items"][number]) =>
    unresolved && groupKindOf(other) === groupKindOf(ref) && other.name === ref.name;
  const isOrphaned = allows(planner.consents, "orphan", operator);
  const mayDeleteData = allows(planner.consents, "deleteData", operator);
  const isAsBefore = entry.kept !== undefined && !isOrphaned && !mayDeleteData && !isUnmanaged(planner.target, ref);
  let found: Pick<Removal, "type" | "live">;
  try {
    const type = await planner.discovery.anyVersion(ref);
    if (!type || wanted.has(idOf(type.namespaced ? ref : { ...ref, namespace: undefined }))) return undefined;
    found = {
      type,
      live: await getObject(planner.cluster, addressOf(type, ref), {
        signal: planner.signal,
        metadataOnly: isAsBefore,
      }),
    };
  } catch (error) {
    if (!isApiError(error, "unavailable", "webhook-unreachable", "stored-object-mismatch", "forbidden", "not-served"))
      throw error;
    if (planner.target.items.some(mayBeIt)) return undefined;
    const removal = decide("keep", `it is no longer wanted, but cannot be read now: ${error.summary}`);
    removal.change.action = "unknown";
    return removal;
  }
  const { live } = found;
  if (!live || !hasMarks(live, planner.owner) || ownershipOf(live, planner.owner, entry).by !== "us") return undefined;
  if (isUnmanaged(planner.target, ref)) return decide("release", "it is unmanaged: this Stack's marks come off", found);
  if (isOrphaned) return decide("release", "it is orphaned: this Stack's marks come off", found);
  if (isAsBefore) return decide("keep", entry.kept, found);

  const reason = await reasonToKeep(planner, live, entry);
  if (!reason) return decide("delete", undefined, found);
  return decide(mayDeleteData ? "delete" : "keep", reason, found);
}

const nameOf = ({ metadata: { namespace, name } }: KubeObject) => (namespace ? `${namespace}/${name}` : `${name}`);

function countOf({ objects, uncounted }: Contents, noun: string, name: (object: KubeObject) => string): string {
  const some = objects.length > 0 ? `: ${listSome(objects.map(name), 3)}` : "";
  const more = uncounted.length > 0 ? `, and any number of ${listSome(uncounted)}, which could not be listed` : "";
  return `${plural(objects.length, "resource")}${noun}${some}${more}`;
}

/** A CRD or a Namespace stays while a Stack needs it, and otherwise goes only with a count of what it takes along. */
async function weighContents(planner: Planner, removal: Removal, all: readonly Removal[]): Promise<void> {
  const { entry, live, change } = removal;
  if (removal.how !== "delete" || !live) return;
  if (isCrd(live) || isNamespace(live)) {
    const keep = (note: string) =>
      void Object.assign(removal, { how: "keep", change: { ...change, action: "keep", notes: [note] } });
    const isInside = (ref: InventoryEntry["ref"]) =>
      isCrd(live) ? groupKindOf(ref) === definedKind(live) : ref.namespace === entry.ref.name;
    const staying = [...planner.target.items, ...all.filter(({ how }) => how !== "delete").map((other) => other.entry)];
    const user = staying.find(({ ref }) => isInside(ref));
    if (user) return keep(`${describeObject(user.ref)} still needs it`);

    const { objects, uncounted } = await contentsOf(planner, live);
    const [rival] = objects
      .map((object) => ownershipOf(object, planner.owner, undefined))
      .filter((owner) => owner.by === "stack");
    if (rival) return keep(`the Stack ${rival.name} still needs it`);
    const users = objects.filter((object) => !planner.inventory.entries.has(idOf(refOf(object))));
    const name = isCrd(live) ? nameOf : ({ kind, metadata }: KubeObject) => `${kind} ${metadata.name}`;
    change.notes = [countOf({ objects: users, uncounted }, " of users would go with it", name)];
  }
  const [loss] = change.notes ?? [];
  if (loss) planner.require("deleteData", entry.operator, `${describeObject(entry.ref)} is deleted: ${loss}`);
}

/** Without its operator, a resource is no longer looked after, and its finalizers stay for good. */
async function checkKindsInUse(planner: Planner, removals: readonly Removal[]): Promise<void> {
  const going = new Set(removals.filter(({ how }) => how === "delete").map(({ entry }) => idOf(entry.ref)));
  for (const [operator, own] of groupBy(removals, ({ entry }) => entry.operator)) {
    const isRemoved =
      !planner.target.operators.some(({ name }) => name === operator) && own.some(({ how }) => how === "delete");
    const refuse = (cause: string) =>
      isRemoved && planner.require("allowBreaking", operator, `${operator} is removed while ${cause}`);
    for (const { entry, how, change, live } of own) {
      if (!live) refuse(`${describeObject(entry.ref)} cannot be read, and so stays`);
      if (
        !isCrd(entry.ref) ||
        how === "delete" ||
        allows(planner.consents, "orphan", operator) ||
        (entry.kept && !isRemoved)
      )
        continue;
      const crd = live && (await getObject(planner.cluster, crdAddress(entry.ref.name), planner));
      if (!crd) continue;
      const { objects, uncounted } = await contentsOf(planner, crd);
      const left = objects.filter((object) => !going.has(idOf(refOf(object))));
      if (left.length + uncounted.length === 0) continue;
      const use = countOf({ objects: left, uncounted }, "", nameOf);
      addNote(change, `it has ${use}`);
      refuse(`${entry.ref.name} has ${use}`);
    }
  }
}
