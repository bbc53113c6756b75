import type { Command } from "commander";
import { type StackFlags, stackOptionsOf, withStackOptions } from "../cluster-run.js";
import { examples } from "../options.js";
import { action, FOUND } from "../run.js";
import { print, printJson } from "../terminal.js";

export function registerRehearse(program: Command): void {
  const command = program
    .command("rehearse")
    .description("try the upgrade on a copy of the cluster's own resources")
    .argument("[names...]", "only these operators; the others stay as the cluster has them");
  withStackOptions(command)
    .addHelpText("after", examples("lading rehearse --env prod", "lading rehearse cloudnative-pg -o json"))
    .action(
      action<StackFlags>(async (run) => {
        const { rehearse } = await import("../../operations/rehearse.js");
        const { rehearsalLines } = await import("../views/rehearsal.js");
        const result = await rehearse({ ...stackOptionsOf(run), operators: run.args });
        run.settle();
        if (run.flags.output === "json") printJson(result);
        else print(...rehearsalLines(result));
        return result.hasFindings ? FOUND : undefined;
      }),
    );
}
