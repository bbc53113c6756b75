import type { Command } from "commander";
import { LadingError } from "../../base/errors.js";
import { noWaitOption, runChange, type WriteFlags, withWriteOptions } from "../cluster-run.js";
import { type FleetFlags, forEachEnvironment, isFleet, withFleetOptions } from "../fleet-run.js";
import { examples } from "../options.js";
import { action } from "../run.js";

export function registerApply(program: Command): void {
  const command = program
    .command("apply")
    .description("install or upgrade what lading.yaml pins")
    .argument("[names...]", "only these operators; the others stay as the cluster has them")
    .addOption(noWaitOption());
  withFleetOptions(withWriteOptions(command))
    .addHelpText(
      "after",
      examples(
        "lading apply --sandbox",
        "lading apply --env prod --yes --expect 3f1c9a27b8d04e65",
        "lading apply cert-manager --adopt",
        "lading apply --env staging --env prod --yes",
      ),
    )
    .action(
      action<FleetFlags<WriteFlags>>(async (run) => {
        if (isFleet(run.flags) && (run.flags.parallel ?? 1) > 1 && !run.flags.yes)
          throw new LadingError("usage", "--parallel cannot ask you to confirm each plan, so it needs --yes");
        const { apply } = await import("../../operations/apply.js");
        await forEachEnvironment<WriteFlags>(run, async (one, emit) => {
          await runChange(one, "Apply", (options) => apply({ ...options, operators: run.args }), emit);
        });
      }),
    );
}
