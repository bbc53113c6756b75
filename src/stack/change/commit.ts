import { backoff, pause } from "../../base/deadline.js";
import { LadingError, messageOf } from "../../base/errors.js";
import { changesOf } from "../../install/model.js";
import { assertApplicable } from "../../install/plan/plan.js";
import { runPlan } from "../../install/run/run.js";
import { isApiError } from "../../kube/api-error.js";
import { applyObject, patchObject } from "../../kube/resources.js";
import { approvalsFor } from "../api/approvals.js";
import { newRequest, REQUEST_ANNOTATION } from "../api/request.js";
import { ensureSystem } from "../api/setup.js";
import { STACKS, type Stack, type StackContext, stackAddress } from "../api/stack.js";
import { newIdentity } from "../lease/identity.js";
import { isControllerUp, leaseUnlessController } from "../lease/leader.js";
import { Lease, underLease } from "../lease/lease.js";
import { runInstallStep } from "../steps/install.js";
import { collectGarbage, contentInUse, ROLLBACK_ANNOTATION, runRevisionStep } from "../steps/revision.js";
import { storeContent } from "../storage/content.js";
import { purge } from "../storage/purge.js";
import { followController, overtakenError } from "./follow.js";
import { areSameRecords, isAtRest, type PreparedChange, prepareChange, readRecords } from "./prepare.js";

export interface CommitSettings {
  wait: boolean;
  /** Only the plan with this id may be applied. */
  expect?: string | undefined;
  /** Time has passed since the plan was made, as when someone was asked. */
  isStale?: boolean | undefined;
  /** Deletes the Stack and its content once it has no components. */
  purge?: boolean | undefined;
  /** Is given the plan that is carried out, if it had to be made again. */
  onReplan?: ((prepared: PreparedChange) => void) | undefined;
}

export function assertExpected({ id }: PreparedChange, expected: string | undefined): void {
  if (expected === undefined || expected === id) return;
  throw new LadingError(
    "plan-changed",
    `the plan is now ${id}, not ${expected}: the project or the cluster has changed`,
    {
      hint: "Look at the new plan with `lading plan`. Nothing was applied.",
    },
  );
}

/**
 * Carries out a prepared change, and gives the Stack as it then is. It writes the spec, and leaves both steps to the
 * controller. While there is none, it takes the Lease and runs them itself.
 */
export async function commitChange(
  outer: StackContext,
  first: PreparedChange,
  settings: CommitSettings,
): Promise<Stack | undefined> {
  assertApplicable(first.plan);
  assertExpected(first, settings.expect);
  if (isAtRest(first) && !settings.purge) {
    // Nothing is written, so no Lease is needed, but the caller is still owed ready workloads.
    await runPlan({ ...first.session, signal: outer.signal }, first.plan, {
      wait: settings.wait,
      guard() {},
      save: async () => {},
    });
    return first.stack;
  }
  await ensureSystem(outer);
  let [change, terms] = [first, settings];
  for (let isLed = await isControllerUp(outer); ; isLed = !isLed) {
    if (!isLed) {
      const lease = await leaseUnlessController(outer);
      if (lease) return underLease(outer, lease, (context) => runAlone(context, lease, change, terms));
      continue;
    }
    change = await refreshed(outer, change, terms, false);
    const stack = await handOver(outer, change, settings);
    if (stack) return settings.purge ? purgeAfterController(outer, stack) : stack;
    outer.report({ type: "note", message: "The controller has stopped, so this run takes over." });
    // The spec is written and perhaps half applied: the same wish stands, and the plan that was agreed to cannot.
    const { wish } = change;
    change = { ...change, request: { ...change.request, desiredSpec: async () => wish } };
    terms = { ...settings, expect: undefined, isStale: true };
  }
}

async function runAlone(
  context: StackContext,
  lease: Lease,
  first: PreparedChange,
  settings: CommitSettings,
): Promise<Stack | undefined> {
  const prepared = await refreshed(context, first, settings, true);
  const { ledger, rendered } = prepared;
  const written = await writeSpec(context, prepared);
  const revised = await runRevisionStep(context, written, ledger, rendered);
  if (revised.metadata.generation !== written.metadata.generation) throw overtakenError(context);
  const stack = await runInstallStep(context, revised, ledger, prepared, {
    wait: settings.wait,
    guard: () => lease.guard(),
  });
  if (settings.purge) return purge(context, ledger);
  await collectGarbage(context, ledger).catch((error) =>
    context.report({ type: "warning", message: `old content was not collected: ${messageOf(error)}` }),
  );
  return stack;
}

/** Writes the spec, and follows the controller's work on it. Gives nothing if the controller stops first. */
async function handOver(context: StackContext, prepared: PreparedChange, { wait }: CommitSettings) {
  const request = newRequest({ wait, only: prepared.wish.only });
  const written = await writeSpec(context, prepared, request);
  context.report({ type: "note", message: "The spec is written, and the controller applies it." });
  const stack = await followController(context, written);
  if (stack) for (const change of changesOf(prepared.plan)) change.outcome = "done";
  return stack;
}

async function purgeAfterController(outer: StackContext, emptied: Stack): Promise<undefined> {
  const lease = await Lease.acquire(outer, newIdentity(), () => {});
  return underLease(outer, lease, async (context) => {
    const { stack, ledger } = await readRecords(context);
    if (stack && stack.metadata.generation !== emptied.metadata.generation) throw overtakenError(context);
    return purge(context, ledger);
  });
}

/** The plan was made without the Lease, so it stands only if nobody has been at work since. */
async function refreshed(
  context: StackContext,
  first: PreparedChange,
  settings: CommitSettings,
  persist: boolean,
): Promise<PreparedChange> {
  const mustPersist = persist && first.rendered.entries.some(({ volatile }) => volatile);
  if (!settings.isStale && !mustPersist && areSameRecords(await readRecords(context), first)) return first;
  const again = await prepareChange(context, first.request, persist);
  settings.onReplan?.(again);
  assertApplicable(again.plan);
  assertExpected(again, settings.expect);
  return again;
}

/** Stores the content, and then the spec that refers to it. */
async function writeSpec(
  context: StackContext,
  { stack, ledger, rendered, inputs, request, wish, plan }: PreparedChange,
  asked?: string,
): Promise<Stack> {
  const { cluster, name, signal } = context;
  if (rendered.blobs.size > 0) await storeContent(context, rendered.blobs, await contentInUse(context, stack, ledger));
  const approvals = approvalsFor(rendered.contentID, plan.requirements, wish.orphan);
  const rollback = wish.rollbackTo === undefined ? undefined : `${wish.rollbackTo} ${rendered.contentID}`;
  const spec = { ...inputs, environment: request.environment, approvals: approvals.length > 0 ? approvals : undefined };
  if (stack) {
    // An apply would leave what another manager added, such as a variable, and the server refuses one that empties the spec.
    const whole = Object.fromEntries(Object.entries(spec).map(([field, value]) => [field, value ?? null]));
    const annotations = { [ROLLBACK_ANNOTATION]: rollback ?? null, [REQUEST_ANNOTATION]: asked ?? null };
    const patch = { metadata: { annotations }, spec: whole };
    return (await patchObject(cluster, stackAddress(name), patch, { manager: MANAGER, signal })) as Stack;
  }
  const metadata = { name, annotations: asked && { [REQUEST_ANNOTATION]: asked } };
  const body = { apiVersion: STACKS.apiVersion, kind: STACKS.kind, metadata, spec };
  for (let attempt = 0; ; attempt++) {
    try {
      return (await applyObject(cluster, stackAddress(name), body, { manager: MANAGER, force: true, signal })) as Stack;
    } catch (error) {
      // Among several API servers, one may not serve a CRD yet that another has established.
      if (!isApiError(error, "not-served") || attempt > 8) throw error;
      await pause(backoff(attempt), signal);
    }
  }
}

const MANAGER = "lading";
