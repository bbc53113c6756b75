import { describeObject } from "../../base/errors.js";
import { listSome, plural } from "../../base/text.js";
import { changesCluster, needsWrite, type Step } from "../../install/model.js";
import { isMarked } from "../../install/ownership.js";
import type { ConditionUpdate } from "../../stack/api/conditions.js";
import { conditionOf, type Stack } from "../../stack/api/stack.js";
import { isRecorded, type StackRecords } from "../../stack/change/prepare.js";
import { type Planned, planDesired } from "../../stack/steps/planning.js";
import { InventoryStore } from "../../stack/storage/inventory-store.js";
import type { ReconcileContext } from "../context.js";

/** A plan that was made without the Lease, and the state that it was made from. */
export interface DriftPlan extends StackRecords {
  planned: Planned;
}

export const onlyReports = (stack: Stack) => stack.spec?.driftPolicy === "Report";

/** The components in which the watches have seen something change. */
export async function suspectedComponents(pass: ReconcileContext, stack: Stack): Promise<string[]> {
  if (!pass.drift.isTracking(stack)) pass.drift.track(stack, (await InventoryStore.read(pass)).inventory);
  return pass.drift.suspectedComponents(pass.name, pass.signal);
}

/** Looks for drift in a Stack that is in force, by reads and dry runs alone. Gives nothing if no write is called for. */
export async function checkDrift(pass: ReconcileContext, stack: Stack): Promise<DriftPlan | undefined> {
  // What was reported may have been undone while nobody watched.
  const isStale = !pass.drift.isTracking(stack) && conditionOf(stack, "Ready")?.reason === "Drifted";
  const suspected = await suspectedComponents(pass, stack);
  if (suspected.length === 0 && !isStale) return undefined;
  const ledger = await InventoryStore.read(pass);
  const planned = await planDesired(pass, stack, ledger, { only: onlyReports(stack) ? undefined : suspected });
  const ready = conditionOf(stack, "Ready");
  const report = driftReport(stack, planned);
  const isSaid = report
    ? report.message === ready?.message
    : ready?.reason === "Applied" && !changesCluster(planned.plan) && isRecorded(planned);
  if (!isSaid) return { stack, ledger, planned };
  noteFindings(pass, stack, planned);
  return undefined;
}

/** The objects that still differ. One that was edited and put back differs only in who owns the field, and is left out. */
function unrepaired({ session, plan }: Planned): string[] {
  const isAsWanted = ({ change, live }: Step) =>
    change.action === "update" && !change.fields && live !== undefined && isMarked(live, session.owner);
  const left = plan.steps.filter((step) => needsWrite(step) && !step.change.outcome && !isAsWanted(step));
  return left.map(({ item }) => describeObject(item.ref));
}

/** The verdict that takes the place of a repair, if drift is only reported and the plan has any to repair. */
export function driftReport(stack: Stack, planned: Planned): ConditionUpdate | undefined {
  if (!onlyReports(stack) || !planned.plan.steps.some(needsWrite)) return undefined;
  const drifted = unrepaired(planned);
  if (drifted.length === 0)
    return { state: "Ready", reason: "Applied", message: `revision ${stack.status?.currentRevision} is applied` };
  const message = `drift in ${plural(drifted.length, "object")} is not repaired: ${listSome(drifted, 20)}`;
  return { state: "Ready", reason: "Drifted", message };
}

/** Takes the objects as this plan found or left them. */
export function noteFindings({ name, drift, metrics }: ReconcileContext, stack: Stack, planned: Planned): void {
  drift.track(stack, planned.session.inventory, planned.plan.steps);
  metrics.drifted.set({ stack: name }, unrepaired(planned).length);
}
