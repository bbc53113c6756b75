import { mapLimited } from "../base/async/concurrency.js";
import { cached, sortBy } from "../base/collections.js";
import { LadingError } from "../base/errors.js";
import type { KubeObject } from "../manifest/object.js";
import { groupKindOf, joinApiVersion } from "../manifest/object.js";
import { type ApiError, isApiError } from "./api-error.js";
import type { Cluster } from "./cluster.js";
import type { ResourceType } from "./resources.js";
import { listObjects } from "./resources.js";

const AGGREGATED = ["v2", "v2beta1"].map(
  (version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`,
);

interface GroupDiscovery {
  metadata?: { name?: string };
  /** The preferred one first. */
  versions?: {
    version: string;
    freshness?: string;
    resources?: { resource: string; responseKind?: { kind: string }; scope: string; verbs?: string[] }[];
  }[];
}

export interface StoredTypes {
  /** Each kind once, at its preferred version. */
  types: ResourceType[];
  /** The API versions whose servers do not answer, so that their kinds are not known. */
  unavailable: string[];
}

/** Every kind whose objects can be listed and deleted, which are those that the garbage collector handles. */
export async function discoverStoredTypes(cluster: Cluster, signal: AbortSignal): Promise<StoredTypes> {
  const accept = [...AGGREGATED, "application/json"].join(",");
  const replies = await Promise.all(
    ["/api", "/apis"].map((path) =>
      cluster.request<{ kind: string; items?: GroupDiscovery[] }>({ path, accept, signal }),
    ),
  );
  if (replies.some(({ kind }) => kind !== "APIGroupDiscoveryList")) {
    throw new LadingError("invalid-reply", `${cluster.name} does not serve aggregated discovery`, {
      hint: "Lading needs it to see what a deletion takes along. Kubernetes has it from 1.27 on.",
    });
  }
  const types = new Map<string, ResourceType>();
  const unavailable: string[] = [];
  for (const { metadata, versions = [] } of replies.flatMap(({ items }) => items ?? [])) {
    for (const { version, freshness, resources = [] } of versions) {
      const apiVersion = joinApiVersion({ group: metadata?.name ?? "", version });
      if (freshness === "Stale") unavailable.push(apiVersion);
      for (const { resource, responseKind, scope, verbs = [] } of freshness === "Stale" ? [] : resources) {
        const type = {
          apiVersion,
          kind: responseKind?.kind ?? "",
          plural: resource,
          namespaced: scope === "Namespaced",
        };
        if (verbs.includes("list") && verbs.includes("delete")) cached(types, groupKindOf(type), () => type);
      }
    }
  }
  return { types: [...types.values()], unavailable };
}

/** The metadata of many kinds' objects. */
export interface Listing {
  objects: KubeObject[];
  /** The kinds that could not be listed. */
  failed: { type: ResourceType; error: ApiError }[];
}

/** Lists are cheap for the server, so on a distant cluster many are in flight. */
const LIST_WIDTH = 24;

export async function listMetadata(
  cluster: Cluster,
  types: readonly ResourceType[],
  options: { namespace?: string | undefined; labelSelector?: string; signal: AbortSignal },
): Promise<Listing> {
  const failed: Listing["failed"] = [];
  const lists = await mapLimited(types, LIST_WIDTH, (type) =>
    listObjects(cluster, { type, namespace: options.namespace }, { ...options, metadataOnly: true }).catch((error) => {
      if (!isApiError(error)) throw error;
      // A kind whose CRD has just been deleted has no objects.
      if (error.code !== "not-served" && error.code !== "not-found") failed.push({ type, error });
      return [];
    }),
  );
  return { objects: lists.flat(), failed: sortBy(failed, ({ type }) => groupKindOf(type)) };
}
