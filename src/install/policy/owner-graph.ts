import { cached } from "../../base/collections.js";
import { mapLimited } from "../../base/concurrency.js";
import { isApiError } from "../../kube/api-error.js";
import type { Address } from "../../kube/resources.js";
import { getObject } from "../../kube/resources.js";
import type { Listing } from "../../kube/stored-types.js";
import { discoverStoredTypes, listMetadata } from "../../kube/stored-types.js";
import type { KubeObject } from "../../manifest/object.js";
import { groupKindOf, idOf, refOf } from "../../manifest/object.js";
import type { Connection } from "../model.js";
import { isDerived } from "./user-data.js";

/** Who owns whom in one namespace or in the whole cluster, as the garbage collector sees it. */
export interface OwnerGraph {
  /** The metadata of the objects that name an owner, by that owner's uid. */
  dependents: ReadonlyMap<string, readonly KubeObject[]>;
  /** The ids of the objects that have no owner and are not being deleted, by uid. */
  roots: ReadonlyMap<string, string>;
  /** The kinds that could not be listed. */
  failed: Listing["failed"];
}

const uidOf = ({ metadata }: KubeObject) => metadata.uid ?? "";

/** Lists every kind that can hold data. Without `namespace`, in the whole cluster. */
export async function readOwnerGraph(connection: Connection, namespace: string | undefined): Promise<OwnerGraph> {
  const { cluster, signal } = connection;
  const all = (await discoverStoredTypes(cluster, signal)).types.filter((type) => type.namespaced || !namespace);
  const { objects, failed } = await listMetadata(
    cluster,
    all.filter((type) => !isDerived(type)),
    { namespace, signal },
  );
  const derivedTypes = new Map(all.filter(isDerived).map((type) => [groupKindOf(type), type]));
  const dependents = new Map<string, KubeObject[]>();
  const roots = new Map<string, string>();
  // Pods and their like are too many to list. Those that own something are read one by one, and then their owners.
  for (let round = objects; round.length > 0; ) {
    const unlisted: Address[] = [];
    for (const object of round) {
      const { ownerReferences = [], namespace, deletionTimestamp } = object.metadata;
      if (ownerReferences.length === 0 && !deletionTimestamp) roots.set(uidOf(object), idOf(refOf(object)));
      for (const owner of ownerReferences) {
        const type = dependents.has(owner.uid) ? undefined : derivedTypes.get(groupKindOf(owner));
        if (type) unlisted.push({ type, namespace, name: owner.name });
        cached(dependents, owner.uid, () => []).push(object);
      }
    }
    const read = await mapLimited(unlisted, 8, (address) =>
      getObject(cluster, address, { signal, metadataOnly: true }).catch((error) => {
        if (!isApiError(error)) throw error;
        failed.push({ type: address.type, error });
      }),
    );
    round = read.filter((owner) => owner !== undefined);
  }
  return { dependents, roots, failed };
}

/**
 * What the garbage collector deletes after `deleted`, however many owners lie in between. An object with a second owner
 * is left out only if that owner is sure to stay: it has no owner itself, and `stays` says so of its id.
 */
export function collectedWith(
  graph: OwnerGraph,
  deleted: readonly KubeObject[],
  stays: (id: string) => boolean,
): KubeObject[] {
  const going = new Map(deleted.map((object) => [uidOf(object), object]));
  const isSurvivor = ({ uid }: { uid: string }) => {
    const id = going.has(uid) ? undefined : graph.roots.get(uid);
    return id !== undefined && stays(id);
  };
  const first = going.size;
  for (const uid of going.keys()) {
    for (const dependent of graph.dependents.get(uid) ?? []) {
      if (!dependent.metadata.ownerReferences?.some(isSurvivor)) cached(going, uidOf(dependent), () => dependent);
    }
  }
  return [...going.values()].slice(first);
}

/** Shares owner graphs among deletions that are looked at together. */
export class OwnerGraphCache {
  readonly #connection: Connection;
  /** By namespace. That of the whole cluster is under `undefined`, and serves every namespace. */
  readonly #graphs = new Map<string | undefined, { startedAt: number; graph: Promise<OwnerGraph> }>();

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** A graph whose reading began at `notBefore` or later, by `performance.now()`. */
  async get(namespace: string | undefined, notBefore: number): Promise<OwnerGraph> {
    const fresh = (key: string | undefined) => {
      const known = this.#graphs.get(key);
      return known && known.startedAt >= notBefore ? known.graph : undefined;
    };
    const whole = namespace === undefined ? undefined : await fresh(undefined);
    // Someone who may not list a kind in the whole cluster may still list it in this namespace.
    if (whole && !whole.failed.some(({ error }) => error.code === "forbidden")) return whole;
    const known = fresh(namespace);
    if (known) return known;
    const started = { startedAt: performance.now(), graph: readOwnerGraph(this.#connection, namespace) };
    this.#graphs.set(namespace, started);
    return started.graph;
  }
}
