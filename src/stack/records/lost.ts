import type { ReadonlyInventory } from "../../install/inventory.js";
import { operatorNamed } from "../../install/model.js";
import type { RevisionContent } from "../storage/revision-encoding.js";
import type { StackRecords } from "./read.js";
import { lastAppliedRevision } from "./revisions.js";

/** In an operator's record: it was installed, and its content is lost. Nothing is stored under this digest. */
export const LOST_CONTENT = `sha256:${"0".repeat(64)}`;

/** Fills in the operators whose stored content is lost, if `content` turns out to be that of the last applied revision. */
export function withLostContentFrom(records: StackRecords, content: RevisionContent): ReadonlyInventory {
  const { inventory } = records;
  if (lastAppliedRevision(records)?.contentID !== content.contentID) return inventory;
  const operators = [...inventory.operators].map(([name, record]) => {
    const operator = record.digest === LOST_CONTENT ? operatorNamed(content.desired, name) : undefined;
    return [name, operator ? { ...record, digest: operator.digest, version: operator.version } : record] as const;
  });
  return { ...inventory, operators: new Map(operators) };
}
