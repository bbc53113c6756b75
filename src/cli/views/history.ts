import { groupBy } from "../../base/collections.js";
import { CONSENTS } from "../../install/policy/consents.js";
import type { History, HistoryEntry, RevisionDiff } from "../../operations/history.js";
import { bold, dim, green, type Line, red, table } from "../terminal.js";
import { drawChange } from "./plan/change.js";
import { foldChanges } from "./plan/folding.js";

/** A row for each revision, with what it changed and what it records below it. */
export function drawHistory({ revisions }: History): Line[] {
  const [head = "", ...rows] = table([
    ["REVISION", "CREATED", "STATE", "BY"].map(dim),
    ...revisions.map(({ revision, created = "", state, failed, user, manager }) => [
      `${revision}`,
      created,
      failed ? red("failed") : state === "current" ? green(state) : state,
      user ?? manager ?? "",
    ]),
  ]);
  return [head, ...revisions.flatMap((entry, at) => [rows[at] ?? "", ...drawRecord(entry)])];
}

function drawRecord({
  rollbackTo,
  operators,
  changes,
  message,
  commit,
  dirty,
  consents,
  failure,
}: HistoryEntry): Line[] {
  const rollbacks = [
    ...(rollbackTo === undefined ? [] : [`rollback to ${rollbackTo}`]),
    ...operators.flatMap(({ name, rollbackTo }) =>
      rollbackTo === undefined ? [] : `rollback of ${name} to ${rollbackTo}`,
    ),
  ];
  const flags = consents.map(
    ({ consent, operators }) => CONSENTS[consent].flag + (operators ? `=${operators.join(",")}` : ""),
  );
  const labelled = Object.entries({
    message,
    commit: commit && `${commit.slice(0, 12)}${dirty ? ", with uncommitted changes" : ""}`,
    consents: flags.join(" "),
    failure: failure?.split("\n").slice(0, 2).join(" "),
  });
  return [
    ...[...rollbacks, ...changes].map((line) => `    ${line}`),
    ...labelled.flatMap(([label, text]): Line[] => (text ? [[dim(`    ${label}: `), text.replace(/\s+/g, " ")]] : [])),
  ];
}

export function drawRevisionDiff({ from, to, summary, changes }: RevisionDiff, all: boolean | undefined): Line[] {
  const details = [...groupBy(changes, ({ operator }) => operator)].flatMap(([operator, own]): Line[] => {
    const { shown, remark } = all ? { shown: own, remark: undefined } : foldChanges(own);
    return [
      "",
      bold(operator),
      ...shown.flatMap((change) => drawChange(change, all)),
      ...(remark ? [dim(`  ${remark}`)] : []),
    ];
  });
  return [
    bold(from === undefined ? `Revision ${to}` : `From revision ${from} to revision ${to}`),
    ...(summary.length > 0 ? summary : ["no difference"]).map((line) => `  ${line}`),
    ...details,
  ];
}
