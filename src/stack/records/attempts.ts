// What the runs on a revision used and left, for the history and for choosing where one operator goes back to.

import { codeOf } from "../../base/errors.js";
import type { InstallPlan } from "../../install/plan/model.js";
import { CONSENTS } from "../../install/policy/consents.js";
import { approvalsFor, consentsUsedBy, type UsedConsent } from "../api/approvals.js";
import { desiredRevision, type Revision, type Stack } from "../api/stack.js";
import type { StackRecords } from "./read.js";

/** These end a run without saying anything of its revision. */
const INTERRUPTIONS = ["interrupted", "superseded", "plan-changed", "lease-lost"];

export const isInterruption = (error: unknown) => INTERRUPTIONS.includes(codeOf(error) ?? "");

/** The attempts, with this run's on the Stack's desired revision. `ended` is absent if the run succeeded. */
export function withAttempt(
  stack: Stack,
  { records, plan }: { records: StackRecords; plan: InstallPlan },
  ended?: { unfinished: readonly string[]; failure: string | undefined },
): StackRecords["attempts"] {
  const revision = desiredRevision(stack);
  if (!revision) return records.attempts;
  const known = records.attempts[revision.name]?.approvals ?? [];
  const recorded = [...(revision.audit?.approvals ?? []), ...known];
  const isNew = ({ consent, operator }: UsedConsent) =>
    !recorded.some((one) => one.consent === CONSENTS[consent].approval && (one.components?.includes(operator) ?? true));
  const added = approvalsFor(revision.contentID, consentsUsedBy(plan).filter(isNew)).map(
    ({ contentID: _, ...rest }) => rest,
  );
  const approvals = known.length + added.length > 0 ? [...known, ...added] : undefined;
  return { ...records.attempts, [revision.name]: { approvals, soak: records.attempts[revision.name]?.soak, ...ended } };
}

/** Whether the operator's content in this revision is known to have been fully applied. */
export function wasApplied({ applied, attempts }: StackRecords, { name }: Revision, operator: string): boolean {
  return applied.includes(name) || attempts[name]?.unfinished?.includes(operator) === false;
}

/** Whether that content was also not seen to fail afterwards, so that a rollback may choose it. */
export function wasGood(records: StackRecords, revision: Revision, operator: string): boolean {
  return (
    wasApplied(records, revision, operator) && !records.attempts[revision.name]?.soak?.operators.includes(operator)
  );
}
