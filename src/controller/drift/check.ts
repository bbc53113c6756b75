import { listSome, plural } from "../../base/text.js";
import { hasRotatedSecrets } from "../../install/model.js";
import { isMarked } from "../../install/ownership.js";
import type { Step } from "../../install/plan/model.js";
import { changesCluster, needsWrite } from "../../install/plan/model.js";
import type { ChangeSet } from "../../install/run/change-set.js";
import type { ConditionUpdate } from "../../stack/api/conditions.js";
import type { Stack } from "../../stack/api/stack.js";
import { conditionOf, desiredRevision, ownerOf } from "../../stack/api/stack.js";
import type { StackRecords } from "../../stack/records/read.js";
import { needsRewriting, readRecords } from "../../stack/records/read.js";
import type { Planned } from "../../stack/steps/planning.js";
import { isUpToDate, planDesired } from "../../stack/steps/planning.js";
import { ifContentMissing } from "../../stack/storage/content/chunks.js";
import { hasLostContent, loadIndex } from "../../stack/storage/revision/load.js";
import type { ReconcileContext } from "../context.js";
import { describeDrift } from "./describe.js";
import type { Observation } from "./tracker.js";

export const onlyReports = (stack: Stack) => stack.spec?.driftPolicy === "Report";

/**
 * Looks for drift in a Stack that is in force, and for lost records, by reads and dry runs alone. Gives the plan if a
 * write is called for.
 */
export async function checkDrift(context: ReconcileContext, stack: Stack): Promise<Planned | undefined> {
  const { drift, name, signal } = context;
  const ready = conditionOf(stack, "Ready");
  let records: StackRecords | undefined;
  // While the Stack was not tracked, reported drift may have been undone, records lost and secrets rotated.
  let needsFullPlan = false;
  let isContentLost = false;
  if (!drift.isTracking(stack)) {
    records = await readRecords(context);
    drift.track(stack, records.inventory);
    isContentLost = await hasLostContent(context, desiredRevision(stack));
    needsFullPlan =
      ready?.reason === "Drifted" || needsRewriting(records) || isContentLost || (await hasSecrets(context, stack));
  }
  const suspected = await drift.suspectedComponents(name, signal);
  if (suspected.length === 0 && !needsFullPlan) return undefined;
  records ??= await readRecords(context);
  const only = onlyReports(stack) || needsFullPlan || records.isRebuilt ? undefined : suspected;
  const planned = await planDesired(context, { ...records, stack }, { only, isContentLost });
  if (isContentLost && !hasContentToRestore(stack, planned)) {
    const message = "some stored content is lost. Drift is still checked, and `lading apply` stores it again";
    await context.announce(stack, "Warning", "ContentLost", message);
  }
  const report = driftReport(stack, planned);
  const isStatusAccurate = report
    ? report.reason === ready?.reason && report.message === ready.message && !needsRewriting(planned.records)
    : ready?.reason === "Applied" && !changesCluster(planned.plan) && isUpToDate(planned);
  if (!isStatusAccurate || rotatedOperators(planned).length > 0 || hasContentToRestore(stack, planned)) return planned;
  trackObjects(context, stack, planned);
  return undefined;
}

export async function hasSecrets(context: ReconcileContext, stack: Stack): Promise<boolean> {
  const revision = desiredRevision(stack);
  const entries = revision && (await loadIndex(context, revision).catch(ifContentMissing));
  return entries?.some(({ secrets }) => secrets) ?? false;
}

/** The operators whose secrets differ from those that were applied, or have gone. That is a rollout, and no drift. */
export function rotatedOperators({ plan: { request }, unread }: Planned): string[] {
  const isRotated = (name: string) =>
    hasRotatedSecrets(request, name) || unread.some(({ operator }) => operator === name);
  return request.desired.operators.map(({ name }) => name).filter(isRotated);
}

/**
 * Whether the plan had to render the desired revision again, which happens only if some of its stored content is lost.
 */
export function hasContentToRestore(stack: Stack, { content }: Planned): boolean {
  return content.blobs.size > 0 && content.index === desiredRevision(stack)?.index;
}

/** The objects that differ. One that was edited and put back differs only in who owns the field, and is left out. */
function driftedObjects(name: string, { plan }: Planned): string[] {
  const isAsDesired = ({ change, live }: Step) =>
    change.action === "update" && !change.fields && live !== undefined && isMarked(live, ownerOf(name));
  return plan.steps.filter((step) => needsWrite(step) && !isAsDesired(step)).map(({ change }) => describeDrift(change));
}

/** Under `driftPolicy: Report`, the conditions to write instead of executing a plan that would repair something. */
export function driftReport(stack: Stack, planned: Planned): ConditionUpdate | undefined {
  if (!onlyReports(stack) || !planned.plan.steps.some(needsWrite)) return undefined;
  const drifted = driftedObjects(stack.metadata.name ?? "", planned);
  if (drifted.length === 0)
    return { state: "Ready", reason: "Applied", message: `revision ${stack.status?.currentRevision} is applied` };
  const message = `drift in ${plural(drifted.length, "object")} is not repaired: ${listSome(drifted, 20)}`;
  return { state: "Ready", reason: "Drifted", message };
}

/** Sets the baseline for drift: the objects as the run left them or, without `changes`, as the plan found them. */
export function trackObjects(
  { name, drift, metrics }: ReconcileContext,
  stack: Stack,
  planned: Planned,
  changes?: ChangeSet,
): void {
  const { request, steps } = planned.plan;
  const observations = changes
    ? changes.entries.map(({ id, live }) => [id, { live, isDrifted: false }] as const)
    : steps.map((step) => [step.item.id, { live: step.live, isDrifted: needsWrite(step) }] as const);
  drift.track(stack, changes?.inventory ?? request.inventory, new Map<string, Observation>(observations));
  metrics.drifted.set({ stack: name }, changes ? 0 : driftedObjects(name, planned).length);
}
