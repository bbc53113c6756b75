import type { Command } from "commander";
import { noWaitOption, runChange, stackOption, type WriteFlags, withWriteOptions } from "../cluster-run.js";
import { examples } from "../options.js";
import { action } from "../run.js";

export function registerRollback(program: Command): void {
  const command = program
    .command("rollback")
    .description("go back to an earlier revision, leaving CRDs as they are")
    .argument("[revision]", "its number; by default the last one that was fully applied")
    .addOption(noWaitOption())
    .addOption(stackOption());
  withWriteOptions(command)
    .addHelpText(
      "after",
      examples("lading rollback", "lading rollback 4 --stack platform --context prod-eu --env prod"),
    )
    .action(
      action<WriteFlags>(async (run) => {
        const { rollback } = await import("../../operations/rollback.js");
        await runChange(run, "Roll back", (options) => rollback({ ...options, revision: run.args[0] }));
      }),
    );
}
