import { backoff, pause, withDeadline } from "../base/deadline.js";
import { LadingError, messageOf } from "../base/errors.js";

import { assertApplicable } from "../install/plan/plan.js";
import { runPlan } from "../install/run/run.js";
import { isApiError } from "../kube/api-error.js";
import { applyObject, deleteObject, patchObject } from "../kube/resources.js";
import { approvalsFor } from "./approvals.js";
import { isAtRest, type Prepared, prepareChange, readState } from "./change.js";
import { collectContent, storeContent } from "./content.js";
import { runInstallStep } from "./install-step.js";
import { Lease } from "./lease.js";
import { collectGarbage, contentInUse, ROLLBACK_ANNOTATION, runRevisionStep } from "./revision-step.js";
import { ensureSystem } from "./setup.js";
import { STACKS, type Stack, type StackContext, stackAddress } from "./stack.js";

export interface CommitSettings {
  wait: boolean;
  /** Only the plan with this id may be applied. */
  expect?: string | undefined;
  /** Time has passed since the plan was made, as when someone was asked. */
  isStale?: boolean | undefined;
  /** Deletes the Stack and its content once it has no components. */
  purge?: boolean | undefined;
  /** Is given the plan that is carried out, if it had to be made again. */
  onReplan?: ((prepared: Prepared) => void) | undefined;
}

export function assertExpected({ id }: Prepared, expected: string | undefined): void {
  if (expected === undefined || expected === id) return;
  throw new LadingError(
    "plan-changed",
    `the plan is now ${id}, not ${expected}: the project or the cluster has changed`,
    {
      hint: "Look at the new plan with `lading plan`. Nothing was applied.",
    },
  );
}

/** Carries out a prepared change: it takes the Lease, writes the spec, and runs both steps. Gives the Stack as it then is. */
export async function commitChange(
  outer: StackContext,
  first: Prepared,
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
  const lease = await Lease.acquire(outer);
  try {
    return await withDeadline(undefined, AbortSignal.any([outer.signal, lease.lost]), async (signal) => {
      const context = { ...outer, signal };
      const prepared = await refreshed(context, first, settings);
      const { ledger, rendered } = prepared;
      const written = await writeSpec(context, prepared);
      const revised = await runRevisionStep(context, written, ledger, rendered);
      if (revised.metadata.generation !== written.metadata.generation) {
        throw new LadingError(
          "plan-changed",
          `someone else changed the Stack ${context.name} while this run was starting`,
          { hint: "Run it again." },
        );
      }
      const stack = await runInstallStep(context, revised, ledger, prepared, {
        wait: settings.wait,
        guard: () => lease.guard(),
      });
      if (settings.purge) return purge(context, prepared);
      await collectGarbage(context, ledger).catch((error) =>
        context.report({ type: "warning", message: `old content was not collected: ${messageOf(error)}` }),
      );
      return stack;
    });
  } finally {
    await lease.release();
  }
}

/** The plan was made without the Lease, so it stands only if nobody has been at work since. */
async function refreshed(context: StackContext, first: Prepared, settings: CommitSettings): Promise<Prepared> {
  const { stack, ledger } = await readState(context);
  const isSame =
    stack?.metadata.resourceVersion === first.stack?.metadata.resourceVersion &&
    ledger.version === first.ledger.version;
  if (isSame && !settings.isStale && !first.rendered.entries.some(({ volatile }) => volatile)) return first;
  const again = await prepareChange(context, first.request, true);
  settings.onReplan?.(again);
  assertApplicable(again.plan);
  assertExpected(again, settings.expect);
  return again;
}

/** Stores the content, and then the spec that refers to it. */
export async function writeSpec(
  context: StackContext,
  { stack, ledger, rendered, inputs, request, wish, plan }: Prepared,
): Promise<Stack> {
  const { cluster, name, signal } = context;
  if (rendered.blobs.size > 0) await storeContent(context, rendered.blobs, await contentInUse(context, stack, ledger));
  const approvals = approvalsFor(rendered.contentID, plan.requirements, wish.orphan);
  const rollback = wish.rollbackTo === undefined ? undefined : `${wish.rollbackTo} ${rendered.contentID}`;
  const spec = { ...inputs, environment: request.environment, approvals: approvals.length > 0 ? approvals : undefined };
  if (stack) {
    // An apply would leave what another manager added, such as a variable, and the server refuses one that empties the spec.
    const whole = Object.fromEntries(Object.entries(spec).map(([field, value]) => [field, value ?? null]));
    const patch = { metadata: { annotations: { [ROLLBACK_ANNOTATION]: rollback ?? null } }, spec: whole };
    return (await patchObject(cluster, stackAddress(name), patch, { manager: MANAGER, signal })) as Stack;
  }
  const body = { apiVersion: STACKS.apiVersion, kind: STACKS.kind, metadata: { name }, spec };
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

/** The inventory outlives the Stack while it lists objects that were kept, so that they can still be deleted or taken up again. */
async function purge(context: StackContext, { ledger }: Prepared): Promise<undefined> {
  await collectContent(context, new Set(), 0);
  if (ledger.inventory.entries.size === 0) await ledger.remove();
  await deleteObject(context.cluster, stackAddress(context.name), context);
  return undefined;
}
