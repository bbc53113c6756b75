import { cached } from "../../base/collections.js";
import { mapLimited } from "../../base/concurrency.js";
import { listAt, recordAt, textAt } from "../../base/json.js";
import { isApiError, tolerate } from "../../kube/api-error.js";
import { builtinType, type Collection, getObject, listObjects } from "../../kube/resources.js";
import { BUILTIN_KINDS } from "../../manifest/kinds.js";
import { groupKindOf, idOf, isCrd, isNamespace, isSecret, type KubeObject, refOf } from "../../manifest/object.js";
import { typeDefinedBy, versionNames } from "../crds.js";
import type { Entry } from "../inventory.js";
import { fieldsOwnedBy } from "../managed-fields.js";
import { isWorkload } from "../workloads.js";
import type { Planner } from "./planner.js";
import { addressOf, servedType } from "./resolve.js";

const CLAIMS = builtinType("v1", "PersistentVolumeClaim");

/** Why deleting this object could lose users' data, if it could. */
export async function dataHeldBy(
  planner: Planner,
  live: KubeObject,
  entry: Entry | undefined,
): Promise<string | undefined> {
  if (isCrd(live)) return "a CRD takes its resources with it";
  if (isNamespace(live)) return "a Namespace takes its contents with it";
  if (/^PersistentVolume(Claim)?$/.test(groupKindOf(live))) return "it holds a volume";
  if (isSecret(live)) {
    const filledIn = recordAt(
      fieldsOwnedBy(live, ({ manager }) => manager !== planner.owner.manager),
      "f:data",
    );
    const isToken = live.type === "kubernetes.io/service-account-token";
    return entry?.volatile || (Object.keys(filledIn).length > 0 && !isToken) ? "its values were generated" : undefined;
  }
  if (BUILTIN_KINDS.has(groupKindOf(live)) && !isWorkload(live)) return undefined;
  const { namespace } = live.metadata;
  try {
    const owners = await cached(planner.claimOwners, namespace ?? "", () => claimsAndOwners(planner, namespace));
    const owns = owners.some(({ metadata }) => metadata.ownerReferences?.some(({ uid }) => uid === live.metadata.uid));
    return owns ? "it owns volume claims" : undefined;
  } catch (error) {
    if (!isApiError(error, "forbidden")) throw error;
    return "it may own volume claims, which you may not list";
  }
}

/** The volume claims in a namespace, or in all, with their owners and their owners' owners. */
async function claimsAndOwners(planner: Planner, namespace: string | undefined): Promise<KubeObject[]> {
  const options = { signal: planner.signal, metadataOnly: true };
  const found = await listObjects(planner.cluster, { type: CLAIMS, namespace }, options);
  const seen = new Set<string>();
  for (const { metadata } of found) {
    for (const reference of metadata.ownerReferences ?? []) {
      if (seen.has(reference.uid)) continue;
      seen.add(reference.uid);
      const type = await servedType(planner, reference);
      const address = type && addressOf(type, { namespace: metadata.namespace, name: reference.name });
      const owner =
        address && (await getObject(planner.cluster, address, options).catch(tolerate("webhook-unreachable")));
      if (owner) found.push(owner);
    }
  }
  return found;
}

async function idsIn(
  planner: Planner,
  collection: Collection,
  counts: (object: KubeObject) => boolean,
): Promise<string[]> {
  const objects = await listObjects(planner.cluster, collection, { signal: planner.signal, metadataOnly: true });
  return objects.filter(counts).map((object) => idOf(refOf(object)));
}

/** The identities of a CRD's resources, or `undefined` if they cannot be read. */
export async function resourcesOf(planner: Planner, crd: KubeObject): Promise<string[] | undefined> {
  if (versionNames(crd, "served").length === 0) return undefined;
  return idsIn(planner, { type: typeDefinedBy(crd) }, () => true).catch(tolerate());
}

/** What the control plane itself keeps in a namespace. */
const INCIDENTAL =
  /^(Event|Endpoints|Lease|PodMetrics)[./]|^ServiceAccount\/.*\/default$|^ConfigMap\/.*\/kube-root-ca\.crt$/;

/** The identities of what was put in a namespace on purpose: not what controllers derived from something else. */
export async function contentsOf(planner: Planner, namespace: string): Promise<string[]> {
  const groups = await planner.cluster.request({ path: "/apis", signal: planner.signal });
  const versions = listAt(groups, "groups").flatMap((group) =>
    listAt(group, "versions").flatMap((v) => textAt(v, "groupVersion") ?? []),
  );
  const served = await mapLimited(["v1", ...versions], 8, (version) =>
    planner.discovery.types(version).catch(tolerate()),
  );
  const types = new Map(
    served
      .flatMap((list) => list ?? [])
      .toReversed()
      .map((type) => [groupKindOf(type), type]),
  );
  const isDeliberate = (object: KubeObject) => !object.metadata.ownerReferences?.length || object.kind === CLAIMS.kind;
  const ids = await mapLimited(
    [...types.values()].filter((type) => type.namespaced),
    8,
    (type) => idsIn(planner, { type, namespace }, isDeliberate).catch(tolerate()),
  );
  return ids.flatMap((list) => list ?? []).filter((id) => !INCIDENTAL.test(id));
}

/** The annotation or label by which Helm, Flux or Argo CD would be told to leave this object. */
export function keepMarkOf({ metadata: { annotations, labels } }: KubeObject): string | undefined {
  const marks = {
    "helm.sh/resource-policy": /^keep$/i,
    "kustomize.toolkit.fluxcd.io/prune": /^disabled$/i,
    "argocd.argoproj.io/sync-options": /\b(Prune|Delete)=(false|confirm)\b/,
  };
  return Object.entries(marks).find(([key, value]) =>
    value.test((annotations?.[key] ?? labels?.[key] ?? "").trim()),
  )?.[0];
}
