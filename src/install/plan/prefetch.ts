import { groupBy, unique } from "../../base/collections.js";
import { listObjects } from "../../kube/resources.js";
import { BUILTIN_KINDS } from "../../manifest/kinds.js";
import { groupKindOf, idOf, isCrd, type KubeObject, refOf } from "../../manifest/object.js";
import type { InventoryEntry, ReadonlyInventory } from "../inventory.js";
import type { Connection } from "../model.js";
import { PART_OF } from "../ownership.js";
import { hasReadiness } from "../readiness/rules.js";

/**
 * Reads of the inventory's objects that are under way, by id. An object that they do not find needs a read of its own.
 */
export type Prefetch = ReadonlyMap<string, Promise<KubeObject | undefined>>;

type Reader = Pick<Connection, "cluster" | "owner" | "signal">;

/** A list also scans the objects of others, so for fewer objects than this, single reads are cheaper. */
const FEWEST_TO_LIST = 3;

/** Checking readiness needs the status, except for a CRD that an earlier run saw established: it stays established. */
export function needsOnlyMetadata({ ref, settled }: InventoryEntry): boolean {
  return isCrd(ref) ? settled === true : !hasReadiness(ref);
}

/**
 * Starts to read the inventory's objects in bulk, so that the server is at work while the content is still being
 * loaded.
 */
export function startPrefetch(connection: Connection, inventory: ReadonlyInventory): Prefetch {
  const written = [...inventory.entries.values()].filter((entry) => entry.seen && entry.applied);
  // The list of CRDs takes the server longest, so it is sent first.
  written.sort((a, b) => Number(isCrd(b.ref)) - Number(isCrd(a.ref)));
  const prefetch = startLists(connection, written, needsOnlyMetadata);
  startDiscovery(connection, written);
  return prefetch;
}

/** Starts discovery for all these objects' API versions at once, so that no object waits for its own in turn. */
export function startDiscovery({ discovery }: Connection, objects: readonly Pick<InventoryEntry, "ref">[]): void {
  for (const apiVersion of unique(objects.map(({ ref }) => ref.apiVersion)))
    discovery.types(apiVersion).catch(() => {});
}

/**
 * Starts to read whole objects in bulk, of the kinds and namespaces in which most of the inventory is among `wanted`.
 */
export function startReadingWhole(
  connection: Reader,
  inventory: ReadonlyInventory,
  wanted: readonly InventoryEntry[],
): Prefetch {
  const all = groupBy(inventory.entries.values(), collectionOf);
  const most = [...groupBy(wanted, collectionOf)].flatMap(([collection, entries]) =>
    2 * entries.length > (all.get(collection)?.length ?? 0) ? entries : [],
  );
  return startLists(connection, most, () => false);
}

const collectionOf = ({ ref }: InventoryEntry) => `${ref.apiVersion} ${ref.kind} ${ref.namespace}`;

function startLists(
  { cluster, owner, signal }: Reader,
  wanted: readonly InventoryEntry[],
  isMetadataOnly: (entry: InventoryEntry) => boolean,
): Prefetch {
  const groups = groupBy(wanted, (entry) => `${collectionOf(entry)} ${isMetadataOnly(entry)}`);
  const prefetch = new Map<string, Promise<KubeObject | undefined>>();
  for (const entries of groups.values()) {
    const [first] = entries;
    const info = first && BUILTIN_KINDS.get(groupKindOf(first.ref));
    if (!info || entries.length < FEWEST_TO_LIST) continue;
    const { apiVersion, kind, namespace } = first.ref;
    const options = { labelSelector: `${PART_OF}=${owner.applySet}`, metadataOnly: isMetadataOnly(first), signal };
    const listed = listObjects(cluster, { type: { apiVersion, kind, ...info }, namespace }, options).then(
      (objects) => new Map(objects.map((object) => [idOf(refOf(object)), object])),
      () => undefined,
    );
    for (const id of entries.map(({ ref }) => idOf(ref)))
      prefetch.set(
        id,
        listed.then((objects) => objects?.get(id)),
      );
  }
  return prefetch;
}
