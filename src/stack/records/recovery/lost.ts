import type { ReadonlyInventory } from "../../../install/inventory.js";
import { operatorNamed } from "../../../install/model.js";
import type { InstallPlan } from "../../../install/plan/model.js";

import { isCrdOrNamespace } from "../../../manifest/object.js";
import type { RevisionContent } from "../../storage/revision/encoding.js";
import type { StackRecords } from "../read.js";
import { lastAppliedRevision } from "../revisions.js";
import { LOST_CONTENT } from "./unknown.js";

/**
 * Fills in the operators whose stored content is lost, if `content` turns out to be that of the last applied revision.
 */
export function withLostContentFrom(records: StackRecords, content: RevisionContent): ReadonlyInventory {
  const { inventory } = records;
  if (lastAppliedRevision(records)?.contentID !== content.contentID) return inventory;
  const operators = [...inventory.operators].map(([name, record]) => {
    const operator = record.digest === LOST_CONTENT ? operatorNamed(content.desired, name) : undefined;
    return [name, operator ? { ...record, digest: operator.digest, version: operator.version } : record] as const;
  });
  return { ...inventory, operators: new Map(operators) };
}

/**
 * With every revision lost, only the objects tell what is installed. This records each operator whose objects are all
 * as `plan` wants them, so that its install hooks do not run again. Gives nothing if there is no such operator with
 * hooks.
 */
export function withUnchangedOperators(records: StackRecords, plan: InstallPlan): StackRecords | undefined {
  const { inventory, isRebuilt, revisions } = records;
  if (!isRebuilt || revisions.length > 0) return undefined;
  const installed = plan.request.desired.operators.filter(({ name }) => {
    const steps = plan.steps.filter(({ item }) => item.operator === name);
    return (
      !inventory.operators.has(name) &&
      plan.hooks.some(({ operator }) => operator === name) &&
      steps.some(({ item }) => !isCrdOrNamespace(item.ref)) &&
      steps.every(({ change }) => change.action === "unchanged")
    );
  });
  if (installed.length === 0) return undefined;
  const added = installed.map(({ name, digest, version, needs }) => [name, { digest, version, needs }] as const);
  return { ...records, inventory: { ...inventory, operators: new Map([...inventory.operators, ...added]) } };
}
