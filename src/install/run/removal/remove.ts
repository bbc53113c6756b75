import { cached, groupBy } from "../../../base/collections.js";
import type { ObjectRef } from "../../../base/errors.js";
import { describeObject, LadingError } from "../../../base/errors.js";
import { warn } from "../../../base/events.js";
import { Discovery } from "../../../kube/discovery.js";
import { release } from "../../apply/managed-fields.js";
import { isUnmanaged } from "../../crds.js";
import { errorAbout } from "../../object-errors.js";
import type { HookRun, Removal } from "../../plan/model.js";
import type { DeletionResult } from "../../policy/guard.js";
import { addressOf } from "../../resource-types.js";
import type { Run } from "../context.js";
import { reportObject } from "../context.js";
import { typeAfterCrdChange } from "../crds/served.js";
import { runHooks } from "../hooks/phase.js";
import { deleteAndWait } from "./delete.js";
import type { Stage } from "./prune-order.js";
import { inWaves, operatorsInWaves, stageOf } from "./prune-order.js";

/** Removes what is no longer desired, in the reverse of the order that it was installed in. */
export async function runRemovals(run: Run): Promise<void> {
  const { removals, hooks } = run.plan;
  const stages = groupBy(removals, stageOf);
  const waves = operatorsInWaves(run.plan);
  async function runPhase(operators: readonly string[], phase: HookRun["phase"]): Promise<void> {
    for (const due of hooks) if (due.phase === phase && operators.includes(due.operator)) await runHooks(run, due);
  }
  async function removeStage(operators: readonly string[], stage: Stage): Promise<void> {
    const own = stages.get(stage)?.filter(({ entry }) => operators.includes(entry.operator)) ?? [];
    for (const wave of inWaves(own)) await run.remove(wave);
  }
  for (const operators of waves) await runPhase(operators, "pre-delete");
  for (const operators of waves) await removeStage(operators, "resources");
  await run.remove(stages.get("crds") ?? []);
  for (const operators of waves) {
    for (const stage of ["callers", "workloads", "rest", "access"] as const) await removeStage(operators, stage);
    await runPhase(operators, "post-delete");
  }
  await run.remove(stages.get("namespaces") ?? []);
}

/** Executes removals side by side. A failure ends the whole prune, with the operator still running. */
export async function removeTogether(
  run: Run,
  removals: readonly Removal[],
  started: Map<Removal, Promise<void>>,
): Promise<void> {
  // This run may have withdrawn the version that the plan read an object at.
  const discovery = new Discovery(run.connection.cluster, run.connection.signal);
  const askedAt = performance.now();
  // With cluster-scoped objects first, the guard's one reading of the whole cluster serves all the others.
  const ordered = removals.toSorted((a, b) => Number(!b.entry.ref.namespace) - Number(!a.entry.ref.namespace));
  const results = await Promise.allSettled(
    ordered.map((removal) => cached(started, removal, () => remove(run, discovery, removal, askedAt))),
  );
  const failures = results.flatMap((result) => (result.status === "rejected" ? [result.reason as LadingError] : []));
  const [first] = failures;
  if (!first) return;
  if (failures.length === 1) throw first;
  throw new LadingError(first.code, `${failures.length} objects could not be removed`, {
    details: failures.map(({ message }) => message),
    hint: first.hint,
  });
}

async function remove(run: Run, discovery: Discovery, removal: Removal, askedAt: number): Promise<void> {
  const { connection, inventory, changes } = run;
  const { entry } = removal;
  if (removal.kind === "unreadable") return changes.finish(removal, "skipped");
  if (removal.kind === "keep") {
    inventory.recordKept(entry, removal.reason);
    return changes.finish(removal, "done");
  }
  let result: DeletionResult | undefined;
  try {
    const type = (await typeAfterCrdChange(run, entry.ref)) ?? (await discovery.anyVersion(entry.ref));
    const address = type && addressOf(type, entry.ref);
    if (address && removal.kind === "delete")
      result = await deleteAndWait(run, entry, { address, askedAt, planned: removal.live });
    else if (address)
      await run.write(() => release(connection, address, !isUnmanaged(run.plan.request.desired, entry.ref)));
  } catch (error) {
    changes.finish(removal, "failed");
    reportObject(run, entry, "failed");
    throw errorAbout(connection, entry, error);
  }
  const reason = result?.outcome === "held" ? result.reason : result?.outcome === "foreign" && NO_LONGER_OURS;
  if (result?.outcome === "held") inventory.recordKept(entry, result.reason);
  else inventory.forget(entry.ref);
  if (reason) {
    warn(connection, keptInsteadWarning(entry.ref, reason));
    changes.record(removal, { change: { ...removal.change, action: "keep", notes: [reason] } });
  }
  changes.finish(removal, "done");
  reportObject(run, entry, "done", reason ? "kept" : removal.kind === "delete" ? "deleted" : "released");
}

export const NO_LONGER_OURS = "it is no longer this Stack's";

export function keptInsteadWarning(ref: ObjectRef, reason: string): string {
  return `${describeObject(ref)} is kept, and not deleted as planned: ${reason}`;
}
