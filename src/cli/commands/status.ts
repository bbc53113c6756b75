import type { Command } from "commander";
import type { Status } from "../../operations/status.js";
import { type StackFlags, stackOption, stackOptionsOf, withStackOptions } from "../cluster-run.js";
import { type FleetFlags, forEachEnvironment, isFleet, withFleetOptions } from "../fleet-run.js";
import { examples } from "../options.js";
import { action } from "../run.js";
import { print } from "../terminal.js";

export function registerStatus(program: Command): void {
  const command = program.command("status").description("show each operator's version, readiness and drift");
  withFleetOptions(withStackOptions(command))
    .addOption(stackOption())
    .addHelpText(
      "after",
      examples("lading status", "lading status --env prod -o json", "lading status --all-envs --parallel 8"),
    )
    .action(
      action<FleetFlags<StackFlags>>(async (fleetRun) => {
        const { status } = await import("../../operations/status.js");
        const { drawFleet, drawStatus } = await import("../views/status.js");
        const results = new Map<string | undefined, Status>();
        await forEachEnvironment<StackFlags>(
          fleetRun,
          async (run, emit) => {
            const result = await status(stackOptionsOf(run));
            run.settle();
            results.set(run.flags.env, result);
            if (run.flags.output === "json") emit(result);
            else if (!isFleet(fleetRun.flags)) print(...drawStatus(result));
          },
          (outcomes) => print(...drawFleet(outcomes, results)),
        );
      }),
    );
}
