import { valueAt } from "../../base/json.js";
import type { StackOrigin } from "../api/environment.js";
import { stackOriginOf } from "../api/environment.js";
import type { Revision, Stack, StackContext } from "../api/stack.js";
import { readRecord, writeRecord } from "./record-secret.js";

/** A copy of the Stack's revisions. Backup tools leave out an object's status, and it goes when the Stack is deleted. */
export interface StoredHistory {
  revisions: Revision[];
  stack: StackOrigin;
}

/** A damaged copy counts as none, and is written anew with the next revision. */
export async function readHistory(context: StackContext): Promise<StoredHistory | undefined> {
  const { value } = await readRecord(context, "history");
  return Array.isArray(valueAt(value, "revisions")) ? (value as StoredHistory) : undefined;
}

export async function writeHistory(context: StackContext, stack: Stack, revisions: Revision[]): Promise<void> {
  await writeRecord(context, "history", { revisions, stack: stackOriginOf(stack) } satisfies StoredHistory);
}

/** The Stack as if its status had these revisions. It is not observed, so the revision step writes them back. */
export function withRecoveredRevisions(
  stack: Stack,
  revisions: readonly Revision[],
  applied: readonly string[],
): Stack {
  const current = revisions.findLast(({ name }) => applied.includes(name) || name === stack.status?.currentRevision);
  const status = {
    ...stack.status,
    revisions: [...revisions],
    desiredRevision: revisions.at(-1)?.name,
    currentRevision: current?.name,
    observedRevisionGeneration: undefined,
  };
  return { ...stack, status };
}
