import type { ObjectRef } from "../../base/errors.js";
import { formatPath, isRecord, type Path, sameJson, valueAt } from "../../base/json.js";
import { crdAddress, typeDefinedBy, usesConversionWebhook, versionNames } from "../../install/crds.js";
import type { Cluster } from "../../kube/cluster.js";
import { getObject, patchObject, type ResourceType } from "../../kube/resources.js";
import { type KubeObject, refOf, splitApiVersion } from "../../manifest/object.js";
import { compareCrds } from "../../schema/compare/crds.js";
import { type Finding, RESOURCE_FIELDS } from "../../schema/crd.js";
import { validateResource } from "../../schema/validate/resource.js";
import { toFinding } from "../../schema/validate/values.js";
import { isRefusal, issuesOf, serverFaults } from "../server-faults.js";
import type { AffectedKind } from "./cluster-snapshot.js";
import { type LiveResource, mapWithProgress, type ProgressContext } from "./live-resources.js";

/** What the upgrade does to one resource. `outcome` is the worst of what its lists say. */
export interface ResourceResult extends ObjectRef {
  operator: string;
  outcome: "refused" | "loses-fields" | "unknown" | "gains-defaults" | "fine";
  refusals: Finding[];
  lostFields: string[];
  defaults: { path: string; value: unknown }[];
  /** Why the outcome is `unknown`. */
  reason?: string | undefined;
}

/** The validation errors that resources have before the upgrade, which are therefore not reported. */
export type PriorFaults = ReadonlyMap<KubeObject, Finding[]>;

/** Call it while the sandbox has the live CRDs. Only resources that do not pass offline are sent to the server. */
export async function priorFaults(
  sandbox: Cluster,
  kinds: readonly AffectedKind[],
  context: ProgressContext,
): Promise<PriorFaults> {
  const suspect = kinds.flatMap(({ crd, type, resources }) =>
    resources.flatMap(({ object }) =>
      Object.values(validateResource(object, crd)).flat().length > 0 ? { type, object } : [],
    ),
  );
  return new Map(
    await mapWithProgress("Checking resources as they are", suspect, context, async ({ type, object }) => {
      return [object, (await serverFaults(sandbox, type, object, context.signal)).map(toFinding)] as const;
    }),
  );
}

/** Call it once the sandbox has been upgraded. It writes nothing. */
export async function tryResources(
  sandbox: Cluster,
  kinds: readonly AffectedKind[],
  prior: PriorFaults,
  context: ProgressContext,
): Promise<ResourceResult[]> {
  const checks: (() => Promise<ResourceResult>)[] = [];
  for (const kind of kinds) {
    const upgraded = await getObject(sandbox, crdAddress(kind.crd.metadata.name ?? ""), context);
    const target = dryRunTargetFor(kind, upgraded);
    for (const resource of kind.resources) {
      const { object } = resource;
      const emptyResult = { operator: kind.operator, ...refOf(object), refusals: [], lostFields: [], defaults: [] };
      checks.push(async () => {
        if (typeof target === "string") return { ...emptyResult, outcome: "unknown", reason: target };
        const found = await tryResource(sandbox, target, resource, context.signal);
        const refusals = found.refusals.filter((one) => !prior.get(object)?.some((old) => sameJson(old, one)));
        const worst = [refusals, found.lostFields, found.defaults].findIndex((list) => list.length > 0);
        return {
          ...emptyResult,
          ...found,
          refusals,
          outcome: (["refused", "loses-fields", "gains-defaults"] as const)[worst] ?? "fine",
        };
      });
    }
  }
  return mapWithProgress("Trying resources", checks, context, (check) => check());
}

interface DryRunTarget {
  type: ResourceType;
  /** Whether a write would be stored as it is in the cluster, with no webhook to convert it. */
  canStore: boolean;
  /** The `apiVersion`s that the upgrade stops serving. */
  unserved: string[];
}

/** How to try the resources of a kind, or why that cannot be done. */
function dryRunTargetFor(
  { crd, next = crd, type }: AffectedKind,
  upgraded: KubeObject | undefined,
): DryRunTarget | string {
  const isUpgraded = upgraded && compareCrds(upgraded, next).every((change) => change.type === "conversion-changed");
  if (!isUpgraded) return "the upgrade did not get as far as its CRD";
  const { group, version } = splitApiVersion(type.apiVersion);
  const [served, converts] = [versionNames(next, "served"), usesConversionWebhook(next)];
  if (served.length === 0) return "its CRD no longer serves any version";
  if (converts && !served.includes(version)) return `${version} is no longer served, and only a webhook can convert it`;
  return {
    type: typeDefinedBy(next, served.includes(version) ? version : undefined),
    canStore: !converts || versionNames(next, "storage").includes(version),
    unserved: versionNames(crd, "served").flatMap((name) => (served.includes(name) ? [] : `${group}/${name}`)),
  };
}

async function tryResource(
  sandbox: Cluster,
  { type, canStore, unserved }: DryRunTarget,
  { object, writers }: LiveResource,
  signal: AbortSignal,
) {
  const address = { type, namespace: object.metadata.namespace, name: object.metadata.name ?? "" };
  const refusals: Finding[] = writers
    .filter(({ apiVersion }) => unserved.includes(apiVersion))
    .map(({ manager, apiVersion }) => ({
      path: "apiVersion",
      message: `${manager} writes it as ${apiVersion}, which is no longer served`,
    }));
  // An empty patch gives what the next write of any kind would store.
  const stored = canStore
    ? await patchObject(sandbox, address, {}, { dryRun: true, signal }).catch((error) => {
        if (!isRefusal(error)) throw error;
        refusals.push(...issuesOf(error).map(toFinding));
      })
    : undefined;
  const after = stored ?? (await getObject(sandbox, address, { signal }));
  // An update skips validation of unchanged values (ratcheting). A restore from backup or a new cluster does not.
  const asNew = { ...after, apiVersion: type.apiVersion, kind: type.kind, metadata: object.metadata };
  refusals.push(...(await serverFaults(sandbox, type, asNew, signal)).map(toFinding));
  return {
    refusals: refusals.filter((one, index) => refusals.findIndex((other) => sameJson(one, other)) === index),
    lostFields: missingFrom(after, object, []).map(formatPath),
    defaults: missingFrom(object, after, []).map((path) => ({
      path: formatPath(path),
      value: valueAt(after, ...path),
    })),
  };
}

/** The outermost fields of `whole` that `other` lacks. A null counts as nothing. */
function missingFrom(other: unknown, whole: unknown, at: Path): Path[] {
  const keys = Array.isArray(whole) ? [...whole.keys()] : isRecord(whole) ? Object.keys(whole) : [];
  return keys.flatMap((key) => {
    if (valueAt(whole, key) === null || (at.length === 0 && RESOURCE_FIELDS.includes(String(key)))) return [];
    return valueAt(other, key) == null
      ? [[...at, key]]
      : missingFrom(valueAt(other, key), valueAt(whole, key), [...at, key]);
  });
}
