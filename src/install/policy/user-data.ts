import { cached } from "../../base/collections.js";
import { recordAt } from "../../base/json.js";
import { isApiError, tolerate } from "../../kube/api-error.js";
import {
  builtinType,
  CRDS,
  getObject,
  listObjects,
  NAMESPACES,
  type ResourceType,
  SECRETS,
} from "../../kube/resources.js";
import { BUILTIN_KINDS } from "../../manifest/kinds.js";
import { groupKindOf, isCrd, isNamespace, isSecret, type KubeObject } from "../../manifest/object.js";
import { fieldsOwnedBy } from "../apply/managed-fields.js";
import type { InventoryEntry } from "../inventory.js";
import type { Planner } from "../plan/planner.js";
import { addressOf, servedType } from "../resource-types.js";

const CLAIMS = builtinType("v1", "PersistentVolumeClaim");
const VOLUMES = builtinType("v1", "PersistentVolume");

export const isVolume = (ref: Pick<KubeObject, "apiVersion" | "kind">) =>
  /^PersistentVolume(Claim)?$/.test(groupKindOf(ref));

/** Why this object may be deleted only with consent, if that is so: it holds users' data, or is marked to be kept. */
export async function reasonToKeep(
  planner: Planner,
  live: KubeObject,
  entry: InventoryEntry | undefined,
): Promise<string | undefined> {
  if (isCrd(live)) return "a CRD takes its resources with it";
  if (isNamespace(live)) return "a Namespace takes its contents with it";
  if (isVolume(live)) return "it holds a volume";
  if (isSecret(live) && (entry?.volatile || wasFilledIn(planner, live))) return "its values were generated";
  const mark = keepMarkOf(live);
  return mark ? `it is marked with ${mark}` : dataOwnedBy(planner, live);
}

function wasFilledIn({ owner }: Planner, secret: KubeObject): boolean {
  const others = fieldsOwnedBy(secret, ({ manager }) => manager !== owner.manager);
  return Object.keys(recordAt(others, "f:data")).length > 0 && secret.type !== "kubernetes.io/service-account-token";
}

/** The annotation or label by which Helm, Flux or Argo CD would be told to leave this object. */
function keepMarkOf({ metadata: { annotations, labels } }: KubeObject): string | undefined {
  const marks = {
    "helm.sh/resource-policy": /^keep$/i,
    "kustomize.toolkit.fluxcd.io/prune": /^disabled$/i,
    "argocd.argoproj.io/sync-options": /\b(Prune|Delete)=(false|confirm)\b/,
  };
  return Object.entries(marks).find(([key, value]) =>
    value.test((annotations?.[key] ?? labels?.[key] ?? "").trim()),
  )?.[0];
}

/** The garbage collector deletes what an object owns, however many owners lie in between. */
async function dataOwnedBy(planner: Planner, live: KubeObject): Promise<string | undefined> {
  const { namespace, uid = "" } = live.metadata;
  const isCustom = !BUILTIN_KINDS.has(groupKindOf(live));
  // An operator's Deployment may own its serving certificate, which is meant to go with it.
  const types = [CLAIMS, ...(isCustom ? [SECRETS] : []), ...(namespace ? [] : [CRDS, NAMESPACES, VOLUMES])];
  for (const type of types) {
    try {
      const owners = await cached(planner.owners, `${type.kind} ${namespace}`, () =>
        ownersOf(planner, type, namespace),
      );
      if (owners.has(uid)) return `it owns ${type === CLAIMS ? "volume claims" : `${type.kind}s`}`;
    } catch (error) {
      if (!isApiError(error, "forbidden")) throw error;
      if (type === CLAIMS && (isCustom || live.kind === "StatefulSet"))
        return "it may own volume claims, which you may not list";
    }
  }
  return undefined;
}

/** The uids of all that own an object of this type, or own such an owner. */
async function ownersOf(planner: Planner, type: ResourceType, namespace: string | undefined): Promise<Set<string>> {
  const options = { signal: planner.signal, metadataOnly: true };
  const found = await listObjects(planner.cluster, { type, namespace }, options);
  const uids = new Set<string>();
  for (const { metadata } of found) {
    for (const reference of metadata.ownerReferences ?? []) {
      if (uids.has(reference.uid)) continue;
      uids.add(reference.uid);
      const served = await servedType(planner, reference);
      const address = served && addressOf(served, { namespace: metadata.namespace, name: reference.name });
      const owner =
        address &&
        (await getObject(planner.cluster, address, options).catch(
          tolerate("webhook-unreachable", "forbidden", "not-served"),
        ));
      if (owner) found.push(owner);
    }
  }
  return uids;
}
