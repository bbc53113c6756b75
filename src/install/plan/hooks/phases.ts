import { LadingError } from "../../../base/errors.js";
import type { HookEvent } from "../../../manifest/hooks.js";
import { hooksKeyOf, isApplied, isRotated, REMOVED, recordOf } from "../../inventory.js";
import type { DesiredObject, InstallRequest } from "../../model.js";
import { isRolledBack, isSelected } from "../../model.js";
import { allows } from "../../policy/consents.js";
import type { HookPhase, HookRun } from "../model.js";
import { inRunningOrder } from "./order.js";

const phasesOf = (event: HookEvent): HookPhase[] => [`pre-${event}`, `post-${event}`];

/** The hooks among `items` for each of these phases that has any. */
export async function hooksIn(
  request: InstallRequest,
  operator: string,
  items: readonly DesiredObject[],
  phases: readonly HookPhase[],
): Promise<HookRun[]> {
  const runs = phases.map(async (phase) => {
    const hooks = items.filter((item) => item.operator === operator && item.hook?.phases.includes(phase));
    return { operator, phase, items: await inRunningOrder(request, hooks) };
  });
  return (await Promise.all(runs)).filter((run) => run.items.length > 0);
}

/** The hooks of each operator whose content differs from what was last fully applied. */
export async function planHooks(request: InstallRequest, adopted: ReadonlySet<string>): Promise<HookRun[]> {
  const { desired, inventory } = request;
  const runs = desired.operators.map((operator) => {
    const record = recordOf(inventory, operator, desired.operators);
    if (!isSelected(request, operator.name) || isApplied(record, operator)) return [];
    // If another tool installed the operator, it ran the install hooks.
    const isRollback =
      isRolledBack(request, operator.name) && !(record?.digest === operator.digest && isRotated(record, operator));
    const event = !record?.digest && !adopted.has(operator.name) ? "install" : isRollback ? "rollback" : "upgrade";
    const done = record?.hooksDone?.digest === hooksKeyOf(operator) ? record.hooksDone.phases : [];
    const due = phasesOf(event).filter((phase) => !done.includes(phase));
    return hooksIn(request, operator.name, desired.items, due);
  });
  return (await Promise.all(runs)).flat();
}

/** The delete hooks of each operator that is removed, from the content that was last applied. */
export async function planDeleteHooks(request: InstallRequest): Promise<HookRun[]> {
  const { desired, inventory, history, consents } = request;
  const runs: HookRun[] = [];
  for (const [name, record] of inventory.operators) {
    const stays = desired.operators.some((operator) => recordOf(inventory, operator, desired.operators) === record);
    if (stays || !record.digest || !isSelected(request, name) || allows(consents, "orphan", name)) continue;
    const done = record.hooksDone?.digest === REMOVED ? record.hooksDone.phases : [];
    const due = phasesOf("delete").filter((phase) => !done.includes(phase));
    const items = await history.deleteHooksOf(record.digest, name).catch((error) => {
      // Hooks that are skipped must not stop the removal, also if their values can no longer be filled in.
      if (error instanceof LadingError && allows(consents, "noHooks", name)) return undefined;
      throw error;
    });
    const unknown = due.map((phase) => ({ operator: name, phase, items: [] }));
    runs.push(...(items ? await hooksIn(request, name, items, due) : unknown));
  }
  return runs;
}

/** Divides the phases that are due into those that run and those that the consents skip. */
export function divideHooks({ consents }: InstallRequest, due: readonly HookRun[]) {
  const isSkipped = ({ operator }: HookRun) => allows(consents, "noHooks", operator);
  return { hooks: due.filter((run) => !isSkipped(run)), skippedHooks: due.filter(isSkipped) };
}
