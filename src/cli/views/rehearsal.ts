import { groupBy } from "../../base/collections.js";
import { describeObject } from "../../base/errors.js";
import { stringifyJson } from "../../base/json.js";
import { listSome, plural, shorten } from "../../base/text.js";
import type { StepResult } from "../../inspect/rehearse/rehearsal.js";
import type { ResourceResult } from "../../inspect/rehearse/try-resources.js";
import { flagFor } from "../../install/policy/consents.js";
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

export function rehearsalLines({
  cluster,
  sandbox,
  operators,
  upgrade,
  resources,
  rollback,
  warnings,
  notProved,
}: Rehearsal): Line[] {
  if (!sandbox) return [`${cluster.name} already runs what is pinned: there is nothing to rehearse.`];
  const byOutcome = Object.entries(OUTCOMES).map(([outcome, style]) => ({
    ...style,
    found: resources.filter((one) => one.outcome === outcome),
  }));
  const counts = byOutcome.flatMap(({ words, found }) => (found.length > 0 ? `${found.length} ${words}` : []));
  return [
    bold(`Rehearsal for ${cluster.name}, on Kubernetes ${sandbox.kubernetes}`),
    ...operators.map(({ name, from, to }) => `  ${name} ${from ?? "(not installed by Lading)"} → ${to ?? "(removed)"}`),
    "",
    ...stepLines("Upgrade", upgrade),
    ...stepLines("Rollback", rollback),
    [bold("Resources: "), counts.join(", ") || "none of the affected kinds"],
    ...byOutcome.slice(0, -1).flatMap(({ words, mark, found }) => {
      // Resources with the same findings share their lines.
      const groups = [...groupBy(found, (one) => detailsOf(one).join("\n"))];
      return [
        ...groups
          .slice(0, MOST_GROUPS)
          .flatMap(([details, alike]): Line[] => [
            ["  ", mark, " ", bold(listSome(alike.map(describeObject), 3)), ` ${words}`],
            ...details.split("\n").map((line) => `      ${line}`),
          ]),
        ...(groups.length > MOST_GROUPS
          ? [
              dim(
                `  and ${plural(groups.slice(MOST_GROUPS).flatMap(([, alike]) => alike).length, "more resource")}: -o json lists all`,
              ),
            ]
          : []),
      ];
    }),
    ...warnings.map((warning) => ["  ", yellow("!"), ` ${warning}`]),
    "",
    bold("Not proved"),
    ...notProved.map((line) => dim(`  ${line}`)),
  ];
}

function stepLines(name: string, { outcome, message, consents }: StepResult): Line[] {
  const verdict = { done: green("works"), failed: red("fails"), skipped: yellow("not rehearsed") }[outcome];
  const flags = [...groupBy(consents, ({ consent }) => consent)].map(([consent, group]) => flagFor(consent, group));
  const lines = message?.split("\n").map((line) => `  ${line}`) ?? [];
  return [[bold(`${name}: `), verdict, flags.length > 0 ? `, and needs ${flags.join(" ")}` : ""], ...lines];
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
