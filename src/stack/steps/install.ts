import { unique } from "../../base/collections.js";
import { withDeadline } from "../../base/deadline.js";
import { codeOf, messageOf } from "../../base/errors.js";
import { isApplied } from "../../install/inventory.js";
import { changesCluster } from "../../install/model.js";
import { assertApplicable } from "../../install/plan/plan.js";
import { runPlan } from "../../install/run/run.js";
import { pastWebhooks } from "../../install/run/webhooks.js";
import { describeApplySet } from "../api/apply-set.js";
import { reasonFor, writeConditions } from "../api/conditions.js";
import { isInForce, type Stack, type StackContext } from "../api/stack.js";
import type { InventoryStore } from "../storage/inventory-store.js";
import type { Planned } from "./planning.js";

export interface InstallSettings {
  wait: boolean;
  /** Throws once the Lease is lost. */
  guard(): void;
  /** Whether this failure is the last word, or will be tried again. Without it, every failure is. */
  isTerminal?: ((error: unknown) => boolean) | undefined;
}

/** What is still written after the deadline or Ctrl-C gets this long each. */
const AFTERMATH_MILLISECONDS = 1000;

/** Applies the desired revision by this plan, prunes, and then writes `currentRevision`. The caller holds the Lease. */
export async function runInstallStep(
  context: StackContext,
  found: Stack,
  ledger: InventoryStore,
  { session, plan, rendered }: Planned,
  settings: InstallSettings,
): Promise<Stack> {
  const revision = found.status?.desiredRevision ?? "";
  let stack = found;
  function record<T>(write: (scope: StackContext) => Promise<T>): Promise<T> {
    settings.guard();
    return context.signal.aborted
      ? withDeadline(AFTERMATH_MILLISECONDS, undefined, (signal) => write({ ...context, signal }))
      : // A webhook that this run has just installed may cover these writes too.
        (pastWebhooks(context.signal, () => write(context)) as Promise<T>);
  }
  try {
    assertApplicable(plan);
    if (changesCluster(plan) || !isInForce(stack)) {
      stack = await record((scope) =>
        writeConditions(scope, stack, {
          state: "Reconciling",
          reason: "Installing",
          message: `installing revision ${revision}`,
        }),
      );
    }
    await record((scope) => describeApplySet(scope, stack, session));
    await runPlan({ ...session, signal: context.signal, report: context.report }, plan, {
      ...settings,
      save: () => record(({ signal }) => ledger.save(signal)),
    });
    const { operators } = ledger.inventory;
    const left = unique([
      ...session.target.operators.filter((one) => !isApplied(operators.get(one.name), one)).map(({ name }) => name),
      ...[...operators.keys()].filter((name) => !session.target.operators.some((one) => one.name === name)),
    ]);
    if (left.length > 0) {
      const message = `revision ${revision} is not current yet: an earlier run left ${left.join(", ")} unfinished`;
      context.report({ type: "warning", message });
      return await record((scope) => writeConditions(scope, stack, { state: "Stalled", reason: "Partial", message }));
    }
    if (rendered.entries.some(({ volatile }) => volatile))
      await (await import("../../values/generated/provider.js")).forgetVolatile({ ...context, stack: context.name });
    const listed = stack.status?.revisions?.map(({ name }) => name) ?? [];
    ledger.applied = unique([...ledger.applied, revision]).filter((name) => listed.includes(name));
    await record(({ signal }) => ledger.save(signal));
    return await record((scope) =>
      writeConditions(scope, stack, {
        state: "Ready",
        reason: "Applied",
        message: `revision ${revision} is applied`,
        current: revision,
      }),
    );
  } catch (error) {
    const state = (settings.isTerminal?.(error) ?? true) ? "Stalled" : "Reconciling";
    const verdict = { state, reason: reasonFor(codeOf(error)), message: messageOf(error) } as const;
    await Promise.resolve()
      .then(() => record((scope) => writeConditions(scope, stack, verdict)))
      .catch(() => {});
    throw error;
  }
}
