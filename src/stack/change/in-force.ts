import { LadingError } from "../../base/errors.js";
import { isTimeout, statesOf } from "../../install/readiness/wait.js";
import { conditionOf, isInForce, isObserved, type Stack, type StackContext, stackAddress } from "../api/stack.js";

/** Why a Stack's latest spec is not in force. */
export function whyNotInForce(stack: Stack): string {
  const { generation } = stack.metadata;
  const ready = conditionOf(stack, "Ready");
  const detail = ready?.status === "False" && ready.observedGeneration === generation ? `: ${ready.message}` : "";
  if (!isObserved(stack)) return `generation ${generation} has no revision yet${detail}`;
  return `revision ${stack.status?.desiredRevision} is not fully applied${detail}`;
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
