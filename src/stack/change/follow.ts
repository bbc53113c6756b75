import { withDeadline } from "../../base/deadline.js";
import { LadingError } from "../../base/errors.js";
import { sameJson } from "../../base/json.js";
import { isTimeout, statesOf } from "../../install/readiness/wait.js";
import { codeFor } from "../api/conditions.js";
import { REQUEST_ANNOTATION } from "../api/request.js";
import {
  conditionOf,
  inputsOf,
  isInForce,
  isObserved,
  type Stack,
  type StackContext,
  stackAddress,
} from "../api/stack.js";
import { untilControllerDown } from "../lease/leader.js";

/** Why a Stack's latest spec is not in force. */
export function whyNotInForce(stack: Stack): string {
  const { generation } = stack.metadata;
  const ready = conditionOf(stack, "Ready");
  const said = ready?.status === "False" && ready.observedGeneration === generation ? `: ${ready.message}` : "";
  if (!isObserved(stack)) return `generation ${generation} has no revision yet${said}`;
  return `revision ${stack.status?.desiredRevision} is not fully applied${said}`;
}

/** Watches the Stack until its latest spec is in force. */
export async function untilInForce(context: StackContext): Promise<Stack> {
  const { name, signal, report } = context;
  let why: string | undefined;
  try {
    for await (const stack of statesOf(context, stackAddress(name)) as AsyncGenerator<Stack | undefined>) {
      if (!stack) break;
      if (isInForce(stack)) return stack;
      if (why !== whyNotInForce(stack)) report({ type: "note", message: `Waiting: ${whyNotInForce(stack)}` });
      why = whyNotInForce(stack);
    }
  } catch (error) {
    if (!why || !isTimeout(signal)) throw error;
    throw new LadingError("timeout", `the Stack ${name} was not in force in time: ${why}`, {
      hint: "Only `lading apply` or a running controller acts on a Stack.",
    });
  }
  throw new LadingError("no-stack", `the Stack ${name} was deleted`);
}

export function overtakenError({ name }: StackContext): LadingError {
  return new LadingError("plan-changed", `someone else changed the Stack ${name} during this run`, {
    hint: "Look at it with `lading status`, and run this again.",
  });
}

/** Follows the controller until it has answered the request that came with this spec. Gives nothing if it stops first. */
export async function followController(context: StackContext, written: Stack): Promise<Stack | undefined> {
  let said = "it has not started on it";
  async function untilAnswered(signal: AbortSignal): Promise<Stack> {
    const states = statesOf({ ...context, signal }, stackAddress(context.name)) as AsyncGenerator<Stack | undefined>;
    for await (const stack of states) {
      if (!stack || stack.metadata.deletionTimestamp) break;
      const pending = stack.metadata.annotations?.[REQUEST_ANNOTATION];
      if (!sameJson(inputsOf(stack.spec), inputsOf(written.spec))) throw overtakenError(context);
      const ready = conditionOf(stack, "Ready");
      if (!ready || ready.observedGeneration !== stack.metadata.generation) continue;
      const isBusy = conditionOf(stack, "Reconciling")?.status === "True";
      if (!pending && (!isBusy || stack.spec?.paused)) return accepted(context, stack);
      if (!isBusy || ready.message === said) continue;
      said = ready.message;
      context.report({ type: "note", message: `controller: ${said}` });
    }
    throw new LadingError("no-stack", `the Stack ${context.name} was deleted`);
  }
  try {
    return await withDeadline(undefined, context.signal, (signal) =>
      Promise.race([untilAnswered(signal), untilControllerDown({ ...context, signal })]),
    );
  } catch (error) {
    if (!isTimeout(context.signal)) throw error;
    throw new LadingError("timeout", `the controller did not finish the Stack ${context.name} in time: ${said}`, {
      hint: "It goes on trying. `lading wait` follows it, and `lading rollback` goes back.",
    });
  }
}

/** The Stack, unless the controller's verdict is a failure. */
function accepted({ name, report }: StackContext, stack: Stack): Stack {
  if (stack.spec?.paused) {
    throw new LadingError("paused", `the spec is written, but the Stack ${name} is paused, so nothing was applied`, {
      hint: `The controller applies it after: kubectl patch stack ${name} --type merge -p '{"spec":{"paused":false}}'`,
    });
  }
  const stalled = conditionOf(stack, "Stalled");
  if (stalled?.status !== "True") return stack;
  // The operators that were named are done, as when the CLI runs the steps itself.
  if (stalled.reason === "Partial") {
    report({ type: "warning", message: stalled.message });
    return stack;
  }
  throw new LadingError(codeFor(stalled.reason), `the controller has stalled: ${stalled.message}`, {
    hint: "Mend the cause and run this again, or go back with `lading rollback`.",
  });
}
