import { groupBy, unique } from "../../base/collections.js";
import { codeOf, describeObject, LadingError } from "../../base/errors.js";
import { listSome, plural } from "../../base/text.js";
import { builtinType } from "../../kube/resources.js";
import type { DesiredObject } from "../model.js";
import { type DesiredOperator, isSelected } from "../model.js";
import { errorAbout, unmaskedErrorOf } from "../object-errors.js";
import type { NodeResult } from "../order/graph.js";
import { node, parseNode } from "../order/nodes.js";
import type { Step } from "../plan/model.js";
import { isDeleteHook, isPartial, isPreHook, isShown, needsWrite } from "../plan/model.js";
import { apiServiceReadiness, readinessWhenGone } from "../readiness/rules.js";
import { isTimeout, untilReady } from "../readiness/wait.js";
import { addressOf } from "../resource-types.js";
import type { Run } from "./context.js";
import { reportBlocked, reportObject } from "./context.js";
import { withWaitingHooks } from "./hooks/hints.js";
import { runHooks } from "./hooks/phase.js";
import { recheckingAfter, restoreDeleted, reviseAfterHooks } from "./hooks/recheck.js";
import { predecessorsOf } from "./removal/prune-order.js";
import { StepRun } from "./step.js";

/** Stops what depends on a postponed operator, as a failure would. */
const POSTPONED = Symbol("postponed");

/** Writes the desired objects and runs their hooks, in the order of the plan's graph. */
export async function runSteps(run: Run): Promise<void> {
  const { plan, changes } = run;
  const steps = new Map(plan.steps.map((step) => [step.item.id, { step, stepRun: new StepRun(run, step) }]));
  const selected = plan.request.desired.operators.filter(({ name }) => isSelected(plan.request, name));
  const stepRuns = [...steps.values()].map(({ stepRun }) => stepRun);
  const hooksOf = (operator: string, isPre: boolean) =>
    plan.hooks.filter((hooks) => hooks.operator === operator && isPreHook(hooks) === isPre);
  /** The operators whose pre hooks are over. */
  const pastPreHooks = new Set<string>();

  async function runHooksOf(operator: string, isPre: boolean): Promise<void> {
    const due = hooksOf(operator, isPre);
    const own = stepRuns.filter(({ step }) => step.item.operator === operator);
    await recheckingAfter(run, own, due, async () => {
      for (const hooks of due) await runHooks(run, hooks);
    });
    pastPreHooks.add(operator);
  }

  async function attempt(stepRun: StepRun): Promise<void> {
    const { operator } = stepRun.step.item;
    if (pastPreHooks.has(operator)) await reviseAfterHooks(run, stepRun, hooksOf(operator, true));
    await stepRun.attempt();
  }

  const upgrading = new Set(
    selected.filter(({ name }) => {
      const { digest, unfinished } = run.inventory.current.operators.get(name) ?? {};
      return digest && unfinished;
    }),
  );

  /**
   * While other operators are still at work, a finished upgrade is stored at once, so that a rollback can leave it
   * alone.
   */
  async function finishOperator(operator: DesiredOperator): Promise<void> {
    run.inventory.recordOperatorDone(operator);
    const isAtWork = ({ name }: DesiredOperator) => run.inventory.current.operators.get(name)?.unfinished;
    // The run's last save has this too, and reports a failure.
    if (upgrading.has(operator) && selected.some(isAtWork)) await run.inventory.save().catch(() => {});
  }

  async function runNode(name: string): Promise<void> {
    const { stage, subject } = parseNode(name);
    const operator = selected.find((other) => other.name === subject);
    if (stage === "started" && operator?.isPostponed) throw POSTPONED;
    if (stage === "pre-hooks" || stage === "post-hooks") return runHooksOf(subject, stage === "pre-hooks");
    if (stage === "done" && operator) await finishOperator(operator);
    const { step, stepRun } = steps.get(subject) ?? {};
    if (!step || !stepRun) return;
    try {
      if (stage === "tried") await attempt(stepRun);
      else if (stage === "served") await untilAvailable(run, step.item);
      else if (stage === "ready") await stepRun.untilReady();
      else {
        await stepRun.finish();
        for (const group of predecessorsOf(plan, step.item)) await run.remove(group);
      }
    } catch (cause) {
      const error = stage === "ready" ? withWaitingHooks(plan, step.item, cause) : cause;
      if (stage === "ready") run.inventory.recordUnready(step.item);
      changes.finish(step, "failed");
      reportObject(
        run,
        step.item,
        "failed",
        codeOf(error) === "not-ready" && !isTimeout(run.connection.signal)
          ? (error as LadingError).summary.replace(/^it /, "")
          : undefined,
      );
      throw error instanceof LadingError && error.object ? error : errorAbout(run.connection, step.item, error);
    }
    const isHandover = step.kind === "unmanaged";
    if (stage !== (isHandover ? "written" : "ready")) return;
    changes.finish(step, "done");
    if (isShown(step)) reportObject(run, step.item, "done", isHandover ? "released" : undefined);
  }

  const handovers = plan.steps.filter(({ kind }) => kind === "unmanaged").map(({ item }) => node("written", item.id));
  const results = await plan.graph.run([...selected.map(({ name }) => node("done", name)), ...handovers], runNode);
  const error = combineFailures(run.connection.signal, plan.steps, results);
  if (!error && isPartial(plan)) return;
  for (const step of plan.steps.filter((one) => !changes.outcomeOf(one))) {
    changes.finish(step, "skipped");
    reportObject(run, step.item, "skipped");
  }
  if (error) throw error;
  await restoreDeleted(
    run,
    stepRuns,
    plan.hooks.filter((hooks) => !isDeleteHook(hooks)),
  );
}

async function untilAvailable(run: Run, item: DesiredObject): Promise<void> {
  await untilReady(run.connection, {
    address: addressOf(builtinType(item.ref.apiVersion, item.ref.kind), item.ref),
    readiness: (object) => (object ? apiServiceReadiness(object) : readinessWhenGone(item.object)),
    onWaiting: (why) => reportBlocked(run, item, `is not available: ${why}`),
  });
}

/** One error that says what failed, why, and what was waiting for it. */
function combineFailures(
  signal: AbortSignal,
  steps: readonly Step[],
  results: ReadonlyMap<string, NodeResult>,
): unknown {
  const failures = [...results].flatMap(([name, result]) =>
    result.state === "failed" && result.error !== POSTPONED ? [{ name, error: result.error as LadingError }] : [],
  );
  if (failures.length === 0) return undefined;
  if (signal.aborted && !isTimeout(signal)) return signal.reason;
  const blocked = groupBy(steps.filter(needsWrite), ({ item }) => {
    const result = results.get(node("tried", item.id));
    return result?.state === "skipped" ? result.because : undefined;
  });
  // Writes that were only queued when the deadline came would bury the cause.
  const specific = failures.filter(({ error }) => !signal.aborted || unmaskedErrorOf(error) !== signal.reason);
  const errors = (specific.length > 0 ? specific : failures.slice(0, 5)).map(({ name, error }) => {
    const waiting = unique((blocked.get(name) ?? []).map(({ item }) => describeObject(item.ref)));
    return new LadingError(error.code, error.summary, {
      ...error,
      details: [
        ...error.details,
        ...(waiting.length > 0 ? [`waiting for it, and not written: ${listSome(waiting)}`] : []),
      ],
      hint: error.hint ?? "Fix the cause, and run this again: it goes on from here.",
    });
  });
  const [first] = errors;
  if (!first || errors.length === 1) return first;
  const code = errors.every((error) => error.code === first.code) ? first.code : "apply-failed";
  return new LadingError(code, `${plural(errors.length, "object")} failed`, {
    details: errors.map(({ message }) => message),
    hint: first.hint,
  });
}
