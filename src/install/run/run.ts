import { groupBy, unique } from "../../base/collections.js";
import { createLimiter } from "../../base/concurrency.js";
import { describeObject, LadingError } from "../../base/errors.js";
import { listSome, plural } from "../../base/text.js";
import { builtinType } from "../../kube/resources.js";
import { idOf } from "../../manifest/object.js";
import { isApplied, recordOf } from "../inventory.js";
import { type DesiredObject, type InstallPlan, isSelected, needsWrite, type Session, type Step } from "../model.js";
import { errorAbout } from "../object-errors.js";
import type { NodeResult } from "../order/graph.js";
import { node, parseNode } from "../order/nodes.js";
import { absence, apiServiceReadiness } from "../readiness/rules.js";
import { untilReady } from "../readiness/wait.js";
import { addressOf } from "../resource-types.js";
import { runHooks } from "./hooks.js";
import { predecessorsOf, removeTogether, runRemovals } from "./remove.js";
import { type Runner, type RunSettings, reportObject } from "./runner.js";
import { StepRun } from "./step.js";
import { configures } from "./webhooks.js";

/** The API server's work on large CRDs is the limit: more writes in flight only queue there. */
const WRITE_WIDTH = 8;

/**
 * Carries out a plan, and sets each change's `outcome`, also when it fails. It keeps `session.inventory` up to date,
 * and saves it before the first write and at the end.
 */
export async function runPlan(session: Session, plan: InstallPlan, settings: RunSettings): Promise<void> {
  const limit = createLimiter(WRITE_WIDTH);
  const write: Runner["write"] = (work) =>
    limit(() => {
      session.signal.throwIfAborted();
      settings.guard();
      return work();
    });
  const runner: Runner = {
    ...{ ...session, ...settings, write, crdChanges: new Map(), listings: new Map() },
    isOwnWebhook: (name) =>
      plan.steps.some(({ item, live }) => configures(item.object, name) || configures(live, name)),
    removeWebhook: (name) =>
      removeTogether(
        runner,
        plan.removals.filter(({ how, live }) => how === "delete" && configures(live, name)),
      ),
  };
  for (const { item } of plan.steps.filter((step) => step.unmanaged?.release ?? true))
    reportObject(runner, item, "pending");
  for (const { entry } of plan.removals.filter(({ how }) => how !== "keep")) reportObject(runner, entry, "pending");

  recordIntent(runner, plan);
  await runner.save();
  try {
    await install(runner, plan);
    await runRemovals(runner, plan);
    recordSuccess(runner, plan);
  } catch (error) {
    for (const { change } of plan.removals) change.outcome ??= "skipped";
    await runner.save().catch(() => {});
    throw error;
  }
  await runner.save();
}

/** Whatever may be created is in the inventory before it is, so that no later run can lose sight of it. */
function recordIntent(runner: Runner, { steps, hooks, forgotten }: InstallPlan): void {
  const { inventory, target } = runner;
  const intend = ({ ref, operator, unresolved, hook }: DesiredObject) => {
    const namespace = target.operators.find(({ name }) => name === operator)?.namespace;
    const placed = unresolved ? { namespace, ...ref } : ref;
    const known = inventory.entries.get(idOf(placed));
    inventory.entries.set(idOf(placed), { ...known, ref: placed, operator, kept: undefined, hook: hook && true });
  };
  for (const id of forgotten) inventory.entries.delete(id);
  for (const { item, borrowed, unmanaged } of steps) if (!borrowed && !unmanaged) intend(item);
  hooks.flatMap(({ items }) => items).forEach(intend);
  for (const operator of target.operators.filter(({ name }) => isSelected(runner, name))) {
    const record = recordOf(inventory, operator, target.operators);
    for (const [name, former] of inventory.operators) if (former === record) inventory.operators.delete(name);
    const unfinished = isApplied(record, operator) ? undefined : true;
    inventory.operators.set(operator.name, {
      ...record,
      needs: operator.needs,
      unfinished,
      attempted: unfinished && operator.version,
    });
  }
}

function recordSuccess(runner: Runner, { steps }: InstallPlan): void {
  const { inventory, target } = runner;
  for (const { item } of steps) {
    const entry = inventory.entries.get(item.id);
    if (entry) entry.settled = true;
  }
  for (const name of inventory.operators.keys()) {
    if (isSelected(runner, name) && !target.operators.some((operator) => operator.name === name))
      inventory.operators.delete(name);
  }
  // What a delete hook leaves behind has no operator any more, and is left as Helm leaves it.
  for (const [id, entry] of inventory.entries)
    if (entry.hook && !entry.kept && !inventory.operators.has(entry.operator)) inventory.entries.delete(id);
}

async function install(runner: Runner, plan: InstallPlan): Promise<void> {
  const steps = new Map(plan.steps.map((step) => [step.item.id, { step, run: new StepRun(runner, step) }]));
  const selected = runner.target.operators.filter(({ name }) => isSelected(runner, name));

  async function work(name: string): Promise<void> {
    const { stage, subject } = parseNode(name);
    if (stage === "pre-hooks" || stage === "post-hooks") {
      const due = plan.hooks.filter(
        ({ operator, phase }) => operator === subject && phase.startsWith(stage.slice(0, 3)),
      );
      for (const run of due) await runHooks(runner, run);
    }
    const operator = stage === "done" ? selected.find((other) => other.name === subject) : undefined;
    if (operator)
      runner.inventory.operators.set(subject, {
        digest: operator.digest,
        version: operator.version,
        needs: operator.needs,
      });
    const { step, run } = steps.get(subject) ?? {};
    if (!step || !run) return;
    try {
      if (stage === "tried") await run.attempt();
      else if (stage === "served") await untilAvailable(runner, step);
      else if (stage === "ready") await run.untilReady();
      else {
        await run.finish();
        for (const group of predecessorsOf(runner, step, plan.removals)) await removeTogether(runner, group);
      }
    } catch (error) {
      step.change.outcome = "failed";
      reportObject(runner, step.item, "failed");
      throw error instanceof LadingError && error.object ? error : errorAbout(step.item, error);
    }
    if (stage !== (step.unmanaged ? "written" : "ready")) return;
    step.change.outcome = "done";
    if (step.unmanaged?.release ?? true) reportObject(runner, step.item, "done", step.unmanaged && "released");
  }

  const handovers = plan.steps.filter(({ unmanaged }) => unmanaged).map(({ item }) => node("written", item.id));
  const results = await plan.graph.run([...selected.map(({ name }) => node("done", name)), ...handovers], work);
  for (const { change, item } of plan.steps.filter((step) => !step.change.outcome)) {
    change.outcome = "skipped";
    reportObject(runner, item, "skipped");
  }
  const verdict = verdictOf(runner, plan.steps, results);
  if (verdict) throw verdict;
}

async function untilAvailable(runner: Runner, { item }: Step): Promise<void> {
  await untilReady(runner, {
    address: addressOf(builtinType(item.ref.apiVersion, item.ref.kind), item.ref),
    judge: (object) => (object ? apiServiceReadiness(object) : absence(item.object)),
    onWaiting: (why) => reportObject(runner, item, "waiting", `is not available: ${why}`),
  });
}

/** One error that says what failed, why, and what was waiting for it. */
function verdictOf({ signal }: Runner, steps: readonly Step[], results: ReadonlyMap<string, NodeResult>): unknown {
  const failures = [...results].flatMap(([name, result]) =>
    result.state === "failed" ? [{ name, error: result.error as LadingError }] : [],
  );
  if (failures.length === 0) return undefined;
  if (signal.aborted && signal.reason?.code !== "timeout") return signal.reason;
  const held = groupBy(steps.filter(needsWrite), ({ item }) => {
    const result = results.get(node("tried", item.id));
    return result?.state === "skipped" ? result.because : undefined;
  });
  // Writes that merely had not had their turn at the deadline would bury the cause.
  const telling = failures.filter(({ error }) => error.summary !== signal.reason?.summary);
  const told = (telling.length > 0 ? telling : failures.slice(0, 5)).map(({ name, error }) => {
    const waiting = unique((held.get(name) ?? []).map(({ item }) => describeObject(item.ref)));
    const details = [
      ...error.details,
      ...(waiting.length > 0 ? [`waiting for it, and not written: ${listSome(waiting)}`] : []),
    ];
    return new LadingError(error.code, error.summary, {
      ...error,
      details,
      hint: error.hint ?? "Mend the cause, and run this again: it goes on from here.",
    });
  });
  const [first] = told;
  if (!first || told.length === 1) return first;
  const code = told.every((error) => error.code === first.code) ? first.code : "apply-failed";
  return new LadingError(code, `${plural(told.length, "object")} failed`, {
    details: told.map(({ message }) => message),
    hint: first.hint,
  });
}
