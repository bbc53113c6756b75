// What other people do to the cluster meanwhile: users make data, and someone loses or restores Lading's records.
import { isApiError, tolerate } from "../../src/kube/api-error.js";
import {
  applyObject,
  builtinType,
  createObject,
  deleteObject,
  getObject,
  listObjects,
  patchObject,
  pathOf,
  replaceObject,
  SECRETS,
} from "../../src/kube/resources.js";
import { STACK_LABEL, stackAddress } from "../../src/stack/api/stack.js";
import { configMap } from "../support/stack.js";
import { secret, widget } from "./releases.js";

const PLURALS = { Widget: "widgets", Gadget: "gadgets" };

export function addressOf({ apiVersion, kind, metadata: { namespace, name } }) {
  const type = PLURALS[kind]
    ? { apiVersion, kind, plural: PLURALS[kind], namespaced: true }
    : builtinType(apiVersion, kind);
  return { type, namespace, name };
}

const KEEP = { annotations: { "helm.sh/resource-policy": "keep" } };
const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => ({
  ownerReferences: [{ apiVersion, kind, name, uid }],
});
const pick = (list, index) => list[index % list.length];

/** `shipped()` gives the live objects of the operators. `data` lists all that users have made into data, and when. */
export function usersOf(cluster, stack, shipped) {
  const data = [];
  let count = 0;
  // The object, its Namespace or its kind may be gone or going by now, and then the user's request fails.
  const attempt = (request) => request.catch((error) => (isApiError(error) ? undefined : Promise.reject(error)));
  const create = (object) => attempt(applyObject(cluster, addressOf(object), object, { manager: "user" }));
  const patch = (object, body) =>
    attempt(
      patchObject(
        cluster,
        addressOf(object),
        { ...body, metadata: { ...body.metadata, uid: object.metadata.uid } },
        { manager: "user" },
      ),
    );

  async function making(work, owners = []) {
    const from = performance.now();
    const object = await work();
    if (object && !object.metadata.deletionTimestamp) data.push({ object, owners, from, until: performance.now() });
  }

  const edited = new Set();
  /** The same edit a second time changes nothing, and so makes no new data. */
  async function edit(object, body) {
    const key = JSON.stringify([object?.metadata.uid, body]);
    if (object && edited.size < edited.add(key).size) await making(() => patch(object, body));
  }

  const templates = {
    Widget: (name) => widget(stack, name),
    Gadget: (name) => ({ ...widget(stack, name), apiVersion: `${stack}.example.com/v1`, kind: "Gadget" }),
    Secret: (name) => secret(stack, name, { password: "canary-users-token" }),
    ConfigMap: (name) => configMap(stack, name, {}, KEEP),
    PersistentVolumeClaim: (name) => ({
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: { namespace: stack, name },
      spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
    }),
  };

  return {
    data,
    async mark({ target }) {
      const object = pick(shipped(), target);
      await edit(object, { metadata: KEEP });
    },
    async fill({ target }) {
      const object = pick(
        shipped().filter(({ kind }) => kind === "Secret"),
        target,
      );
      await edit(object, { data: { filled: btoa("canary-filled-token") } });
    },
    async create({ kind, owner, indirectly }) {
      const root = owner === null ? undefined : pick(shipped(), owner);
      const name = `users-${++count}`;
      const between =
        root && indirectly ? await create(configMap(stack, `between-${count}`, {}, ownedBy(root))) : undefined;
      const object = templates[kind](name);
      const parent = between ?? root;
      await making(
        () => create({ ...object, metadata: { ...object.metadata, ...(parent && ownedBy(parent)) } }),
        [root, between].filter(Boolean),
      );
    },
    async own({ owner, target }) {
      const root = pick(shipped(), owner);
      const datum = pick(
        data.filter(({ object, owners }) => object.metadata.name.startsWith("users-") && owners.length === 0),
        target,
      );
      if (root && datum && (await patch(datum.object, { metadata: ownedBy(root) })))
        Object.assign(datum, { owners: [root], until: performance.now() });
    },
  };
}

/** `remember()` takes a backup of the Stack and its Secrets, from which `restore` picks one. */
export function administratorOf(cluster, stack) {
  const backups = [];
  const system = { type: SECRETS, namespace: "lading-system" };
  const secrets = () => listObjects(cluster, system, { labelSelector: `${STACK_LABEL}=${stack}` });
  const remove = ({ metadata: { name } }) => deleteObject(cluster, { ...system, name });
  const chosen = {
    inventory: ({ type }) => type === "lading.dev/inventory",
    history: ({ type }) => type === "lading.dev/history",
    content: ({ type }) => type === "lading.dev/content",
    secrets: () => true,
    everything: () => true,
  };
  // As a backup tool writes an object: without what the server set, and without a status.
  const restorable = ({ status: _, metadata: { name, namespace, labels, annotations }, ...rest }) => ({
    ...rest,
    metadata: { name, namespace, labels, annotations },
  });
  const put = (address, object) =>
    createObject(cluster, address, restorable(object), { manager: "restore" }).catch(tolerate("already-exists"));

  return {
    async remember() {
      const [object, saved] = await Promise.all([getObject(cluster, stackAddress(stack)), secrets()]);
      backups.push({ object, saved });
    },
    async lose({ what }) {
      if (what === "stack") await deleteObject(cluster, stackAddress(stack));
      else if (what === "lease")
        await deleteObject(cluster, { ...system, type: builtinType("coordination.k8s.io/v1", "Lease"), name: stack });
      else await Promise.all((await secrets()).filter(chosen[what]).map(remove));
    },
    async restore({ what, moment }) {
      const { object, saved } = pick(backups, moment);
      const withStack = what === "stack" || what === "everything";
      if (withStack) await deleteObject(cluster, stackAddress(stack));
      if (what === "inventory") {
        const old = saved.find(chosen.inventory);
        const address = { ...system, name: `${stack}.inventory` };
        if (old)
          await replaceObject(cluster, address, restorable(old), { manager: "restore" }).catch((error) =>
            isApiError(error, "not-found") ? put(address, old) : tolerate("conflict")(error),
          );
      } else if (what !== "stack") {
        await Promise.all((await secrets()).map(remove));
        await Promise.all(saved.map((one) => put(system, one)));
      }
      if (withStack && object) await put(stackAddress(stack), object);
    },
    async clear() {
      await deleteObject(cluster, stackAddress(stack));
      await cluster.request({
        method: "DELETE",
        path: pathOf(system),
        query: { labelSelector: `${STACK_LABEL}=${stack}` },
      });
    },
  };
}
