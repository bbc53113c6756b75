import { codeOf } from "../../base/errors.js";
import { CRDS, getObject, type ResourceType } from "../../kube/resources.js";
import { definedKind } from "../../manifest/kinds.js";
import { isCrd, isNamespace, type KubeObject } from "../../manifest/object.js";
import { appliedDigest } from "../apply/conflicts.js";
import { foldManagers, release } from "../apply/managed-fields.js";
import { fingerprintOf } from "../inventory.js";
import type { Step } from "../model.js";
import { claim } from "../plan/object/object.js";
import { createPlanner } from "../plan/planner.js";
import { consentError } from "../policy/consents.js";
import { absence, hasReadiness, type Readiness, readinessOf } from "../readiness/rules.js";
import { untilReady } from "../readiness/wait.js";
import { addressOf, settleScope } from "../resource-types.js";
import { prepareCrd } from "./crd.js";
import { type Runner, reportObject } from "./runner.js";
import { isEstablishedInTurn, untilServed } from "./served.js";
import { awaitDeletion, deleteAndWait, despiteWebhooks, overwriteParts, writeObject } from "./write.js";

const PAST = { create: "created", update: "updated", replace: "replaced", adopt: "adopted", unknown: "applied" };

/** Carries out one object's part of the plan, in the stages that the graph asks for. */
export class StepRun {
  readonly #runner: Runner;
  readonly #step: Step;
  #isWritten = false;

  constructor(runner: Runner, step: Step) {
    this.#runner = runner;
    this.#step = step;
  }

  /** Writes the object, unless one of the target's own webhooks is down. */
  async attempt(): Promise<void> {
    const [runner, step] = [this.#runner, this.#step];
    if (step.unmanaged) {
      if (step.unmanaged.release) await runner.write(() => release(runner, addressOf(CRDS, step.item.ref), false));
      runner.inventory.entries.delete(step.item.id);
      this.#isWritten = true;
      return;
    }
    if (step.deferred) await this.#settle();
    const { item, type, live, change } = step;
    if (change.action === "unchanged" || !type) return this.#record(live);
    const address = addressOf(type, item.ref);
    // The kind's wanted version may not be served until its CRD has been written, but then it is.
    if (live?.metadata.deletionTimestamp) await awaitDeletion(runner, item, address, live);
    else if (live) {
      if (change.action === "adopt") await runner.write(() => foldManagers(runner, address, item.object, true));
      if (isCrd(item.ref)) await prepareCrd(runner, step, live);
      if (step.overwrite) await overwriteParts(runner, item, type, step.overwrite);
      if (change.action === "replace") await deleteAndWait(runner, item, address, live);
    }
    await this.#write(type, !(isNamespace(item.ref) && change.action === "create"));
  }

  /** Writes the object if the attempt could not, for as long as that takes. */
  async finish(): Promise<void> {
    if (!this.#isWritten && this.#step.type) await this.#write(this.#step.type, false);
  }

  async untilReady(): Promise<void> {
    const [runner, step] = [this.#runner, this.#step];
    const { item, type, live, change, unmanaged } = step;
    const isKnownGood =
      isCrd(item.ref) && change.action === "unchanged" && runner.inventory.entries.get(item.id)?.settled;
    if (!type || !hasReadiness(item.ref) || isKnownGood || (!live && !unmanaged) || (!runner.wait && !isCrd(item.ref)))
      return;
    function judge(object: KubeObject | undefined): Readiness {
      if (object) return readinessOf(object);
      if (unmanaged) return { state: "waiting", why: "it is unmanaged, and its owner has not provided it" };
      return absence(item.object);
    }
    const isServed =
      isCrd(item.ref) && change.action === "create" && !unmanaged && (await isEstablishedInTurn(runner, item.object));
    if (!isServed)
      await untilReady(runner, {
        address: addressOf(type, item.ref),
        // A write or read of a CRD gives only its metadata.
        known: live?.spec || !isCrd(item.ref) ? live : undefined,
        judge,
        onWaiting: (why) =>
          reportObject(runner, item, "waiting", isCrd(item.ref) && !unmanaged ? undefined : `is not ready: ${why}`),
      });
    if (isCrd(item.ref) && change.action !== "unchanged")
      runner.crdChanges.set(definedKind(item.object), performance.now());
  }

  async #write(type: ResourceType, yieldToWebhook: boolean): Promise<void> {
    const [runner, step] = [this.#runner, this.#step];
    const { item, change } = step;
    try {
      const stored = await writeObject(runner, { item, type, adopting: change.action === "adopt", yieldToWebhook });
      if (!stored) return;
      step.live = stored;
      reportObject(runner, item, "waiting", PAST[change.action as keyof typeof PAST]);
    } catch (error) {
      // Another Stack has just made the Namespace, which is then used like any that was there first.
      if (!isNamespace(item.ref) || codeOf(error) !== "other-stack") throw error;
      step.borrowed = true;
    }
    this.#record(step.live);
  }

  #record(live: KubeObject | undefined): void {
    const { inventory, target } = this.#runner;
    const { item, borrowed } = this.#step;
    this.#isWritten = true;
    if (borrowed) return void inventory.entries.delete(item.id);
    const entry = inventory.entries.get(item.id);
    inventory.entries.set(item.id, {
      ref: item.ref,
      operator: item.operator,
      from: target.operators.find(({ name }) => name === item.operator)?.digest,
      applied: appliedDigest(this.#runner, item),
      seen: live ? fingerprintOf(live) : entry?.seen,
      settled: entry?.settled,
      volatile: item.sensitivePaths?.length ? true : entry?.volatile,
    });
  }

  /** Does for a kind that was not served at plan time what the plan could not. */
  async #settle(): Promise<void> {
    const [runner, step] = [this.#runner, this.#step];
    const type = await untilServed(runner, step.item);
    const item = settleScope(runner, step.item, type);
    const live = await despiteWebhooks(runner, item, () =>
      getObject(runner.cluster, addressOf(type, item.ref), runner),
    );
    Object.assign(step, { item, type, live });
    Object.assign(step.change, {
      namespace: item.ref.namespace,
      action: "create",
      unresolved: undefined,
      notes: undefined,
    });
    if (live && !live.metadata.deletionTimestamp) claimNow(runner, step, live);
  }
}

/** Settles whose an object is that the plan did not see, and says whether we go on to write it. */
export function claimNow(runner: Runner, step: Step, live: KubeObject): boolean {
  const planner = createPlanner(runner);
  const isOurs = claim(planner, step, live);
  const missing = planner.requirements.filter(({ granted }) => !granted);
  if (missing.length > 0) throw consentError(missing);
  return isOurs;
}
