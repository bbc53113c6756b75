import { compareText } from "../../base/collections.js";
import { describeObject } from "../../base/errors.js";
import { getObject } from "../../kube/resources.js";
import type { HookEvent } from "../../manifest/hooks.js";
import { isApplied, recordOf } from "../inventory.js";
import { type DesiredObject, type HookRun, isSelected, type Session } from "../model.js";
import { allows } from "../policy/consents.js";
import { addressOf, servedType } from "../resource-types.js";
import { claim, newStep } from "./object/object.js";
import type { Planner } from "./planner.js";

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
export function planHooks(
  session: Pick<Session, "target" | "inventory" | "only" | "isRollback">,
  adopted: ReadonlySet<string>,
): HookRun[] {
  const { target, inventory } = session;
  return target.operators.flatMap((operator) => {
    const record = recordOf(inventory, operator, target.operators);
    if (!isSelected(session, operator.name) || isApplied(record, operator)) return [];
    // What another tool installed has had its install hooks.
    const event =
      !record?.digest && !adopted.has(operator.name) ? "install" : session.isRollback ? "rollback" : "upgrade";
    const done = record?.hooksDone?.digest === operator.digest ? record.hooksDone.phases : [];
    return runsOf(
      operator.name,
      target.items.filter((item) => item.operator === operator.name),
      event,
      done,
    );
  });
}

/** The mark in `hooksDone` of an operator that is on its way out. */
export const REMOVED = "removed";

/** The delete hooks of each operator that goes, from the content that was last applied. */
export async function planDeleteHooks(session: Session): Promise<HookRun[]> {
  const { target, inventory } = session;
  const runs: HookRun[] = [];
  for (const [name, record] of inventory.operators) {
    const stays = target.operators.some((operator) => recordOf(inventory, operator, target.operators) === record);
    if (stays || !record.digest || !isSelected(session, name) || allows(session.consents, "orphan", name)) continue;
    const recalled = (await session.recall(record.digest)).map((item) => ({ ...item, operator: name }));
    const items = (await session.complete?.(recalled, record.digest)) ?? recalled;
    runs.push(...runsOf(name, items, "delete", record.hooksDone?.digest === REMOVED ? record.hooksDone.phases : []));
  }
  return runs;
}

/** A hook writes over, or deletes, whatever has its name, so one that is not ours takes the same consent as any object. */
export async function claimHook(planner: Planner, item: DesiredObject): Promise<void> {
  const type = await servedType(planner, item.ref);
  const options = { signal: planner.signal, metadataOnly: true };
  const live = type && !item.unresolved && (await getObject(planner.cluster, addressOf(type, item.ref), options));
  if (live) claim(planner, newStep(item), live);
}
