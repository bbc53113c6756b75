import { describeObject } from "../../../base/errors.js";
import type { Address } from "../../../kube/resources.js";
import type { DesiredObject } from "../../model.js";
import { errorAbout, warn } from "../../object-errors.js";
import { isDeletableHook, replacesEarlierHook } from "../../plan/hooks/phases.js";
import type { HookRun } from "../../plan/model.js";
import { takeoverOf } from "../../plan/object/outcome.js";
import { ownMarkLoss } from "../../policy/assess.js";
import type { DeletionResult } from "../../policy/guard.js";
import { hookReadiness, readinessWhenGone } from "../../readiness/rules.js";
import { untilReady } from "../../readiness/wait.js";
import { addressOf, typeToWrite, withKnownScope } from "../../resource-types.js";
import { runsPods } from "../../workloads.js";
import type { Run } from "../context.js";
import { reportBlocked, reportObject } from "../context.js";
import { untilServed } from "../crds/served.js";
import { assertMayAdopt, decideOn } from "../late-decision.js";
import { deleteAndWait, heldBackError } from "../removal/delete.js";
import { writeObject } from "../write.js";

/** A hook's object that this run has written. */
interface WrittenHook {
  item: DesiredObject;
  address: Address;
}

/** Runs one phase's hooks one after another, as Helm does, and records that the phase is done. */
export async function runHooks(run: Run, { operator, phase, items }: HookRun): Promise<void> {
  const written: WrittenHook[] = [];
  let askedAt = performance.now();
  for (const item of items) {
    try {
      const hook = await writeHook(run, item, askedAt);
      if (hook && isDeletableHook(item.ref)) written.push(hook);
      if (hook && runsPods(item.ref) && run.wait) {
        await untilReady(run.connection, {
          address: hook.address,
          known: hook.live,
          readiness: (object) => (object ? hookReadiness(object) : readinessWhenGone(hook.live)),
          onWaiting: (why) => reportBlocked(run, item, `runs as a ${phase} hook: ${why}`),
        });
        askedAt = performance.now();
      }
      reportObject(run, item, "done", `ran as a ${phase} hook`);
    } catch (error) {
      reportObject(run, item, "failed");
      if (!run.connection.signal.aborted) {
        await deleteByPolicy(
          run,
          "hook-failed",
          written.filter((hook) => hook.item.id === item.id),
        );
        await deleteByPolicy(
          run,
          "hook-succeeded",
          written.filter((hook) => hook.item.id !== item.id),
        );
      }
      throw errorAbout(run.connection, item, error);
    }
  }
  // A Job that was not waited for may still need the hooks before it.
  if (run.wait || !items.some(({ ref }) => runsPods(ref))) await deleteByPolicy(run, "hook-succeeded", written);
  run.inventory.recordHooksDone(operator, phase);
  await run.inventory.save();
}

/** Writes a hook's object, after deleting an earlier one if its policy says so and the guard agrees. */
async function writeHook(run: Run, planned: DesiredObject, askedAt: number) {
  const { desired } = run.plan.request;
  const type = (await typeToWrite(run.connection, desired, planned)) ?? (await untilServed(run, planned));
  const item = withKnownScope(desired, planned, type);
  const address = addressOf(type, item.ref);
  const step = assertMayAdopt(run, await decideOn(run, item, type));
  if (step.kind === "shared") return undefined;
  if (step.change.action === "adopt")
    warn(run.connection, `the hook ${describeObject(item.ref)} takes over an object that is not this Stack's`);
  let takeover = step.kind === "update" ? takeoverOf(step) : undefined;
  if (step.live && replacesEarlierHook(item)) {
    const result = await deleteHook(run, { item, address }, askedAt, step.live.metadata.uid);
    if (result.outcome !== "held") takeover = undefined;
    else if (runsPods(item.ref)) throw heldBackError(result.reason);
    else
      warn(
        run.connection,
        `the hook ${describeObject(item.ref)} is updated in place, and not deleted first: ${result.reason}`,
      );
  }
  reportObject(run, item, "waiting");
  const applied = await writeObject(run, { item, type, takeover });
  return applied && { item, address, live: applied.result };
}

function deleteHook(
  run: Run,
  { item, address }: WrittenHook,
  askedAt: number,
  adopted?: string,
): Promise<DeletionResult> {
  return deleteAndWait(run, item, {
    address,
    askedAt,
    adopted,
    isReplacement: true,
    exempt: (live) => ownMarkLoss(item, live),
  });
}

async function deleteByPolicy(run: Run, policy: string, hooks: readonly WrittenHook[]): Promise<void> {
  const askedAt = performance.now();
  for (const hook of hooks.toReversed().filter(({ item }) => item.hook?.deletePolicies.includes(policy))) {
    const { ref, operator } = hook.item;
    const result = await deleteHook(run, hook, askedAt);
    if (result.outcome !== "held") run.inventory.forget(ref);
    else {
      run.inventory.recordKept({ ref, operator, hook: true }, result.reason);
      warn(
        run.connection,
        `the hook ${describeObject(ref)} is kept in spite of its policy ${policy}: ${result.reason}`,
      );
    }
  }
}
