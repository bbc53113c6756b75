import type { Command } from "commander";
import type { HistoryEntry } from "../../operations/history.js";
import { type StackFlags, stackOption, stackOptionsOf, withStackOptions } from "../cluster-run.js";
import { examples } from "../options.js";
import { action } from "../run.js";
import { dim, green, print, printJson, table } from "../terminal.js";

export function registerHistory(program: Command): void {
  withStackOptions(program.command("history").description("list the Stack's revisions"))
    .addOption(stackOption())
    .addHelpText("after", examples("lading history", "lading history --stack platform -o json"))
    .action(
      action<StackFlags>(async (run) => {
        const result = await (await import("../../operations/history.js")).history(stackOptionsOf(run));
        run.settle();
        if (run.flags.output === "json") return printJson(result);
        const rows = result.revisions.map((entry, index) => [
          `${entry.revision}`,
          entry.created ?? "",
          entry.state === "current" ? green(entry.state) : entry.state,
          whatChanged(entry, result.revisions[index - 1]),
        ]);
        print(...table([["REVISION", "CREATED", "STATE", "CHANGE"].map(dim), ...rows]));
      }),
    );
}

function whatChanged({ operators, rollbackTo }: HistoryEntry, before: HistoryEntry | undefined): string {
  const pins = (entry: HistoryEntry["operators"]) =>
    entry.map(({ name, version }) => (version ? `${name} ${version}` : name));
  const changed = pins(operators).filter((pin) => !pins(before?.operators ?? []).includes(pin));
  const removed =
    before?.operators.flatMap(({ name }) =>
      operators.some((other) => other.name === name) ? [] : `without ${name}`,
    ) ?? [];
  return (
    [...(rollbackTo ? [`rollback to ${rollbackTo}`] : []), ...changed, ...removed].join(", ") || "manifests or settings"
  );
}
