import type { ReadonlyInventory } from "../../install/inventory.js";
import { operatorNamed } from "../../install/model.js";
import type { Stack } from "../api/stack.js";
import { currentRevision } from "../api/stack.js";
import type { RevisionContent } from "../storage/revision-encoding.js";

/** In an operator's record: it was installed, and its content is lost. Nothing is stored under this digest. */
export const LOST_CONTENT = `sha256:${"0".repeat(64)}`;

/** If this content is the current revision's, it tells what each operator whose content was lost is running. */
export function withLostContentFrom(
  inventory: ReadonlyInventory,
  stack: Stack | undefined,
  content: RevisionContent,
): ReadonlyInventory {
  if (currentRevision(stack)?.contentID !== content.contentID) return inventory;
  const operators = [...inventory.operators].map(([name, record]) => {
    const operator = record.digest === LOST_CONTENT ? operatorNamed(content.desired, name) : undefined;
    return [name, operator ? { ...record, digest: operator.digest, version: operator.version } : record] as const;
  });
  return { ...inventory, operators: new Map(operators) };
}
