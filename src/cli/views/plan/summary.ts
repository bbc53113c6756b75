import { unique } from "../../../base/collections.js";
import { describeObject } from "../../../base/errors.js";
import { plural } from "../../../base/text.js";
import type { Change } from "../../../install/change.js";
import { CONSENTS } from "../../../install/policy/consents.js";
import { flagsFor } from "../../../install/policy/gate.js";
import type { Plan } from "../../../operations/shared/cluster/plan-result.js";
import { countActions } from "./actions.js";

/** What a plan means for one operator. */
export interface OperatorSummary {
  name: string;
  /** Such as `v1.17.0 → v1.18.0`. Empty if it has no version. */
  versions: string;
  changesVersion: boolean;
  rollbackTo: number | undefined;
  /** Those that are not plainly unchanged. */
  changes: Change[];
  /** Such as `2 to create, 1 to delete`. */
  counts: string;
  restarts: string[];
  /** What is deleted, also to be made again. */
  deletions: string[];
  /** The flags of the consents that it still needs, and of those that it was given. */
  needs: string[];
  allowed: string[];
}

/** One for each operator that the plan changes. */
export function summarise(plan: Plan): OperatorSummary[] {
  const hooks = [...plan.hooks, ...(plan.skippedHooks ?? [])];
  const names = unique([
    ...plan.operators.map(({ name }) => name),
    ...[...plan.changes, ...hooks].map(({ operator }) => operator),
  ]);
  return names.flatMap((name) => {
    const isOwn = ({ operator }: { operator: string }) => operator === name;
    const changes = plan.changes.filter((change) => isOwn(change) && (change.action !== "unchanged" || change.notes));
    const pinned = plan.operators.find((operator) => operator.name === name);
    if (changes.length === 0 && !hooks.some(isOwn) && !pinned?.previousVersion) return [];
    const consents = plan.consents.filter(isOwn);
    const running = plan.hooks.filter(isOwn).length;
    const counts = [
      countActions(
        changes.filter(({ action }) => action !== "unchanged"),
        "planned",
      ),
      running > 0 && `${plural(running, "hook")} to run`,
    ];
    return {
      name,
      versions: pinned ? [pinned.previousVersion, pinned.version].filter(Boolean).join(" → ") : "",
      changesVersion: Boolean(pinned?.previousVersion && pinned.version),
      rollbackTo: pinned?.rollbackTo,
      changes,
      counts: counts.filter(Boolean).join(", ") || "no object changes",
      restarts: changes.filter(({ restarts }) => restarts).map(describeObject),
      deletions: changes.flatMap((change) =>
        change.action === "delete"
          ? describeObject(change)
          : change.action === "replace"
            ? `${describeObject(change)} (made again)`
            : [],
      ),
      needs: unique(consents.flatMap((one) => (one.granted ? [] : flagsFor(one)))),
      allowed: unique(consents.flatMap((one) => (one.granted ? CONSENTS[one.consent].flag : []))),
    };
  });
}
