import { groupBy } from "../../base/collections.js";
import { describeObject } from "../../base/errors.js";
import { stringifyJson } from "../../base/json.js";
import { listSome, plural, shorten } from "../../base/text.js";
import type { StepResult } from "../../inspect/rehearse/change.js";
import type { ResourceResult } from "../../inspect/rehearse/try-resources.js";
import { flagFor } from "../../install/policy/consents.js";
import { listReasons } from "../../install/policy/gate.js";
import type { Rehearsal } from "../../operations/rehearse.js";
import { bold, dim, green, type Line, red, yellow } from "../terminal.js";

/** Worst first. */
const OUTCOMES = {
  refused: { words: "would be refused", mark: red("✗") },
  "loses-fields": { words: "would lose fields", mark: red("✗") },
  unknown: { words: "could not be tried", mark: yellow("?") },
  "gains-defaults": { words: "would gain defaults", mark: yellow("+") },
  fine: { words: "fine", mark: green("✓") },
};
const MOST_GROUPS = 20;

export const STEP_VERDICTS = { done: "works", failed: "fails", skipped: "not rehearsed" };

/** The stages in the order in which they were taken. */
export function stagesOf({
  kubernetesUpgrade: moved,
  upgrade,
  rollback,
}: Rehearsal): [name: string, result: StepResult][] {
  const stages: [string, StepResult][] = [
    ["Upgrade", upgrade],
    ["Rollback", rollback],
  ];
  return moved ? stages.toSpliced(moved.isFirst ? 0 : 1, 0, [`Kubernetes ${moved.from} → ${moved.to}`, moved]) : stages;
}

export function rehearsalLines(rehearsal: Rehearsal): Line[] {
  const { cluster, sandbox, operators, resources, unfinished, warnings, notProved } = rehearsal;
  const warningLines = warnings.map((warning) => ["  ", yellow("!"), ` ${warning}`]);
  if (!sandbox) return [`${cluster.name} already runs what is pinned: there is nothing to rehearse.`, ...warningLines];
  const counts = unfinished?.includes("resources")
    ? "not tried"
    : countOutcomes(resources) || "none of the affected kinds";
  return [
    bold(
      `Rehearsal for ${cluster.name}, on Kubernetes ${sandbox.kubernetes}${unfinished ? ": it did not finish" : ""}`,
    ),
    ...operators.map(({ name, from, to }) => `  ${name} ${from ?? "(not installed by Lading)"} → ${to ?? "(removed)"}`),
    "",
    ...stagesOf(rehearsal).flatMap(([name, result]) => stepLines(name, result)),
    [bold("Resources: "), counts],
    ...resourceLines(resources),
    ...warningLines,
    "",
    bold("Not proved"),
    ...notProved.map((line) => dim(`  ${line}`)),
  ];
}

export function countOutcomes(resources: readonly ResourceResult[]): string {
  const byOutcome = groupBy(resources, ({ outcome }): string => outcome);
  return Object.entries(OUTCOMES)
    .flatMap(([outcome, { words }]) => (byOutcome.has(outcome) ? `${byOutcome.get(outcome)?.length} ${words}` : []))
    .join(", ");
}

/** Resources that are not fine, worst first. Those with the same findings share a group. */
export function resourceGroups(resources: readonly ResourceResult[]) {
  return Object.entries(OUTCOMES)
    .slice(0, -1)
    .map(([outcome, style]) => {
      const alike = groupBy(
        resources.filter((one) => one.outcome === outcome),
        (one) => detailsOf(one).join("\n"),
      );
      return {
        outcome,
        ...style,
        groups: [...alike].map(([details, own]) => ({ details: details.split("\n"), names: own.map(describeObject) })),
      };
    });
}

export function resourceLines(resources: readonly ResourceResult[]): Line[] {
  return resourceGroups(resources).flatMap(({ words, mark, groups }) => {
    const rest = groups.slice(MOST_GROUPS).flatMap(({ names }) => names).length;
    return [
      ...groups
        .slice(0, MOST_GROUPS)
        .flatMap(({ details, names }): Line[] => [
          ["  ", mark, " ", bold(listSome(names, 3)), ` ${words}`],
          ...details.map((line) => `      ${line}`),
        ]),
      ...(rest > 0 ? [dim(`  and ${plural(rest, "more resource")}: -o json lists all`)] : []),
    ];
  });
}

/** The flags that a step needs. */
export const flagsOf = ({ consents }: StepResult) =>
  [...groupBy(consents, ({ consent }) => consent)].map(([consent, group]) => flagFor(consent, group)).join(" ");

export function stepLines(name: string, result: StepResult): Line[] {
  const { outcome, message, consents } = result;
  const verdict = { done: green, failed: red, skipped: yellow }[outcome](STEP_VERDICTS[outcome]);
  // The error of a step that lacks a consent has the reasons already.
  const reasons = listReasons(
    consents.flatMap((one) => (message?.includes(one.reason) ? [] : { ...one, granted: true })),
  );
  return [
    [bold(`${name}: `), verdict, consents.length > 0 ? `, and needs ${flagsOf(result)}` : ""],
    ...[...reasons, ...(message?.split("\n") ?? [])].map((line) => `  ${line}`),
  ];
}

function detailsOf({ refusals, lostFields, defaults, reason }: ResourceResult): string[] {
  const gains = defaults.map(({ path, value }) => `${path}: ${shorten(stringifyJson(value), 60)}`);
  return [
    ...refusals.map(({ path, message }) => (path ? `${path}: ${message}` : message)),
    ...(lostFields.length > 0 ? [`loses ${listSome(lostFields, 10)}`] : []),
    ...(gains.length > 0 ? [`gains ${listSome(gains, 10)}`] : []),
    ...(reason ? [reason] : []),
  ];
}
