import { connectCluster } from "../kube/connect.js";
import { createResource } from "./resource.js";
import type { Client, ConnectOptions } from "./types.js";

export { LadingError } from "../base/errors.js";
export { ApiError, type ApiErrorCode, isApiError } from "../kube/api-error.js";
export type {
  Client,
  ConnectOptions,
  Descriptor,
  ListOptions,
  Patch,
  Reference,
  Resource,
  Scale,
  WatchEvent,
} from "./types.js";

/** Chooses a cluster as the CLI and kubectl do. Nothing is sent until the first call. */
export async function connect(options: ConnectOptions = {}): Promise<Client> {
  const { kubeconfig, context, fieldManager = "lading-client" } = options;
  const cluster = await connectCluster({ kubeconfig, context });
  return {
    namespace: cluster.namespace,
    // The cast is safe: the server validates objects against the schemas that the types were generated from.
    resource: (descriptor) => createResource(cluster, descriptor, fieldManager) as never,
    close: () => cluster.close(),
  };
}
