import { diffArrays } from "diff";
import { groupBy, unique } from "../../base/collections.js";
import { describeObject } from "../../base/errors.js";
import { stringifyJson } from "../../base/json.js";
import { plural, shorten } from "../../base/text.js";
import type { Action, Change, FieldChange } from "../../install/change.js";
import type { Requirement } from "../../install/policy/consents.js";
import { CONSENTS } from "../../install/policy/consents.js";
import { flagsFor } from "../../install/policy/gate.js";
import type { Plan } from "../../operations/shared/plan-result.js";
import { bold, dim, green, type Line, red, type Styled, yellow } from "../terminal.js";

const ACTIONS: Record<Action, { sign: string; paint: (text: string) => Styled; planned: string; done: string }> = {
  create: { sign: "+", paint: green, planned: "to create", done: "created" },
  update: { sign: "~", paint: yellow, planned: "to update", done: "updated" },
  replace: { sign: "±", paint: red, planned: "to replace", done: "replaced" },
  adopt: { sign: "←", paint: yellow, planned: "to adopt", done: "adopted" },
  delete: { sign: "-", paint: red, planned: "to delete", done: "deleted" },
  keep: { sign: "=", paint: dim, planned: "to keep", done: "kept" },
  unknown: { sign: "?", paint: yellow, planned: "not checked", done: "not checked beforehand" },
  unchanged: { sign: " ", paint: dim, planned: "unchanged", done: "unchanged" },
};

/** What happens to hooks that an earlier run did not wait for. */
const LAST_RUNS = {
  failed: "this phase failed after an earlier run started it, and runs again",
  running: "an earlier run started this phase, which has not finished",
  succeeded: "this phase has succeeded, and only its delete policies remain",
};

const MOST_FIELDS = 20;
const WIDEST_VALUE = 100;

export function drawPlan(plan: Plan): Line[] {
  const { stack, environment, cluster, changes, hooks, skippedHooks = [], consents } = plan;
  const where = cluster ? `on ${cluster.name} (${cluster.server})` : "offline, as for an empty cluster";
  const lines: Line[] = [[bold(`Stack ${stack}`), environment ? `, environment ${environment}, ` : " ", where]];
  const byOperator = groupBy(changes, ({ operator }) => operator);
  for (const name of unique([
    ...plan.operators.map((operator) => operator.name),
    ...byOperator.keys(),
    ...[...hooks, ...skippedHooks].map((hook) => hook.operator),
  ])) {
    const shown = (byOperator.get(name) ?? []).filter(({ action, notes }) => action !== "unchanged" || notes);
    const isOwn = ({ operator }: { operator: string }) => operator === name;
    const ownHooks = [
      ...hooks.filter(isOwn).map((hook) => drawHook(hook, hook.lastRun && LAST_RUNS[hook.lastRun])),
      ...skippedHooks.filter(isOwn).map((hook) => drawHook(hook, `skipped by ${CONSENTS.noHooks.flag}`)),
    ];
    const { version, previousVersion } = plan.operators.find((operator) => operator.name === name) ?? {};
    if (shown.length === 0 && ownHooks.length === 0 && !previousVersion) continue;
    lines.push(
      "",
      [bold(name), previousVersion ? ` ${previousVersion} →` : "", version ? ` ${version}` : ""],
      ...shown.flatMap(drawChange),
    );
    lines.push(...ownHooks);
  }
  const titleOf = (one: Requirement) =>
    one.granted ? `Allowed by ${CONSENTS[one.consent].flag}:` : `Needs ${flagsFor(one)}:`;
  for (const [title, group] of groupBy(consents, titleOf)) {
    const isGiven = group.every(({ granted }) => granted);
    lines.push("", (isGiven ? yellow : red)(title));
    // Each adopted object is already listed among the changes, so a count is enough here.
    const reasons =
      group[0]?.consent === "adopt" && group.length > 3
        ? [`${plural(group.length, "object")} exist, and are not this Stack's`]
        : group.map(({ reason }) => reason);
    lines.push(...reasons.map((reason) => `  ${reason}`));
  }
  const summary = counts(changes, "planned") || "no objects";
  return [...lines, "", plan.hasChanges ? `Plan ${plan.id}: ${summary}.` : `No changes: ${summary}. Plan ${plan.id}.`];
}

function drawHook(hook: Plan["hooks"][number], remark: string | undefined): Line {
  return [dim(`  ▸ ${hook.phase} hook `), describeObject(hook), remark ? yellow(` (${remark})`) : ""];
}

export function drawOutcome({ changes, revision, stack, operators }: Plan, verb: string, duration: string): Line {
  const what =
    verb === "Uninstall" && operators.length === 0
      ? `Uninstalled from the Stack ${stack}`
      : `Applied revision ${revision}`;
  return [green("✓ "), `${what} in ${duration}: ${counts(changes, "done") || "no objects"}.`];
}

function counts(changes: readonly Change[], tense: "planned" | "done"): string {
  const byAction = groupBy(changes, ({ action }) => action);
  return Object.entries(ACTIONS)
    .flatMap(([action, words]) => {
      const count = byAction.get(action as Action)?.length;
      return count ? `${count} ${words[tense]}` : [];
    })
    .join(", ");
}

export function drawChange(change: Change): Line[] {
  const { sign, paint } = ACTIONS[change.action];
  const tags = [change.drift && "drift", change.unresolved && "unresolved"].filter(Boolean).map((tag) => ` (${tag})`);
  const all = change.fields ?? [];
  const fields = all.filter(({ path }) => change.kind !== "CustomResourceDefinition" || !path.endsWith(".description"));
  const rest = [
    fields.length > MOST_FIELDS && plural(fields.length - MOST_FIELDS, "more field"),
    all.length > fields.length && plural(all.length - fields.length, "description"),
  ].filter(Boolean);
  return [
    [paint(`  ${sign} ${change.action.padEnd(9)} `), describeObject(change), yellow(tags.join(""))],
    ...(change.notes ?? []).map((note) => dim(`      ${shorten(note, 400)}`)),
    ...fields.slice(0, MOST_FIELDS).flatMap(drawField),
    ...(rest.length > 0 ? [dim(`      and ${rest.join(" and ")} (all are in -o json)`)] : []),
  ];
}

function drawField({ path, before, after, isUnknown }: FieldChange): Line[] {
  const name = `      ${path.replace(".schema.openAPIV3Schema", "").replace(/\.properties(?=[.[])/g, (word) => (path.includes("openAPIV3Schema") ? "" : word))}: `;
  if (isUnknown) return [[name, yellow("unknown")]];
  if (typeof before === "string" && typeof after === "string" && `${before}${after}`.includes("\n"))
    return [name, ...drawLines(before, after)];
  const [was, is] = [before, after].map((value) => (value === undefined ? "" : stringifyJson(value)));
  if (!was || !is)
    return [[name, was ? red(`- ${shorten(was, WIDEST_VALUE)}`) : green(`+ ${shorten(is ?? "", WIDEST_VALUE)}`)]];
  // Long values are shown from just before their first difference.
  const common = [...was].findIndex((character, index) => character !== is[index]);
  const from = Math.max(was.length, is.length) > WIDEST_VALUE && common > WIDEST_VALUE / 2 ? common - 30 : 0;
  const cut = (text: string) => shorten(from > 0 ? `…${text.slice(from)}` : text, WIDEST_VALUE);
  return [[name, red(cut(was)), " → ", green(cut(is))]];
}

const MOST_LINES = 10;

/** The lines of a text that were removed or added, in their order. */
function drawLines(before: string, after: string): Line[] {
  const lines = diffArrays(before.split("\n"), after.split("\n")).flatMap(({ added, removed, value }) =>
    added || removed
      ? value.map((line) => (added ? green : red)(`        ${added ? "+" : "-"} ${shorten(line, WIDEST_VALUE)}`))
      : [],
  );
  const rest = lines.length - MOST_LINES;
  return rest > 0 ? [...lines.slice(0, MOST_LINES), dim(`        and ${plural(rest, "more line")}`)] : lines;
}
