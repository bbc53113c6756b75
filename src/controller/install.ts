import { describeObject } from "../base/errors.js";
import { listSome } from "../base/text.js";
import { hasRotatedSecrets } from "../install/model.js";
import { deletionsIn } from "../install/plan/model.js";
import type { ChangeSet, ChangeSetEntry } from "../install/run/change-set.js";
import { idOf } from "../manifest/object.js";
import { requestOn } from "../stack/api/annotations/request.js";
import { writeConditions } from "../stack/api/conditions.js";
import type { Stack } from "../stack/api/stack.js";
import { desiredRevision, inputsOf, isInForce } from "../stack/api/stack.js";
import type { StackRecords } from "../stack/records/read.js";
import { needsRewriting } from "../stack/records/read.js";
import { saveRecords } from "../stack/records/save.js";
import { executePlan, runInstallStep } from "../stack/steps/install.js";
import { assertNoLostValues } from "../stack/steps/lost-values.js";
import type { Planned } from "../stack/steps/planning.js";
import { planDesired } from "../stack/steps/planning.js";
import { assertSecretsRead } from "../stack/steps/secrets.js";
import { storeContent } from "../stack/storage/content/chunks.js";
import { tryCollectGarbage } from "../stack/storage/garbage.js";
import { recordShownLosses } from "../stack/storage/shown-losses.js";
import type { ReconcileContext } from "./context.js";
import {
  driftReport,
  hasContentToRestore,
  hasSecrets,
  onlyReports,
  rotatedOperators,
  trackObjects,
} from "./drift/check.js";
import { describeDrift } from "./drift/describe.js";
import { assertApproved, isTerminal, skipApprovalIn } from "./failures.js";
import { withProgress } from "./observability/progress.js";

type Records = StackRecords & { stack: Stack };

/**
 * Runs the install step: a rollout, or a repair if the revision is in force. `known` is a plan that is still current.
 */
export async function install(context: ReconcileContext, records: Records, known?: Planned): Promise<Stack> {
  const { stack: found } = records;
  const { assertMayWrite } = context;
  const request = requestOn(found);
  const isAsked = !isInForce(found) || request !== undefined;
  const whole = known ?? (await planDesired(context, records, { only: request?.only }));
  const rotated = rotatedOperators(whole);
  const isRollout = isAsked || rotated.length > 0;
  // A rotation is no reason to repair the drift of other operators that is only to be reported.
  const planned =
    !isAsked && isRollout && onlyReports(found) ? await planDesired(context, records, { only: rotated }) : whole;
  assertSecretsRead(planned);
  if (hasContentToRestore(found, planned)) await storeContent(context, planned.content.blobs, new Set());

  const report = isRollout ? undefined : driftReport(found, planned);
  if (report) {
    const recovered = { inventory: planned.plan.request.inventory, applied: planned.records.applied };
    if (needsRewriting(planned.records)) await saveRecords(context, found, planned.records, recovered, assertMayWrite);
    const stack = await writeConditions(context, found, report);
    trackObjects(context, stack, planned);
    if (report.reason === "Drifted") await context.announce(stack, "Warning", report.reason, report.message);
    return stack;
  }

  await recordShownLosses(context, found, planned.content.contentID, planned.plan.losses);
  if (!request?.regenerate) assertNoLostValues(context.name, planned.lostValues);
  assertApproved(planned);
  await context.verifier?.assertHooksVerified(context, found, planned);
  // A repair waits for no workload, since further drift would have to wait behind it.
  const settings = {
    wait: request?.wait ?? isRollout,
    assertMayWrite,
    isTerminal,
    skipApproval: skipApprovalIn(planned),
  };
  const revision = found.status?.desiredRevision;
  const { stack, changes } = await withProgress(context, revision, (report) =>
    runInstallStep({ ...context, report }, found, planned, settings),
  );
  trackObjects(context, stack, planned, changes);
  // A plan for some operators has not read the others' secrets, which the next pass must do to follow them.
  if (isRollout && planned.plan.request.only && (await hasSecrets(context, stack))) context.checkAgain();
  await announceOutcome(context, stack, planned, changes);
  if (isInForce(stack) && !isInForce(found)) {
    await context.announce(stack, "Normal", "Applied", `revision ${revision} is applied`);
    await tryCollectGarbage(context, planned.records.store);
  }
  return stack;
}

/**
 * While a newer spec cannot be rendered, as in a registry outage, drift from the current revision is still repaired.
 */
export async function repairCurrent(context: ReconcileContext, records: Records): Promise<void> {
  const { stack: found } = records;
  const { drift, name, signal, assertMayWrite } = context;
  const revision = desiredRevision(found);
  if (!revision || revision.name !== found.status?.currentRevision || found.spec?.paused || onlyReports(found)) return;
  // The newer spec lists more unmanaged CRDs, and their new owner may already have changed them.
  const handedOver = found.spec?.unmanagedCustomResourceDefinitions?.length ?? 0;
  if (handedOver > (revision.unmanagedCustomResourceDefinitions?.length ?? 0)) return;
  if (!drift.isTracking(found)) drift.track(found, records.inventory);
  if ((await drift.suspectedComponents(name, signal)).length === 0) return;
  await context.verifier?.assertVerified(context, found, revision);
  const stack = { ...found, spec: { ...found.spec, ...inputsOf(revision) } };
  const planned = await planDesired(context, { ...records, stack });
  assertNoLostValues(name, planned.lostValues);
  assertApproved(planned);
  const changes = await executePlan(context, stack, planned, { wait: false, assertMayWrite });
  trackObjects(context, stack, planned, changes);
  await announceOutcome(context, stack, planned, changes);
}

/**
 * Records an Event for skipped hooks, for a rebuilt inventory, for deletions that the guard held back, and for repairs.
 */
async function announceOutcome(
  context: ReconcileContext,
  stack: Stack,
  { plan, records }: Planned,
  changes: ChangeSet,
): Promise<void> {
  const { announce, drift, metrics, name } = context;
  const list = (entries: readonly ChangeSetEntry[]) => listSome(entries.map(({ change }) => describeObject(change)));
  for (const { operator, phase } of plan.skippedHooks)
    await announce(stack, "Normal", "HooksSkipped", `skipped the ${phase} hooks of ${operator}, as approved`);
  const rotated = plan.request.desired.operators.filter(({ name }) => hasRotatedSecrets(plan.request, name));
  if (rotated.length > 0)
    await announce(
      stack,
      "Normal",
      "SecretsRotated",
      `applied the changed secrets of ${listSome(rotated.map(({ name }) => name))}`,
    );
  if (records.isRebuilt)
    await announce(stack, "Warning", "InventoryRebuilt", "the inventory was lost or out of date, and is rebuilt");
  const deletions = new Set(deletionsIn(plan.removals).map(({ entry }) => idOf(entry.ref)));
  const held = changes.entries.filter(({ id, change }) => deletions.has(id) && change.action === "keep");
  if (held.length > 0)
    await announce(stack, "Warning", "DeletionHeldBack", `kept ${list(held)}, which the plan would have deleted`);

  const repaired = changes.entries.filter(({ change }) => change.drift);
  if (repaired.length === 0) return;
  metrics.repairs.inc({ stack: name }, repaired.length);
  const drifts = (entries: readonly ChangeSetEntry[]) => listSome(entries.map(({ change }) => describeDrift(change)));
  const contested = repaired.filter(({ id }) => drift.isContested(name, id));
  if (contested.length === 0) return announce(stack, "Normal", "DriftRepaired", `repaired ${drifts(repaired)}`);
  const message = `something keeps changing ${drifts(contested)}, so repairs are slowed. If it is right to, add the field to ignoreFields`;
  await announce(stack, "Warning", "DriftContested", message);
}
