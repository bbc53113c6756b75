import { describeObject, messageOf } from "../base/errors.js";
import { listSome } from "../base/text.js";
import { runPlan } from "../install/run/run.js";
import { writeConditions } from "../stack/api/conditions.js";
import { requestOn } from "../stack/api/request.js";
import { desiredRevision, inputsOf, isInForce, type Stack } from "../stack/api/stack.js";
import { runInstallStep } from "../stack/steps/install.js";
import { type Planned, planDesired } from "../stack/steps/planning.js";
import { collectGarbage } from "../stack/steps/revision.js";
import type { InventoryStore } from "../stack/storage/inventory-store.js";
import type { ReconcileContext } from "./context.js";
import { driftReport, noteFindings, onlyReports, suspectedComponents } from "./drift/check.js";
import { assertApproved, isTerminal } from "./failures.js";
import { withProgress } from "./observability/progress.js";

/** Runs the install step: a rollout, or a repair if the revision is in force. `known` is a plan that still stands. */
export async function install(
  pass: ReconcileContext,
  found: Stack,
  ledger: InventoryStore,
  known?: Planned,
): Promise<Stack> {
  const request = requestOn(found);
  const isRollout = !isInForce(found) || request !== undefined;
  const planned = known ?? (await planDesired(pass, found, ledger, { persist: true, only: request?.only }));
  const report = isRollout ? undefined : driftReport(found, planned);
  if (report) {
    const stack = await writeConditions(pass, found, report);
    noteFindings(pass, stack, planned);
    if (report.reason === "Drifted") await pass.announce(stack, "Warning", report.reason, report.message);
    return stack;
  }
  assertApproved(planned.plan, planned.rendered.contentID);
  // A repair waits for no workload, since further drift would have to wait behind it.
  const settings = { wait: request?.wait ?? isRollout, guard: pass.guard, isTerminal };
  const revision = found.status?.desiredRevision;
  const stack = await withProgress(pass, revision, (report) =>
    runInstallStep({ ...pass, report }, found, ledger, planned, settings),
  );
  noteFindings(pass, stack, planned);
  await announceRepairs(pass, stack, planned);
  if (isInForce(stack) && !isInForce(found)) {
    await pass.announce(stack, "Normal", "Applied", `revision ${revision} is applied`);
    await collectGarbage(pass, ledger).catch((error) =>
      pass.report({ type: "warning", message: `old content was not collected: ${messageOf(error)}` }),
    );
  }
  return stack;
}

/** While a newer spec cannot be rendered, as in a registry outage, the current revision is still kept true. */
export async function repairCurrent(pass: ReconcileContext, found: Stack, ledger: InventoryStore): Promise<void> {
  const revision = desiredRevision(found);
  if (!revision || revision.name !== found.status?.currentRevision || found.spec?.paused || onlyReports(found)) return;
  // A CRD on its way to another owner may already be in that owner's hands.
  const handedOver = found.spec?.unmanagedCustomResourceDefinitions?.length ?? 0;
  if (handedOver > (revision.unmanagedCustomResourceDefinitions?.length ?? 0)) return;
  if ((await suspectedComponents(pass, found)).length === 0) return;
  const stack = { ...found, spec: { ...found.spec, ...inputsOf(revision) } };
  const planned = await planDesired(pass, stack, ledger, { persist: true });
  assertApproved(planned.plan, revision.contentID);
  await runPlan(planned.session, planned.plan, {
    wait: false,
    guard: pass.guard,
    save: () => ledger.save(pass.signal),
  });
  noteFindings(pass, stack, planned);
  await announceRepairs(pass, stack, planned);
}

async function announceRepairs(pass: ReconcileContext, stack: Stack, { plan }: Planned): Promise<void> {
  const repaired = plan.steps.filter(({ change }) => change.drift).map(({ item }) => item);
  if (repaired.length === 0) return;
  const list = (items: typeof repaired) => listSome(items.map(({ ref }) => describeObject(ref)));
  pass.metrics.repairs.inc({ stack: pass.name }, repaired.length);
  const contested = repaired.filter(({ id }) => pass.drift.isContested(pass.name, id));
  if (contested.length === 0) return pass.announce(stack, "Normal", "DriftRepaired", `repaired ${list(repaired)}`);
  const message = `something keeps changing ${list(contested)}, so repairs are slowed. If it is right to, add the field to ignoreFields`;
  await pass.announce(stack, "Warning", "DriftContested", message);
}
