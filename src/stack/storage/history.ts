import { sameJson, valueAt } from "../../base/json.js";
import type { StackOrigin } from "../api/environment.js";
import { stackOriginOf } from "../api/environment.js";
import type { Revision, Stack, StackContext } from "../api/stack.js";
import { readRecord, writeRecord } from "./record-secret.js";

/** A copy of the Stack's revisions. Backup tools leave out an object's status, and it goes when the Stack is deleted. */
export interface StoredHistory {
  revisions: readonly Revision[];
  /** The names of those that were fully applied. The inventory has them too, so either Secret may be lost. */
  applied?: readonly string[];
  /** The names of those of which that is not known, since both Secrets were once lost. Absent if there are none. */
  uncertain?: readonly string[] | undefined;
  stack: StackOrigin;
}

/** A damaged copy counts as none, and the next run writes it again. */
export async function readHistory(context: StackContext): Promise<StoredHistory | undefined> {
  const { value } = await readRecord(context, "history");
  if (!Array.isArray(valueAt(value, "revisions")) || !valueAt(value, "stack")) return undefined;
  const { revisions, applied = [], uncertain, stack } = value as StoredHistory;
  return { revisions, applied, ...(uncertain && { uncertain }), stack };
}

export function historyOf(
  stack: Stack,
  revisions: readonly Revision[],
  outcomes: { applied: readonly string[]; uncertain: readonly string[] },
): StoredHistory {
  const isListed = (name: string) => revisions.some((revision) => revision.name === name);
  const [applied, uncertain] = [outcomes.applied.filter(isListed), outcomes.uncertain.filter(isListed)];
  return { revisions, applied, ...(uncertain.length > 0 && { uncertain }), stack: stackOriginOf(stack) };
}

/** Writes the history, unless it equals `stored`, which is what the Secret is known to hold. */
export async function writeHistory(
  context: StackContext,
  history: StoredHistory,
  stored?: StoredHistory,
): Promise<void> {
  if (!sameJson(history, stored)) await writeRecord(context, "history", history);
}
