import { backoff, pause } from "../base/deadline.js";
import { codeOf } from "../base/errors.js";
import { numberAt } from "../base/json.js";
import type { KubeObject } from "../manifest/object.js";
import { ApiError, isApiError } from "./api-error.js";
import type { Cluster } from "./cluster.js";
import { acceptFor, type Collection, type ListRequestOptions, listPages, pathOf, withType } from "./resources.js";

export type WatchNotification =
  | { type: "ADDED" | "MODIFIED" | "DELETED"; object: KubeObject }
  /** All that exists has been given. It comes again after each new listing. */
  | { type: "SYNCED" };

/** The server ends a watch after this long, as it does for client-go, and it is then resumed. */
const WATCH_SECONDS = 300;

const keyOf = ({ metadata }: KubeObject) => `${metadata.namespace}/${metadata.name}`;

/**
 * Every object that exists, and then every change, until the signal aborts or the caller stops. It resumes after a
 * disconnect. When the server has forgotten where it was (410), it lists again and gives the differences.
 */
export async function* watchObjects(
  cluster: Cluster,
  collection: Collection,
  options: ListRequestOptions = {},
): AsyncGenerator<WatchNotification> {
  const { labelSelector, fieldSelector, signal } = options;
  const known = new Map<string, KubeObject>();
  let resourceVersion: string | undefined;

  async function* list(): AsyncGenerator<WatchNotification> {
    const unseen = new Map(known);
    let listedAt: string | undefined;
    for await (const page of listPages(cluster, collection, options)) {
      listedAt = page.resourceVersion;
      for (const object of page.items) {
        const old = known.get(keyOf(object));
        const isSame = old?.metadata.uid === object.metadata.uid;
        unseen.delete(keyOf(object));
        known.set(keyOf(object), object);
        if (old && !isSame) yield { type: "DELETED", object: old };
        if (!isSame) yield { type: "ADDED", object };
        else if (old?.metadata.resourceVersion !== object.metadata.resourceVersion) yield { type: "MODIFIED", object };
      }
    }
    for (const [key, object] of unseen) {
      known.delete(key);
      yield { type: "DELETED", object };
    }
    resourceVersion = listedAt;
    yield { type: "SYNCED" };
  }

  let hasListed = false;
  for (let failures = 0; ; failures++) {
    try {
      if (resourceVersion === undefined) yield* list();
      hasListed = true;
      const query = { labelSelector, fieldSelector, resourceVersion, timeoutSeconds: WATCH_SECONDS };
      const lines = cluster.stream({
        path: pathOf({ type: collection.type, namespace: collection.namespace }),
        query: { ...query, watch: true, allowWatchBookmarks: true },
        accept: acceptFor(options),
        signal,
      });
      for await (const line of lines) {
        const event = line as { type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK" | "ERROR"; object: KubeObject };
        if (event.type === "ERROR") throw new ApiError(numberAt(event.object, "code") ?? 500, event.object);
        failures = 0;
        resourceVersion = event.object.metadata.resourceVersion;
        if (event.type === "BOOKMARK") continue;
        const object = withType(event.object, collection.type);
        if (event.type === "DELETED") known.delete(keyOf(object));
        else known.set(keyOf(object), object);
        yield { type: event.type, object };
      }
    } catch (error) {
      signal?.throwIfAborted();
      const isOutage =
        isApiError(error, "throttled", "unavailable", "webhook-unreachable") || codeOf(error) === "unreachable";
      if (!isApiError(error, "expired") && !(isOutage && hasListed)) throw error;
      if (isApiError(error)) resourceVersion = undefined;
    }
    await pause(backoff(failures, 20), signal);
  }
}

/** The field selector for one object. */
export const selectName = (name: string) => `metadata.name=${name.replace(/[\\,=]/g, "\\$&")}`;
