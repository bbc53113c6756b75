import { startDeadline, withDeadline } from "../base/deadline.js";
import { codeOf, messageOf } from "../base/errors.js";
import { reasonFor, writeConditions } from "../stack/api/conditions.js";
import { answerRequest, requestOn } from "../stack/api/request.js";
import { conditionOf, isInForce, isObserved, readStack, type Stack } from "../stack/api/stack.js";
import { areSameRecords } from "../stack/change/prepare.js";
import { Lease, underLease } from "../stack/lease/lease.js";
import { runRevisionStep } from "../stack/steps/revision.js";
import { InventoryStore } from "../stack/storage/inventory-store.js";
import { hasFinalizer, setFinalizer } from "../stack/storage/purge.js";
import type { ReconcileContext } from "./context.js";
import { checkDrift, type DriftPlan } from "./drift/check.js";
import { isTerminal } from "./failures.js";
import { install, repairCurrent } from "./install.js";
import { finalizeStack } from "./uninstall.js";

const wantsFinalizer = ({ spec }: Stack) => spec?.deletionPolicy === "Delete";
const isJudged = (stack: Stack) => conditionOf(stack, "Ready")?.observedGeneration === stack.metadata.generation;

/** Whether the Stack itself asks for nothing more. Its objects may still have drifted. */
export function isSettled(stack: Stack): boolean {
  if (stack.metadata.deletionTimestamp && !hasFinalizer(stack)) return true;
  if (hasFinalizer(stack) !== wantsFinalizer(stack) || requestOn(stack) || !isJudged(stack)) return false;
  const ready = conditionOf(stack, "Ready");
  if (stack.spec?.paused) return ready?.reason === "Paused";
  return !stack.metadata.deletionTimestamp && isInForce(stack) && ready?.status === "True";
}

/** Does what a Stack needs now. The Lease is taken only if that is a write. */
export async function reconcile(pass: ReconcileContext): Promise<void> {
  const { name, drift } = pass;
  const stack = await readStack(pass);
  const isWatched = stack && !stack.spec?.paused && !stack.metadata.deletionTimestamp;
  if (!isWatched) drift.forget(name);
  let finding: DriftPlan | undefined;
  if (!stack || isSettled(stack)) {
    if (!isWatched) return;
    try {
      // This scope ends with the pass, since the plan goes on reading while it is carried out.
      finding = await checkDrift({ ...pass, signal: startDeadline(pass.timeout, pass.signal).signal }, stack);
      if (!finding) return;
    } catch (error) {
      // The same fault will come again under the Lease, where it can be put in the status.
      if (!isTerminal(error)) throw error;
    }
  }
  const lease = await Lease.acquire(pass, pass.identity, (holder) =>
    pass.report({ type: "note", message: `waiting for ${holder}, who holds the Stack's Lease` }),
  );
  function guard(): void {
    pass.guard();
    lease.guard();
  }
  await underLease({ ...pass, guard }, lease, (held) => judged(held, finding));
}

/** Acts on the Stack, and leaves a verdict however that goes. */
async function judged(pass: ReconcileContext, finding: DriftPlan | undefined): Promise<void> {
  const found = await readStack(pass);
  if (!found) return;
  const isOwed = !found.metadata.deletionTimestamp && hasFinalizer(found) !== wantsFinalizer(found);
  const stack = isOwed ? await setFinalizer(pass, wantsFinalizer(found)) : found;
  if (!stack) return;
  try {
    await withDeadline(pass.timeout, pass.signal, (signal) => act({ ...pass, signal }, stack, finding));
  } catch (error) {
    pass.signal.throwIfAborted();
    const live = await readStack(pass);
    const state = isTerminal(error) ? "Stalled" : "Reconciling";
    const [reason, message] = [reasonFor(codeOf(error)), messageOf(error)];
    if (live && live.metadata.generation === stack.metadata.generation) {
      pass.guard();
      await writeConditions(pass, live, { state, reason, message });
      if (isTerminal(error)) await answerRequest(pass, stack);
    }
    await pass.announce(stack, "Warning", reason, message);
    throw error;
  }
  await answerRequest(pass, stack);
}

async function act(pass: ReconcileContext, found: Stack, finding: DriftPlan | undefined): Promise<unknown> {
  const isDeleted = found.metadata.deletionTimestamp !== undefined;
  if (isDeleted && !(hasFinalizer(found) && wantsFinalizer(found))) return setFinalizer(pass, false);
  const ledger = await InventoryStore.read(pass);
  if (isDeleted) return found.spec?.paused ? hold(pass, found) : finalizeStack(pass, found, ledger);

  const stopWatching = (error: unknown) => {
    // A run that failed halfway must not be woken by its own writes.
    pass.drift.forget(pass.name);
    throw error;
  };
  if (!isObserved(found) && isJudged(found)) {
    await repairCurrent(pass, found, ledger)
      .catch(stopWatching)
      .catch((error) => pass.report({ type: "warning", message: `drift was not repaired: ${messageOf(error)}` }));
  }
  const stack = await runRevisionStep(pass, found, ledger);
  const revision = stack.status?.desiredRevision;
  if (revision !== found.status?.desiredRevision)
    await pass.announce(
      stack,
      "Normal",
      "NewRevision",
      `generation ${stack.metadata.generation} is revision ${revision}`,
    );
  if (stack.spec?.paused) return hold(pass, stack);

  // Values that are made at install time must be made again, under the Lease.
  const stands =
    finding &&
    areSameRecords(finding, { stack, ledger }) &&
    !finding.planned.rendered.entries.some(({ volatile }) => volatile);
  return (stands ? install(pass, stack, finding.ledger, finding.planned) : install(pass, stack, ledger)).catch(
    stopWatching,
  );
}

async function hold(pass: ReconcileContext, stack: Stack): Promise<void> {
  const isDone =
    isInForce(stack) && !stack.metadata.deletionTimestamp && conditionOf(stack, "Ready")?.status === "True";
  const message = "the Stack is paused, so its objects are not written";
  await writeConditions(pass, stack, { state: isDone ? "Ready" : "Reconciling", reason: "Paused", message });
  await pass.announce(stack, "Normal", "Paused", message);
}
