import { LadingError } from "../base/errors.js";
import type { InstallPlan } from "../install/model.js";
import { faultError } from "../install/plan/plan.js";
import { approvalsFor } from "../stack/api/approvals.js";

/** What time alone may cure. */
const PASSING = new Set([
  ...["unreachable", "unavailable", "throttled", "unauthorized", "webhook-unreachable", "conflict", "expired"],
  ...["timeout", "terminating", "not-found", "not-served", "namespace-missing", "apply-failed"],
  ...["download-failed", "rate-limited", "registry-error", "missing-pull-secret", "program-unavailable"],
  ...["superseded", "interrupted", "cancelled", "lease-lost", "lease-held"],
  // Met in the middle of a run. The next plan sees them too, and says which approval they need.
  ...["consent-needed", "field-conflict"],
]);

/** Whether someone has to step in. */
export function isTerminal(error: unknown): boolean {
  return error instanceof ApprovalError || (error instanceof LadingError && !PASSING.has(error.code));
}

class ApprovalError extends LadingError {}

const MOST_REASONS = 10;

/** Throws unless the plan is sound and the spec approves each of its risks. */
export function assertApproved(plan: InstallPlan, contentID: string): void {
  const fault = faultError(plan);
  if (fault) throw fault;
  const missing = plan.requirements.filter(({ granted }) => !granted);
  if (missing.length === 0) return;
  const reasons = missing.slice(0, MOST_REASONS).map(({ operator, reason }) => `${operator}: ${reason}`);
  const rest = missing.length > MOST_REASONS ? [`and ${missing.length - MOST_REASONS} more`] : [];
  const approvals = approvalsFor(contentID, missing).map((approval) => JSON.stringify(approval));
  throw new ApprovalError("consent-needed", `to go ahead, add to spec.approvals: ${approvals.join(", ")}`, {
    details: [...reasons, ...rest],
  });
}
