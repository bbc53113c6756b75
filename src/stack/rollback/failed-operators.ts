import { silent } from "../../base/events.js";
import { isApplied } from "../../install/inventory.js";
import type { StackContext } from "../api/stack.js";
import { readRecords } from "../records/read.js";
import { loadIndexes } from "../storage/revision/load.js";
import { lastGoodRevision } from "./last-good.js";

/** The operators of a failed run. */
export interface FailedOperators {
  /** Those that failed or were left unfinished, and have earlier good content to go back to. */
  recoverable: string[];
  /** Those that have none, as after a failed first install. */
  others: string[];
  finished: string[];
}

/**
 * Divides the `selected` operators. It finds none unless the newest revision has this content. Those in `unhealthy`
 * were applied, and stopped being ready afterwards.
 */
export async function findFailedOperators(
  context: StackContext,
  { contentID, selected, unhealthy }: { contentID: string; selected: readonly string[]; unhealthy: readonly string[] },
): Promise<FailedOperators> {
  const records = await readRecords({ ...context, report: silent });
  const result: FailedOperators = { recoverable: [], others: [], finished: [] };
  if (records.revisions.at(-1)?.contentID !== contentID) return result;
  const contents = await loadIndexes(context, records.revisions);
  for (const { name, rendered } of contents.at(-1)?.entries?.filter(({ name }) => selected.includes(name)) ?? []) {
    const record = records.inventory.operators.get(name);
    const isDone = isApplied(record, { digest: rendered });
    if (isDone && !unhealthy.includes(name)) result.finished.push(name);
    else {
      // A rollback would not undo a change of the secrets alone.
      const isChanged = record?.digest !== undefined && (isDone || record.digest !== rendered);
      const target = isChanged && (await lastGoodRevision(context, records, contents, name));
      result[target ? "recoverable" : "others"].push(name);
    }
  }
  return result;
}
