import { LadingError } from "../base/errors.js";
import { textAt } from "../base/json.js";
import type { Cluster } from "../kube/cluster.js";
import {
  type Address,
  applyObject,
  type Collection,
  createObject,
  deleteObject,
  getObject,
  listObjects,
  listPages,
  patchObject,
  pathOf,
  replaceObject,
} from "../kube/resources.js";
import { watchObjects } from "../kube/watch.js";
import type { KubeObject } from "../manifest/object.js";
import type { ApplyOptions, CallOptions, Descriptor, Resource, Scale } from "./types.js";
import { waitForDeletion, waitForObject } from "./wait.js";

type Named = { name?: string | undefined; namespace?: string | undefined };

export function createResource(
  cluster: Cluster,
  descriptor: Descriptor<unknown, unknown, boolean, string>,
  defaultManager: string,
): Resource<KubeObject, KubeObject, boolean, string> {
  if (textAt(descriptor, "plural") === undefined) {
    throw new LadingError("usage", "resource() takes a descriptor from generated code, such as Certificate");
  }
  const { apiVersion, kind, plural, namespaced } = descriptor;
  const type = { apiVersion, kind, plural, namespaced };

  function collection({ namespace }: Named = {}, fallback?: string): Collection {
    if (namespace && !namespaced)
      throw new LadingError("usage", `a ${kind} has no namespace, so cannot be in ${namespace}`);
    return { type, namespace: namespaced ? namespace || fallback : undefined };
  }
  function address(named: Named | undefined, subresource?: string): Address {
    if (!named?.name) throw new LadingError("usage", `the ${kind} needs a \`name\``);
    return { ...collection(named, cluster.namespace), name: named.name, subresource };
  }
  const read = <T>(at: Address, { signal }: CallOptions = {}) => cluster.request<T>({ path: pathOf(at), signal });
  const typed = (object: object) => ({ apiVersion, kind, ...object });
  // A field that the server does not know is an error, not a silent loss.
  const writeOptions = ({ fieldManager, force, dryRun, signal }: ApplyOptions = {}) => ({
    manager: fieldManager ?? defaultManager,
    strict: true,
    force,
    dryRun,
    signal,
  });

  return {
    get: async (reference, options) => read(address(reference), options),
    find: async (reference, options) => getObject(cluster, address(reference), options),
    list: async (options) => listObjects(cluster, collection(options), options),
    async *pages(options) {
      for await (const { items } of listPages(cluster, collection(options), options)) yield items;
    },
    create: async (object, options) =>
      createObject(cluster, collection(object.metadata, cluster.namespace), typed(object), {
        ...writeOptions(options),
        once: true,
      }),
    apply: async (object, options) =>
      applyObject(cluster, address(object.metadata), typed(object), writeOptions(options)),
    replace: async (object, options) =>
      replaceObject(cluster, address(object.metadata), typed(object), writeOptions(options)),
    patch: async (reference, patch, options) =>
      patchObject(cluster, address(reference), patch, { ...writeOptions(options), once: Array.isArray(patch) }),
    delete: async (reference, options) => deleteObject(cluster, address(reference), options),
    async *watch(options) {
      for await (const event of watchObjects(cluster, collection(options), options)) {
        if (event.type !== "SYNCED") yield event;
      }
    },
    waitFor: async (reference, until, options) => waitForObject(cluster, address(reference), until, options),
    waitForDeletion: async (reference, options) => waitForDeletion(cluster, address(reference), options),
    status: {
      get: async (reference, options) => read(address(reference, "status"), options),
      async apply(reference, status, options) {
        const body = typed({ metadata: { name: reference.name }, status });
        return applyObject(cluster, address(reference, "status"), body, writeOptions(options));
      },
      patch: async (reference, status, options) =>
        patchObject(cluster, address(reference, "status"), { status }, writeOptions(options)),
    },
    scale: {
      get: async (reference, options) => read(address(reference, "scale"), options),
      async set(reference, replicas, options) {
        const scale = patchObject(cluster, address(reference, "scale"), { spec: { replicas } }, writeOptions(options));
        return scale as Promise<unknown> as Promise<Scale>;
      },
    },
  };
}
