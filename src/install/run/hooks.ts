import { type Address, getObject } from "../../kube/resources.js";
import { isNamespace, type KubeObject } from "../../manifest/object.js";
import type { DesiredObject, HookRun } from "../model.js";
import { errorAbout } from "../object-errors.js";
import { REMOVED } from "../plan/hooks.js";
import { newStep } from "../plan/object/object.js";
import { isVolume } from "../policy/user-data.js";
import { absence, hookReadiness } from "../readiness/rules.js";
import { untilReady } from "../readiness/wait.js";
import { addressOf, settleScope, typeToWrite } from "../resource-types.js";
import { type Runner, reportObject } from "./runner.js";
import { untilServed } from "./served.js";
import { claimNow } from "./step.js";
import { deleteAndWait, writeObject } from "./write.js";

interface Made {
  item: DesiredObject;
  address: Address;
  live: KubeObject;
}

/** Runs one phase's hooks one after another, as Helm does, and records that the phase is done. */
export async function runHooks(runner: Runner, { operator, phase, items }: HookRun): Promise<void> {
  const made: Made[] = [];
  async function clear(policy: string, hooks: readonly Made[]): Promise<void> {
    for (const { item, address, live } of hooks.toReversed()) {
      if (!item.hook?.deletePolicies.includes(policy)) continue;
      await deleteAndWait(runner, item, address, live);
      runner.inventory.entries.delete(item.id);
    }
  }
  for (const item of items) {
    try {
      await runHook(runner, item, phase, made);
      reportObject(runner, item, "done", `ran as a ${phase} hook`);
    } catch (error) {
      reportObject(runner, item, "failed");
      if (!runner.signal.aborted) {
        await clear(
          "hook-failed",
          made.filter((hook) => hook.item.id === item.id),
        );
        await clear(
          "hook-succeeded",
          made.filter((hook) => hook.item.id !== item.id),
        );
      }
      throw errorAbout(item, error);
    }
  }
  // A Job that was not waited for may still need the hooks before it.
  if (runner.wait || !items.some(runsPods)) await clear("hook-succeeded", made);

  const digest = runner.target.operators.find(({ name }) => name === operator)?.digest ?? REMOVED;
  const record = runner.inventory.operators.get(operator) ?? { needs: [] };
  const phases = record.hooksDone?.digest === digest ? record.hooksDone.phases : [];
  runner.inventory.operators.set(operator, { ...record, hooksDone: { digest, phases: [...phases, phase] } });
  await runner.save();
}

const runsPods = ({ ref }: DesiredObject) => /^(batch\/v1 Job|v1 Pod)$/.test(`${ref.apiVersion} ${ref.kind}`);

async function runHook(runner: Runner, written: DesiredObject, phase: string, made: Made[]): Promise<void> {
  const type = (await typeToWrite(runner, written)) ?? (await untilServed(runner, written));
  const item = settleScope(runner, written, type);
  const address = addressOf(type, item.ref);
  const old = await getObject(runner.cluster, address, runner);
  const step = newStep(item);
  if (old && !claimNow(runner, step, old)) return;
  // A Job cannot run twice, so one that is left from an earlier run goes whatever its policy. What holds data stays.
  const holdsData = isNamespace(item.ref) || isVolume(item.ref);
  const mustGo = runsPods(item) || (item.hook?.deletePolicies.includes("before-hook-creation") && !holdsData);
  if (old && mustGo) await deleteAndWait(runner, item, address, old);

  reportObject(runner, item, "waiting");
  const live = await writeObject(runner, { item, type, adopting: step.change.action === "adopt" });
  if (!live) return;
  if (!holdsData) made.push({ item, address, live });
  if (!runsPods(item) || !runner.wait) return;
  await untilReady(runner, {
    address,
    known: live,
    judge: (object) => (object ? hookReadiness(object) : absence(live)),
    onWaiting: (why) => reportObject(runner, item, "waiting", `runs as a ${phase} hook: ${why}`),
  });
}
