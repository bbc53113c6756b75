import { cached, groupBy, unique } from "../../../base/collections.js";
import { textAt } from "../../../base/json.js";
import { depthsOf } from "../../../base/topological.js";
import { isCustom } from "../../../manifest/kinds.js";
import type { KubeObject } from "../../../manifest/object.js";
import { groupKindOf, idOf, isCrd, isNamespace, RBAC_GROUP } from "../../../manifest/object.js";
import { aggregates } from "../../../manifest/selector.js";
import { containersOf, isLongRunningWorkload, isWorkload } from "../../../manifest/workloads.js";
import type { DesiredObject } from "../../model.js";
import { declaredDependencies } from "../../order/edges.js";
import { isApiService, isWebhookConfiguration } from "../../order/webhooks.js";
import type { InstallPlan, Removal } from "../../plan/model.js";
import { deletionsIn } from "../../plan/model.js";

/** Whether the object makes the API server call a workload, or refuse requests. */
const isCaller = ({ entry: { ref } }: Removal) =>
  isWebhookConfiguration(ref) || isApiService(ref) || /AdmissionPolicy/.test(ref.kind);

export type Stage = "resources" | "crds" | "callers" | "workloads" | "rest" | "access" | "namespaces";

/** Resources go while their operator still runs, webhooks before their backends, and permissions last. */
export function stageOf(removal: Removal): Stage {
  const { ref } = removal.entry;
  if (isCustom(ref)) return "resources";
  if (isCrd(ref)) return "crds";
  if (isCaller(removal)) return "callers";
  if (isWorkload(ref)) return "workloads";
  if (isNamespace(ref)) return "namespaces";
  return ref.kind === "ServiceAccount" || ref.apiVersion.startsWith("rbac.") ? "access" : "rest";
}

const dependenciesOf = ({ live }: Removal) => (live ? declaredDependencies(live).flatMap(({ id }) => id ?? []) : []);

/** Groups in which nothing depends on another, each before those that it depends on. */
function dependentsFirst<T>(nodes: readonly T[], dependenciesOf: (node: T) => readonly T[]): T[][] {
  const dependents = new Map<T, T[]>();
  for (const node of nodes)
    for (const dependency of dependenciesOf(node)) cached(dependents, dependency, () => []).push(node);
  const depths = depthsOf(nodes, (node) => dependents.get(node) ?? []);
  return [...groupBy(nodes, (node) => depths.get(node) ?? 0)].sort(([a], [b]) => a - b).map(([, group]) => group);
}

/**
 * The ClusterRoles that an aggregated one takes its rules from. Deleting one of them makes Kubernetes apply the
 * aggregated role again, which would bring that back, without our marks, if it were deleted at the same time.
 */
function aggregatedBy(removal: Removal, removals: readonly Removal[]): Removal[] {
  const isClusterRole = ({ entry }: Removal) => groupKindOf(entry.ref) === `ClusterRole.${RBAC_GROUP}`;
  const role = removal.live;
  if (!role?.aggregationRule || !isClusterRole(removal)) return [];
  return removals.filter(
    (other) => other !== removal && isClusterRole(other) && other.live && aggregates(role, other.live),
  );
}

/** An object goes only after those that name it in `depends-on`, or that aggregate it. */
export function inWaves(removals: readonly Removal[]): Removal[][] {
  const byId = new Map(removals.map((removal) => [idOf(removal.entry.ref), removal]));
  return dependentsFirst(removals, (removal) => [
    ...dependenciesOf(removal).flatMap((id) => byId.get(id) ?? []),
    ...aggregatedBy(removal, removals),
  ]);
}

/** The operators in groups that can be removed side by side, each before those that it needs or depends on. */
export function operatorsInWaves({ request: { inventory }, removals, hooks }: InstallPlan): string[][] {
  const own = groupBy(removals, ({ entry }) => entry.operator);
  const names = unique([...own.keys(), ...hooks.map(({ operator }) => operator), ...inventory.operators.keys()]);
  return dependentsFirst(names, (name) => {
    const others = (own.get(name) ?? [])
      .flatMap(dependenciesOf)
      .flatMap((id) => inventory.entries.get(id)?.operator ?? []);
    return [...(inventory.operators.get(name)?.needs ?? []), ...others.filter((other) => other !== name)];
  });
}

/**
 * What to delete as soon as a renamed workload is written: first the old webhooks, and then the workloads that it
 * succeeds. Those cannot wait for the prune, since they may hold a lease that the new one needs to become ready.
 */
export function predecessorsOf({ request, removals }: InstallPlan, item: DesiredObject): Removal[][] {
  if (!isLongRunningWorkload(item.ref) || request.inventory.entries.get(item.id)?.settled) return [];
  const repositoriesOf = (workload: KubeObject) =>
    containersOf(workload).map((container) => textAt(container, "image")?.replace(/@.*|:[^/]*$/g, ""));
  const own = deletionsIn(removals).filter(({ entry }) => entry.operator === item.operator);
  const old = own.filter(
    ({ entry: { ref }, live }) =>
      ref.kind === item.ref.kind &&
      ref.namespace === item.ref.namespace &&
      repositoriesOf(live).some((name) => repositoriesOf(item.object).includes(name)),
  );
  return old.length > 0 ? [own.filter(isCaller), old] : [];
}
