import { sha256 } from "../../base/digest.js";
import { canonicalJson } from "../../base/json.js";
import type { InstallPlan } from "../../install/plan/model.js";
import { changesOf } from "../../install/plan/model.js";

/** A hash of the content, and of all that applying this plan would change or destroy. */
export function planId(contentID: string, plan: InstallPlan): string {
  const changes = changesOf(plan).flatMap(({ notes: _, ...change }) => (change.action === "unchanged" ? [] : change));
  const hooks = [
    ...plan.hooks.map(({ operator, phase, lastRun }) => [operator, phase, ...(lastRun === "failed" ? [lastRun] : [])]),
    ...plan.skippedHooks.map(({ operator, phase }) => [operator, phase, "skipped"]),
  ];
  const reasons = plan.requirements.map(({ reason }) => reason);
  const losses = plan.losses.size > 0 ? [[...plan.losses].sort()] : [];
  return sha256(canonicalJson([contentID, changes, hooks, reasons, ...losses])).slice(0, 16);
}
