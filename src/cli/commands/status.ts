import type { Command } from "commander";
import { type StackFlags, stackOption, stackOptionsOf, withStackOptions } from "../cluster-run.js";
import { examples } from "../options.js";
import { action } from "../run.js";
import { print, printJson } from "../terminal.js";

export function registerStatus(program: Command): void {
  withStackOptions(program.command("status").description("show each operator's version, readiness and drift"))
    .addOption(stackOption())
    .addHelpText("after", examples("lading status", "lading status --env prod -o json"))
    .action(
      action<StackFlags>(async (run) => {
        const result = await (await import("../../operations/status.js")).status(stackOptionsOf(run));
        run.settle();
        if (run.flags.output === "json") printJson(result);
        else print(...(await import("../status-view.js")).drawStatus(result));
      }),
    );
}
