import { sortBy } from "../../base/collections.js";
import { LadingError } from "../../base/errors.js";
import { valueAt, withValueAt } from "../../base/json.js";
import { entriesOf } from "../../install/apply/field-sets.js";
import { answerOn, decodeRequest, pendingRequest } from "./request.js";
import type { Stack } from "./stack.js";

/** Who last asked for the Stack's spec: another run by its name, or else the program that wrote it. */
function lastWriterOf(stack: Stack): string {
  const [newest] = sortBy(
    entriesOf(stack).filter(({ fieldsV1 }) => valueAt(fieldsV1, "f:spec")),
    ({ time = "" }) => time,
  ).reverse();
  const request = pendingRequest(stack) ?? answerOn(stack)?.request;
  const run = request === undefined ? undefined : decodeRequest(request).by;
  return run ?? newest?.manager ?? "someone else";
}

/** `ownRequest` is this run's, which says nothing of who came after it. */
export function overtakenError(stack: Stack, ownRequest?: string): LadingError {
  const isOwn = ownRequest !== undefined && (pendingRequest(stack) ?? answerOn(stack)?.request) === ownRequest;
  const by = lastWriterOf(isOwn ? withValueAt(stack, ["metadata", "annotations"], undefined) : stack);
  return new LadingError(
    "plan-changed",
    `this run was overtaken: ${by} changed the Stack ${stack.metadata.name} before it had finished`,
    {
      hint: "Look at it with `lading status`, and run this again.",
    },
  );
}
