import type { Revision, StackContext } from "../api/stack.js";
import { wasApplied, wasGood } from "../records/attempts.js";
import type { StackRecords } from "../records/read.js";
import { ifContentMissing } from "../storage/content/chunks.js";
import { loadStoredComponent } from "../storage/content/component-blobs.js";
import { entryIn, type IndexedRevision } from "../storage/revision/load.js";

/**
 * The newest revision with good content for this operator. After a failed upgrade that is the content that it last had,
 * and otherwise the one before that. `contents` are oldest first.
 */
export async function lastGoodRevision(
  context: StackContext,
  records: StackRecords,
  contents: readonly IndexedRevision[],
  operator: string,
): Promise<Revision | undefined> {
  const record = records.inventory.operators.get(operator);
  const present = entryIn(contents.at(-1)?.entries, operator);
  const earlier = contents.slice(0, -1);
  if (record?.digest && (record.unfinished || record.digest !== present?.rendered)) {
    const having = earlier.filter(({ entries }) => entryIn(entries, operator)?.rendered === record.digest);
    const found = having.findLast(({ revision }) => wasApplied(records, revision, operator)) ?? having.at(-1);
    if (found) return found.revision;
  }
  // After a rollback, skip the revision that it went back to: it differs only in its CRDs, which a rollback keeps.
  const origin =
    present && (await loadStoredComponent(context, present.component).catch(ifContentMissing))?.rolledBack?.digest;
  return earlier.findLast(({ revision, entries }) => {
    const entry = entryIn(entries, operator);
    return (
      entry &&
      entry.rendered !== present?.rendered &&
      entry.component !== origin &&
      wasGood(records, revision, operator)
    );
  })?.revision;
}
