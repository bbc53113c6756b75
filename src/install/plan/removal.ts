import { groupBy } from "../../base/collections.js";
import { mapLimited } from "../../base/concurrency.js";
import { describeObject } from "../../base/errors.js";
import { listSome, plural } from "../../base/text.js";
import { isApiError, tolerate } from "../../kube/api-error.js";
import { builtinType, getObject, listObjects } from "../../kube/resources.js";
import { definedKind } from "../../manifest/kinds.js";
import { groupKindOf, idOf, isCrd, isNamespace, type KubeObject } from "../../manifest/object.js";
import { allows } from "../consents.js";
import { crdAddress, isUnmanaged } from "../crds.js";
import type { Entry } from "../inventory.js";
import { addNote, isSelected, type Removal } from "../model.js";
import { servicesCalledBy } from "../order/webhooks.js";
import { ownershipOf } from "../ownership.js";
import { contentsOf, dataHeldBy, keepMarkOf, resourcesOf } from "./data.js";
import type { Planner } from "./planner.js";
import { addressOf } from "./resolve.js";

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

async function planRemoval(planner: Planner, entry: Entry, wanted: ReadonlySet<string>): Promise<Removal | undefined> {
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
  if (!live || ownershipOf(live, planner.owner, entry).by !== "us") return undefined;
  if (isUnmanaged(planner.target, ref)) return decide("release", "it is unmanaged: this Stack's marks come off", found);
  if (isOrphaned) return decide("release", "it is orphaned: this Stack's marks come off", found);
  if (isAsBefore) return decide("keep", entry.kept, found);

  const mark = keepMarkOf(live);
  const reason = (await dataHeldBy(planner, live, entry)) ?? (mark && `it is marked with ${mark}`);
  if (!reason) return decide("delete", undefined, found);
  return decide(mayDeleteData ? "delete" : "keep", reason, found);
}

const nameIn = (id: string) => id.replace(/^[^/]*\/\/?/, "");

/** A CRD or a Namespace stays while the Stack needs it, and otherwise goes only with a count of what it takes along. */
async function weighContents(planner: Planner, removal: Removal, all: readonly Removal[]): Promise<void> {
  const { entry, live, change } = removal;
  if (removal.how !== "delete" || !live) return;
  const isInside = (ref: Entry["ref"]) =>
    isCrd(live) ? groupKindOf(ref) === definedKind(live) : ref.namespace === entry.ref.name;
  const isContainer = isCrd(live) || isNamespace(live);
  const staying = [...planner.target.items, ...all.filter(({ how }) => how !== "delete").map((other) => other.entry)];
  const user = isContainer ? staying.find(({ ref }) => isInside(ref)) : undefined;
  if (user) {
    Object.assign(removal, {
      how: "keep",
      change: { ...change, action: "keep", notes: [`${describeObject(user.ref)} still needs it`] },
    });
    return;
  }
  let loss = change.notes?.[0];
  if (isContainer) {
    const ids = isCrd(live) ? await resourcesOf(planner, live) : await contentsOf(planner, entry.ref.name);
    const users = ids?.filter((id) => !planner.inventory.entries.has(id));
    const some = users?.length
      ? `: ${listSome(
          users.map((id) => (isCrd(live) ? nameIn(id) : id.replace(/[./].*\//, " "))),
          3,
        )}`
      : "";
    loss = users
      ? `${plural(users.length, "resource")} of users would go with it${some}`
      : "its resources, which cannot be counted, would go with it";
    change.notes = [loss];
  }
  if (loss) planner.require("deleteData", entry.operator, `${describeObject(entry.ref)} is deleted: ${loss}`);
}

/** Without its operator, a resource is no longer looked after. */
async function checkKindsInUse(planner: Planner, removals: readonly Removal[]): Promise<void> {
  const going = new Set(removals.filter(({ how }) => how === "delete").map(({ entry }) => idOf(entry.ref)));
  for (const [operator, own] of groupBy(removals, ({ entry }) => entry.operator)) {
    const isRemoved =
      !planner.target.operators.some(({ name }) => name === operator) && own.some(({ how }) => how === "delete");
    for (const { entry, how, change } of own) {
      if (
        !isCrd(entry.ref) ||
        how === "delete" ||
        allows(planner.consents, "orphan", operator) ||
        (entry.kept && !isRemoved)
      )
        continue;
      const crd = await getObject(planner.cluster, crdAddress(entry.ref.name), planner);
      const left = crd && (await resourcesOf(planner, crd))?.filter((id) => !going.has(id));
      if (left?.length === 0) continue;
      const use = left
        ? `${plural(left.length, "resource")}: ${listSome(left.map(nameIn), 3)}`
        : "resources that cannot be counted";
      addNote(change, `it has ${use}`);
      if (isRemoved)
        planner.require("allowBreaking", operator, `${operator} is removed while ${entry.ref.name} has ${use}`);
    }
  }
}

/** Operators also make webhooks at run time, and a CRD that stays may need its conversion webhook. */
async function warnOfStrandedCallers(planner: Planner, removals: readonly Removal[]): Promise<void> {
  const going = new Set(removals.filter(({ how }) => how === "delete").map(({ entry }) => idOf(entry.ref)));
  if (![...going].some((id) => id.startsWith("Service/"))) return;
  const types = [
    builtinType("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"),
    builtinType("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"),
    builtinType("apiregistration.k8s.io/v1", "APIService"),
  ];
  const listed = await Promise.all(
    types.map((type) => listObjects(planner.cluster, { type }, planner).catch(tolerate("forbidden"))),
  );
  const wanted = new Set(planner.target.items.map(({ id }) => id));
  const callers: KubeObject[] = [
    ...listed.flatMap((list) => list ?? []),
    ...removals.flatMap(({ live }) => (live && isCrd(live) ? live : [])),
  ];
  for (const caller of callers) {
    const ref = { apiVersion: caller.apiVersion, kind: caller.kind, name: caller.metadata.name ?? "" };
    const service = servicesCalledBy(caller).find((id) => going.has(id));
    if (!service || going.has(idOf(ref)) || wanted.has(idOf(ref))) continue;
    const effect = isCrd(caller)
      ? "Reads that need its conversion webhook will fail."
      : "Delete it, or the requests that it covers will fail.";
    planner.warn(`${describeObject(ref)} stays, and calls the Service ${nameIn(service)}, which is deleted. ${effect}`);
  }
}
