import { describeObject } from "../../../base/errors.js";
import type { KubeObject } from "../../../manifest/object.js";
import { type ApplyResult, describeConflict } from "../../apply/conflicts.js";
import { type Change, withNotes } from "../../change.js";
import type { Risk } from "../../policy/consents.js";
import { risksOfScaling } from "../../policy/scaling.js";
import { diffObjects } from "./diff.js";
import { type Candidate, type ObjectPlan, stepFor } from "./outcome.js";

/** The plan for a live object, from what an apply would make of it. */
export function planFromResult(
  candidate: Candidate & { live: KubeObject },
  { result, notes, forced, takenBack, unapplied }: ApplyResult,
  changesOwnership: boolean,
): ObjectPlan {
  const { item, type, live } = candidate;
  const risks = [
    ...forced.map(
      (conflict): Risk => ({
        consent: "forceConflicts",
        operator: item.operator,
        reason: `${describeObject(item.ref)}: ${describeConflict(conflict)}`,
      }),
    ),
    ...risksOfScaling(item, live, result),
  ];
  const change = withNotes(candidate.change, ...notes);
  const plan = (planned: Change) => ({ step: stepFor({ ...candidate, change: planned }), risks, takenBack });
  const fields = diffObjects(live, result, item);
  if (fields.length > 0) return plan({ ...change, fields });
  if (change.action === "adopt") return plan(change);
  if (changesOwnership) return plan(withNotes(change, "no value changes, only which fields this Stack owns"));
  return {
    step: { kind: "unchanged", item, type, live, unapplied, change: { ...change, action: "unchanged" } },
    risks,
  };
}
