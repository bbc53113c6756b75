import { LadingError } from "../../base/errors.js";
import { recordAt, sameJson } from "../../base/json.js";
import { isApiError } from "../../kube/api-error.js";
import { definedKind } from "../../manifest/kinds.js";
import type { KubeObject } from "../../manifest/object.js";
import { isCrd, isNamespace } from "../../manifest/object.js";
import type { ApplyResult } from "../apply/conflicts.js";
import { release } from "../apply/managed-fields.js";
import type { Action } from "../change.js";
import { crdAddress } from "../crds.js";
import type { Preparation, Step } from "../plan/model.js";
import { needsWrite } from "../plan/model.js";
import { takeoverOf } from "../plan/object/outcome.js";
import { emptyCrdLoss } from "../policy/assess.js";
import { awaitsFirstConsumer } from "../readiness/claims.js";
import { isWaitedFor, readinessCheckFor } from "../readiness/custom.js";
import type { Readiness } from "../readiness/rules.js";
import { readinessOf, readinessWhenGone, waiting } from "../readiness/rules.js";
import { untilReady } from "../readiness/wait.js";
import { addressOf } from "../resource-types.js";
import type { Run } from "./context.js";
import { reportBlocked, reportObject } from "./context.js";
import { migrateResources, removeConversion } from "./crds/versions.js";
import { appearedError, decideAtRunTime, decideOn, isDefaultOfNewNamespace } from "./late-decision.js";
import { awaitDeletion, deleteAndWait, deletionRefusedError } from "./removal/delete.js";
import { ObjectReplaced, overwriteParts, takeOverFields, writeObject } from "./write.js";

const PAST_TENSE: Partial<Record<Action, string>> = {
  create: "created",
  update: "updated",
  replace: "replaced",
  adopt: "adopted",
  unknown: "applied",
};

/** Executes one step of the plan, in the stages that the graph asks for. */
export class StepRun {
  readonly #run: Run;
  readonly #planned: Step;
  /** The planned step, or the one that took its place once the run had read the object. */
  #step: Step;
  #live: KubeObject | undefined;
  #isApplied = false;

  constructor(run: Run, step: Step) {
    this.#run = run;
    this.#planned = step;
    this.#step = step;
    this.#live = step.live;
  }

  get step(): Step {
    return this.#step;
  }

  /** The object as it was last read or written: at least its metadata. */
  get live(): KubeObject | undefined {
    return this.#live;
  }

  /** Whether the object has been written, or was reached and needed no write. */
  get isApplied(): boolean {
    return this.#isApplied;
  }

  /** Writes the object, unless one of the Stack's own webhooks is down. */
  async attempt(): Promise<void> {
    const run = this.#run;
    if (this.#step.kind === "deferred") this.revise(await decideAtRunTime(run, this.#step.item));
    const step = this.#step;
    const { item } = step;
    if (needsWrite(step)) await run.remove(run.plan.displaced.get(this.#planned.item.id) ?? []);
    switch (step.kind) {
      case "unmanaged":
        if (step.hasMarks) await run.write(() => release(run.connection, crdAddress(item.ref.name), false));
        return run.inventory.forget(item.ref);
      case "shared":
        return run.inventory.forget(item.ref);
      case "unchanged":
        this.#isApplied = true;
        return run.inventory.recordObject(item, step.live, step.unapplied);
      case "create":
        if (step.live) await awaitDeletion(run, item, addressOf(step.type, item.ref), step.live);
        break;
      case "update":
        for (const preparation of step.preparations) await prepare(run, step, preparation);
        break;
      case "replace":
        await deleteForReplacement(run, step);
        break;
      default:
        throw new LadingError("internal", `a step that is ${step.kind} cannot be run`);
    }
    // Nothing in a new Namespace can be written without it, so there is no use in going on.
    await this.#write(!(isNamespace(item.ref) && step.kind === "create"));
  }

  /** Writes the object if `attempt` could not, and waits for the webhook for as long as that takes. */
  async finish(): Promise<void> {
    while (!this.#isApplied && isWriteStep(this.#step)) await this.#write(false);
  }

  /** Applies the object once more, by a step that fits what a hook has left of it. */
  async repeat(step: Step): Promise<void> {
    const outcome = this.#run.changes.outcomeOf(this.#planned);
    const isReported = this.#step.kind !== "unchanged" || step.kind === "unchanged";
    this.revise(isReported ? { ...step, change: this.#step.change } : step);
    this.#isApplied = false;
    await this.attempt();
    await this.finish();
    if (!outcome) return;
    this.#run.changes.finish(this.#planned, outcome);
    reportObject(this.#run, step.item, "done");
  }

  /** Takes the object as it is now for the result of this step. */
  accept(live: KubeObject): void {
    const { inventory, changes } = this.#run;
    const { item } = this.#step;
    this.#live = live;
    changes.record(this.#planned, { live });
    inventory.recordObject(item, live, inventory.current.entries.get(item.id)?.unapplied);
  }

  async untilReady(): Promise<void> {
    const [run, step, live] = [this.#run, this.#step, this.#live];
    const [{ item }, { desired }] = [step, run.plan.request];
    if (isCrd(item.ref)) return untilEstablished(run, step, live);
    if (!run.wait || !live || !("type" in step) || !step.type || !isWaitedFor(desired, item)) return;
    if (await awaitsFirstConsumer(run.connection, desired.items, live)) return;
    const check = await readinessCheckFor(desired, item);
    await untilReady(run.connection, {
      address: addressOf(step.type, item.ref),
      known: live,
      readiness: (object) => (object ? check(object) : readinessWhenGone(item.object)),
      onWaiting: (why) => reportBlocked(run, item, `is not ready: ${why}`),
    });
  }

  async #write(stopAtOwnWebhook: boolean): Promise<void> {
    const [run, step] = [this.#run, this.#step];
    if (!isWriteStep(step)) return;
    const { item, type, change } = step;
    const target = step.kind === "update" ? { live: step.live, takeover: takeoverOf(step) } : { createOnly: true };
    let applied: ApplyResult | undefined;
    try {
      applied = await writeObject(run, { item, type, stopAtOwnWebhook, ...target });
    } catch (error) {
      const hasAppeared = step.kind !== "update" && isApiError(error, "conflict", "field-conflict");
      if (!hasAppeared && !(error instanceof ObjectReplaced)) throw error;
      // Someone has created or deleted it since the plan, or an earlier attempt of ours created it and lost the reply.
      const found = await decideOn(run, item, type);
      if (found.change.action === "adopt" && !isDefaultOfNewNamespace(run.plan, item.ref)) throw appearedError();
      this.revise(found.kind === "update" ? { ...found, change } : found);
      return this.attempt();
    }
    if (!applied) return;
    this.#isApplied = true;
    this.#live = applied.result;
    run.changes.record(this.#planned, { live: applied.result });
    run.inventory.recordObject(item, applied.result, applied.unapplied);
    reportObject(run, item, "waiting", PAST_TENSE[change.action]);
  }

  /** Puts another step in the place of the planned one. */
  revise(step: Step): void {
    this.#step = step;
    this.#live = step.live;
    this.#run.changes.record(this.#planned, { id: step.item.id, change: step.change, live: step.live });
  }
}

type StepOf<Kind> = Extract<Step, { kind: Kind }>;

const isWriteStep = (step: Step): step is StepOf<"create" | "update" | "replace"> =>
  step.kind === "create" || step.kind === "update" || step.kind === "replace";

async function prepare(run: Run, { item, type, live }: StepOf<"update">, preparation: Preparation): Promise<void> {
  switch (preparation.kind) {
    case "take-over":
      return takeOverFields(run, item, type, preparation.takeover);
    case "migrate":
      return migrateResources(run, item, live, preparation.versions);
    case "remove-conversion":
      return removeConversion(run, item);
    case "overwrite":
      return overwriteParts(run, item, type, preparation.paths);
  }
}

async function deleteForReplacement(run: Run, { item, type, live }: StepOf<"replace">): Promise<void> {
  const result = await deleteAndWait(run, item, {
    address: addressOf(type, item.ref),
    askedAt: performance.now(),
    adopted: live.metadata.uid,
    isReplacement: true,
    exempt: emptyCrdLoss,
  });
  if (result.outcome === "held") throw deletionRefusedError(result.reason);
}

/** Only a new name can clash, so an established CRD stays so through an update that keeps its names. */
function staysEstablished({ kind, item, live }: Step): boolean {
  if (kind !== "update" || readinessOf(live).state !== "ready") return false;
  const names = recordAt(item.object, "spec", "names");
  const defaults = { singular: `${names.kind}`.toLowerCase(), listKind: `${names.kind}List` };
  return sameJson({ ...defaults, ...names }, recordAt(live, "status", "acceptedNames"));
}

async function untilEstablished(run: Run, step: Step, live: KubeObject | undefined): Promise<void> {
  const { item, kind } = step;
  if (kind === "unchanged" && run.plan.request.inventory.entries.get(item.id)?.settled) return;
  const absent: Readiness =
    kind === "unmanaged"
      ? waiting("it is unmanaged, and its owner has not provided it")
      : readinessWhenGone(item.object);
  const isEstablished = kind === "create" ? await run.crds.appearsInDiscovery(item.object) : staysEstablished(step);
  if (!isEstablished) {
    await untilReady(run.connection, {
      address: crdAddress(item.ref.name),
      // A write of a CRD gives only its metadata, and so do most reads.
      known: live?.spec ? live : undefined,
      readiness: (object) => (object ? readinessOf(object) : absent),
      onWaiting: (why) =>
        kind === "unmanaged" ? reportBlocked(run, item, `is not ready: ${why}`) : reportObject(run, item, "waiting"),
    });
  }
  if (kind !== "unchanged") run.crds.noteChange(definedKind(item.object));
}
