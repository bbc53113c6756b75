import { compareText } from "../../../base/collections.js";
import type { ObjectRef } from "../../../base/errors.js";
import { describeObject } from "../../../base/errors.js";
import { getObject } from "../../../kube/resources.js";
import type { HookEvent } from "../../../manifest/hooks.js";
import type { KubeObject } from "../../../manifest/object.js";
import { isNamespace, isSecret } from "../../../manifest/object.js";
import { isApplied, REMOVED, recordOf } from "../../inventory.js";
import type { InstallRequest } from "../../model.js";
import { type DesiredObject, isSelected } from "../../model.js";
import { toFault, warn } from "../../object-errors.js";
import { claimOf } from "../../ownership.js";
import { ownMarkLoss } from "../../policy/assess.js";
import type { Risk } from "../../policy/consents.js";
import { allows } from "../../policy/consents.js";
import { isGranted } from "../../policy/gate.js";
import { isVolume } from "../../policy/user-data.js";
import { addressOf, servedType } from "../../resource-types.js";
import { runsPods } from "../../workloads.js";
import type { PlanContext } from "../context.js";
import type { Findings, HookRun } from "../model.js";
import { localFaults } from "../object/local-checks.js";
import { planAdoption } from "../object/object.js";

/** Among hooks of one weight Helm goes by kind, so that an account comes before the Job that uses it. */
const KIND_ORDER =
  `PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodDisruptionBudget ServiceAccount Secret
  ConfigMap StorageClass PersistentVolume PersistentVolumeClaim ClusterRole ClusterRoleBinding Role RoleBinding Service
  DaemonSet Pod ReplicaSet Deployment StatefulSet Job CronJob`.split(/\s+/);

function inRunningOrder(a: DesiredObject, b: DesiredObject): number {
  const rank = ({ ref }: DesiredObject) =>
    KIND_ORDER.includes(ref.kind) ? KIND_ORDER.indexOf(ref.kind) : KIND_ORDER.length;
  return (
    (a.hook?.weight ?? 0) - (b.hook?.weight ?? 0) ||
    rank(a) - rank(b) ||
    compareText(describeObject(a.ref), describeObject(b.ref))
  );
}

function runsOf(
  operator: string,
  items: readonly DesiredObject[],
  event: HookEvent,
  done: readonly string[] = [],
): HookRun[] {
  return (["pre", "post"] as const).flatMap((moment) => {
    const phase = `${moment}-${event}` as const;
    const hooks = items.filter((item) => item.hook?.phases.includes(phase)).sort(inRunningOrder);
    return hooks.length > 0 && !done.includes(phase) ? [{ operator, phase, items: hooks }] : [];
  });
}

/** The hooks of each operator whose content differs from what was last fully applied. */
export function planHooks(request: InstallRequest, adopted: ReadonlySet<string>): HookRun[] {
  const { desired, inventory } = request;
  return desired.operators.flatMap((operator) => {
    const record = recordOf(inventory, operator, desired.operators);
    if (!isSelected(request, operator.name) || isApplied(record, operator)) return [];
    // If another tool installed the operator, it ran the install hooks.
    const event =
      !record?.digest && !adopted.has(operator.name) ? "install" : request.isRollback ? "rollback" : "upgrade";
    const done = record?.hooksDone?.digest === operator.digest ? record.hooksDone.phases : [];
    return runsOf(
      operator.name,
      desired.items.filter((item) => item.operator === operator.name),
      event,
      done,
    );
  });
}

/** The delete hooks of each operator that is removed, from the content that was last applied. */
export async function planDeleteHooks(request: InstallRequest): Promise<HookRun[]> {
  const { desired, inventory, history, consents } = request;
  const runs: HookRun[] = [];
  for (const [name, record] of inventory.operators) {
    const stays = desired.operators.some((operator) => recordOf(inventory, operator, desired.operators) === record);
    if (stays || !record.digest || !isSelected(request, name) || allows(consents, "orphan", name)) continue;
    const done = record.hooksDone?.digest === REMOVED ? record.hooksDone.phases : [];
    runs.push(...runsOf(name, await history.deleteHooksOf(record.digest, name), "delete", done));
  }
  return runs;
}

/** Whether the object that a hook left in an earlier run is deleted first. A Job cannot run twice, whatever its policy. */
export function replacesEarlierHook({ ref, hook }: DesiredObject): boolean {
  return runsPods(ref) || (isDeletableHook(ref) && (hook?.deletePolicies.includes("before-hook-creation") ?? false));
}

/** No delete policy applies to a Namespace or a volume, not even with consent. */
export const isDeletableHook = (ref: ObjectRef) => !isNamespace(ref) && !isVolume(ref);

/** A hook writes over, or deletes, whatever has its name, so it takes the same consents as any object. */
export async function checkHook(context: PlanContext, item: DesiredObject): Promise<Findings> {
  const { connection, request } = context;
  const faults = localFaults(connection, request.desired, item);
  try {
    const type = item.unresolved ? undefined : await servedType(connection, item.ref);
    // The guard looks at a Secret's keys.
    const options = { signal: connection.signal, metadataOnly: !isSecret(item.ref) };
    const live = type && (await getObject(connection.cluster, addressOf(type, item.ref), options));
    if (!live) return { faults };
    const isAdopted = claimOf(live, connection.owner, request.inventory.entries.get(item.id)) === "adopted";
    const risks = [
      ...(isAdopted ? [planAdoption(connection, item, live)] : []),
      ...(await deletionRisks(context, item, live)),
    ];
    return { faults, risks };
  } catch (error) {
    return { faults: [...faults, toFault(connection, item, error)] };
  }
}

async function deletionRisks(
  { connection, request, assess }: PlanContext,
  item: DesiredObject,
  live: KubeObject,
): Promise<Risk[]> {
  if (!replacesEarlierHook(item)) return [];
  const { losses, description } = await assess(live);
  if (losses.every((loss) => ownMarkLoss(item, live).includes(loss))) return [];
  const name = describeObject(item.ref);
  const reason = `the hook ${name} is deleted and made again, and ${description}`;
  const risk: Risk = { consent: "deleteData", operator: item.operator, reason, losses };
  if (runsPods(item.ref) || isGranted(request, risk)) return [risk];
  warn(connection, `the hook ${name} is updated in place, and not deleted first: ${description}`);
  return [];
}
