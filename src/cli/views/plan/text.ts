import { groupBy } from "../../../base/collections.js";
import { describeObject } from "../../../base/errors.js";
import { listSome, plural } from "../../../base/text.js";
import { CONSENTS, type Requirement } from "../../../install/policy/consents.js";
import { flagsFor } from "../../../install/policy/gate.js";
import type { Plan } from "../../../operations/shared/cluster/plan-result.js";
import { bold, dim, green, type Line, red, type Styled, yellow } from "../../terminal.js";
import { countActions } from "./actions.js";
import { drawChange } from "./change.js";
import { foldChanges } from "./folding.js";
import { type OperatorSummary, summarise } from "./summary.js";

/** What happens to hooks that an earlier run did not wait for. */
const LAST_RUNS = {
  failed: "this phase failed after an earlier run started it, and runs again",
  running: "an earlier run started this phase, which has not finished",
  succeeded: "this phase has succeeded, and only its delete policies remain",
};

/** In a summary, a longer list ends in a count. */
const MOST_LISTED = 12;

export interface PlanView {
  /** Leaves nothing out. */
  all?: boolean | undefined;
}

/** A summary of each operator, then each one's changes, the consents, and the plan's id. */
export function drawPlan(plan: Plan, view: PlanView = {}): Line[] {
  const { stack, environment, cluster, rollbackTo, unchecked = [] } = plan;
  const where = cluster ? `on ${cluster.name} (${cluster.server})` : "offline, as for an empty cluster";
  const summaries = summarise(plan);
  const details = summaries.flatMap((summary) => {
    const lines = drawDetails(plan, summary, view);
    return lines.length > 0 ? ["", bold(summary.name), ...lines] : [];
  });
  return [
    [bold(`Stack ${stack}`), environment ? `, environment ${environment}, ` : " ", where],
    ...(rollbackTo === undefined ? [] : [`Rollback to revision ${rollbackTo}`]),
    ...(summaries.length > 0 ? ["", ...summaries.flatMap(drawSummary)] : []),
    ...details,
    ...consentGroups(plan).flatMap(({ title, isGiven, reasons }) => [
      "",
      (isGiven ? yellow : red)(title),
      ...reasons.map((reason) => `  ${reason}`),
    ]),
    ...(unchecked.length > 0 ? ["", yellow("Not checked:"), ...unchecked.map((line) => `  ${line}`)] : []),
    "",
    conclusionOf(plan),
  ];
}

export function conclusionOf({ id, changes, hasChanges }: Plan): string {
  const counts = countActions(changes, "planned") || "no objects";
  return hasChanges ? `Plan ${id}: ${counts}.` : `No changes: ${counts}. Plan ${id}.`;
}

function drawSummary({
  name,
  versions,
  rollbackTo,
  counts,
  restarts,
  deletions,
  needs,
  allowed,
}: OperatorSummary): Line[] {
  const list = (label: Styled, items: readonly string[]): Line[] =>
    items.length > 0 ? [["  ", label, ` ${listSome(items, MOST_LISTED)}`]] : [];
  return [
    [
      bold(name),
      versions && ` ${versions}`,
      rollbackTo === undefined ? "" : `, back to revision ${rollbackTo}`,
      `: ${counts}`,
    ],
    ...list(yellow("restarts"), restarts),
    ...list(red("deletes"), deletions),
    ...list(red("needs"), needs),
    ...list(yellow("allowed by"), allowed),
  ];
}

/** One operator's changes and hooks. */
export function drawDetails(
  { hooks, skippedHooks = [] }: Plan,
  { name, changes }: OperatorSummary,
  { all }: PlanView,
): Line[] {
  const isOwn = ({ operator }: { operator: string }) => operator === name;
  const { shown, remark } = all ? { shown: changes, remark: undefined } : foldChanges(changes);
  return [
    ...shown.flatMap((change) => drawChange(change, all)),
    ...hooks.filter(isOwn).map((hook) => drawHook(hook, hook.lastRun && LAST_RUNS[hook.lastRun])),
    ...skippedHooks.filter(isOwn).map((hook) => drawHook(hook, `skipped by ${CONSENTS.noHooks.flag}`)),
    ...(remark ? [dim(`  ${remark}`)] : []),
  ];
}

function drawHook(hook: Plan["hooks"][number], remark: string | undefined): Line {
  return [dim(`  ▸ ${hook.phase} hook `), describeObject(hook), remark ? yellow(` (${remark})`) : ""];
}

export function consentGroups({ consents }: Plan): { title: string; isGiven: boolean; reasons: string[] }[] {
  const titleOf = (one: Requirement) =>
    one.granted ? `Allowed by ${CONSENTS[one.consent].flag}:` : `Needs ${flagsFor(one)}:`;
  return [...groupBy(consents, titleOf)].map(([title, group]) => ({
    title,
    isGiven: group.every(({ granted }) => granted),
    reasons:
      group[0]?.consent === "adopt" && group.length > 3
        ? [`${plural(group.length, "object")} exist, and are not this Stack's`]
        : group.map(({ reason }) => reason),
  }));
}

/** What is asked before a plan is executed. `verb` is such as "Apply". */
export function questionFor(plan: Plan, verb: string): string {
  const summaries = summarise(plan);
  const subjects = summaries.map(({ name, versions, changesVersion, rollbackTo }) =>
    [name, rollbackTo !== undefined && `to revision ${rollbackTo}`, changesVersion && `(${versions})`]
      .filter(Boolean)
      .join(" "),
  );
  const count = (key: "restarts" | "deletions") => summaries.flatMap((summary) => summary[key]).length;
  const effects = [
    count("restarts") > 0 && `restarts ${plural(count("restarts"), "workload")}`,
    count("deletions") > 0 && `deletes ${plural(count("deletions"), "object")}`,
  ].filter(Boolean);
  const what = [
    listSome(subjects, 4) || `the Stack ${plan.stack}`,
    plan.rollbackTo !== undefined && `to revision ${plan.rollbackTo}`,
  ];
  return `${verb} ${what.filter(Boolean).join(" ")} on ${plan.cluster?.name}?${effects.length > 0 ? ` This ${effects.join(" and ")}.` : ""}`;
}

export function drawOutcome({ changes, revision, stack, operators }: Plan, verb: string, duration: string): Line {
  const what =
    verb === "Uninstall" && operators.length === 0
      ? `Uninstalled from the Stack ${stack}`
      : `Applied revision ${revision}`;
  return [green("✓ "), `${what} in ${duration}: ${countActions(changes, "done") || "no objects"}.`];
}
