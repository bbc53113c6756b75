import { groupBy, unique } from "../../base/collections.js";
import { describeObject } from "../../base/errors.js";
import { listSome } from "../../base/text.js";
import type { Change } from "../../install/change.js";

/** A drifted object, with what was changed in it and by whom. The server does not record who removed something. */
export function describeDrift(change: Change): string {
  const { action, changedBy = [], fields = [] } = change;
  const edits = [...groupBy(changedBy, ({ manager }) => manager)].map(
    ([manager, own]) => `${manager} changed ${listSome(unique(own.map(({ field }) => field)), 3)}`,
  );
  const removed = fields.flatMap(({ path, before }) => (before === undefined ? path : []));
  const details =
    action === "create" ? ["deleted"] : [...edits, ...(removed.length > 0 ? [`${listSome(removed, 3)} removed`] : [])];
  return `${describeObject(change)}${details.length > 0 ? ` (${details.join("; ")})` : ""}`;
}
