import { expect, vi } from "vitest";
import { Discovery } from "../../src/kube/discovery.js";
import { createObject, deleteObject, listObjects, patchObject, SECRETS } from "../../src/kube/resources.js";
import { api } from "./stack.js";

/** Reads until the result equals `expected`. Unlike `expect.poll`, it works in tests that run side by side. */
export const becomes = (read, expected) =>
  vi.waitFor(async () => expect(await read()).toEqual(expected), { timeout: 60_000, interval: 25 });

export const stackObject = (name, spec?) => ({
  apiVersion: "lading.dev/v1alpha1",
  kind: "Stack",
  metadata: { name },
  spec,
});

/** The Secret `<stack>.<record>`. */
export const recordSecret = (stack, record) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { namespace: "lading-system", name: `${stack}.${record}` },
});

/** Deletes, backs up and restores objects, Lading's records among them, as an administrator or a backup tool would. */
export function backupTool(cluster) {
  const other = api(cluster);
  async function addressOf(object) {
    const { namespace, name } = object.metadata;
    return { type: await new Discovery(cluster).anyVersion(object), namespace, name };
  }
  const secretsOf = (stack, selector = "") =>
    listObjects(
      cluster,
      { type: SECRETS, namespace: "lading-system" },
      { labelSelector: `lading.dev/stack=${stack}${selector}` },
    );

  async function remove(...objects) {
    for (const object of objects.flat()) {
      const uid = (await other.get(object))?.metadata.uid;
      await deleteObject(cluster, await addressOf(object));
      if (uid) await becomes(async () => (await other.get(object))?.metadata.uid === uid, false);
    }
  }

  /** Creates each object with a new uid. `status` and `managedFields` come back only if asked for. */
  async function restore(objects, { status = false, managedFields = false, manager = "velero" } = {}) {
    for (const { metadata, status: savedStatus, ...rest } of [objects].flat()) {
      const { name, namespace, labels, annotations } = metadata;
      const object = { ...rest, metadata: { name, namespace, labels, annotations } };
      const address = await addressOf(object);
      await createObject(cluster, address, object, { manager });
      if (status && savedStatus && rest.kind === "Stack")
        await patchObject(cluster, { ...address, subresource: "status" }, { status: savedStatus }, { manager });
      if (managedFields)
        await patchObject(cluster, address, { metadata: { managedFields: metadata.managedFields } }, { manager });
    }
  }

  return {
    remove,
    restore,
    /** All of a Stack's Secrets in `lading-system`. */
    secretsOf,
    contentOf: (stack) => secretsOf(stack, ",lading.dev/content"),
    read: (...objects) => Promise.all(objects.flat().map(other.get)),
  };
}
