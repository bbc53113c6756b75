import { mapLimited } from "../../src/base/async/concurrency.js";
import { pause } from "../../src/base/async/deadline.js";
import { poll } from "../../src/base/async/retry.js";
import { isApiError } from "../../src/kube/api-error.js";
import type { Cluster } from "../../src/kube/cluster.js";
import type { ResourceType } from "../../src/kube/resources.js";
import { acceptFor, listObjects, listPages, NAMESPACES, pathOf, withType } from "../../src/kube/resources.js";
import { discoverStoredTypes } from "../../src/kube/stored-types.js";
import { groupKindOf, isCrd, type KubeObject } from "../../src/manifest/object.js";

/** Kinds that only the control plane writes. */
const SYSTEM_KINDS = /^(Event|Event\.events\.k8s\.io|IPAddress\.networking\.k8s\.io|Node)$/;

const SYSTEM_MANAGERS = /^(kube-apiserver|kube-controller-manager|clusterrole-aggregation-|api-priority-and-fairness-)/;

/** Whether the control plane made it, for itself or from another object that is compared. Claims count as data. */
export function isDerived({ kind, metadata }: KubeObject): boolean {
  const { name, managedFields = [], ownerReferences = [] } = metadata;
  if (kind === "PersistentVolumeClaim") return false;
  if (ownerReferences.some(({ controller }) => controller)) return true;
  if (managedFields.length === 0) return kind === "ServiceAccount" && name === "default";
  return managedFields.every(({ manager }) => SYSTEM_MANAGERS.test(manager));
}

/** The revision of the server's storage, which orders all writes to all kinds. */
export async function currentRevision(cluster: Cluster): Promise<number> {
  const { value } = await listPages(cluster, { type: NAMESPACES }, { pageSize: 1, metadataOnly: true }).next();
  return Number(value.resourceVersion);
}

/** Every object that was written after the revision `since`, once no deletion is under way. */
export async function readObjects(cluster: Cluster, since: number, signal: AbortSignal): Promise<KubeObject[]> {
  async function read(): Promise<KubeObject[] | undefined> {
    const types = (await discoverStoredTypes(cluster, signal)).types.filter(
      (type) => !SYSTEM_KINDS.test(groupKindOf(type)),
    );
    const lists = await mapLimited(types, 8, (type) =>
      listObjects(cluster, { type }, { signal }).catch((error) => {
        // Discovery lags behind the deletion of a CRD.
        if (isApiError(error, "not-served", "not-found")) return [];
        throw error;
      }),
    );
    const all = lists.flat();
    const uids = new Set(all.map(({ metadata }) => metadata.uid));
    const objects = all.filter((object) => Number(object.metadata.resourceVersion) > since && !isDerived(object));
    const isGoing = ({ metadata: { deletionTimestamp, finalizers = [], ownerReferences = [] } }: KubeObject) =>
      (deletionTimestamp && finalizers.every((name) => /(kubernetes|k8s)\.io|^foregroundDeletion$/.test(name))) ||
      ownerReferences.some(({ uid }) => !uids.has(uid));
    return objects.some(isGoing) ? undefined : objects;
  }
  return poll(read, { signal });
}

export interface WatchEvent {
  type: "ADDED" | "MODIFIED" | "DELETED";
  revision: number;
  object: KubeObject;
}

/** How often a kind is asked for until its CRD is served. */
const UNSERVED_MILLISECONDS = 50;

/** Watches these kinds in all namespaces. The function that it gives ends the watches, and gives every event in order. */
export async function watchKinds(cluster: Cluster, types: readonly ResourceType[], since: number) {
  const events: WatchEvent[] = [];
  let isStopped = false;
  async function follow(type: ResourceType): Promise<void> {
    const options = { metadataOnly: isCrd(type) };
    const seen = new Set<string>();
    function add(change: WatchEvent["type"], found: KubeObject): void {
      const revision = Number(found.metadata.resourceVersion);
      const isNew = !seen.has(found.metadata.uid);
      seen.add(found.metadata.uid);
      const what = change === "ADDED" && !isNew ? "MODIFIED" : change;
      if (revision > since) events.push({ type: what, revision, object: withType(found, type) });
    }
    let resourceVersion: string | undefined;
    // The last watch starts after the last write and is ended by the server, so no event is still on its way.
    for (let isLast = false; !isLast; ) {
      isLast = isStopped;
      try {
        for await (const page of resourceVersion ? [] : listPages(cluster, { type }, options)) {
          for (const object of page.items) add("ADDED", object);
          resourceVersion = page.resourceVersion;
        }
        const query = { watch: true, allowWatchBookmarks: true, resourceVersion, timeoutSeconds: 1 };
        for await (const line of cluster.stream({ path: pathOf({ type }), query, accept: acceptFor(options) })) {
          resourceVersion = line.type === "ERROR" ? undefined : line.object.metadata.resourceVersion;
          if (line.type !== "ERROR" && line.type !== "BOOKMARK") add(line.type, line.object);
        }
      } catch (error) {
        if (!isApiError(error, "not-served", "not-found", "expired")) throw error;
        resourceVersion = undefined;
        await pause(UNSERVED_MILLISECONDS);
      }
    }
  }
  const watches = Promise.all(types.map(follow));
  watches.catch(() => {});
  return async function stop(): Promise<WatchEvent[]> {
    isStopped = true;
    await watches;
    return events.sort((a, b) => a.revision - b.revision);
  };
}
