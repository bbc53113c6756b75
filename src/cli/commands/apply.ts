import type { Command } from "commander";
import { noWaitOption, runChange, type WriteFlags, withWriteOptions } from "../cluster-run.js";
import { examples } from "../options.js";
import { action } from "../run.js";

export function registerApply(program: Command): void {
  const command = program
    .command("apply")
    .description("install or upgrade what lading.yaml pins")
    .argument("[names...]", "only these operators; the others stay as the cluster has them")
    .addOption(noWaitOption());
  withWriteOptions(command)
    .addHelpText(
      "after",
      examples(
        "lading apply --sandbox",
        "lading apply --env prod --yes --expect 3f1c9a27b8d04e65",
        "lading apply cert-manager --adopt",
      ),
    )
    .action(
      action<WriteFlags>(async (run) => {
        const { apply } = await import("../../operations/apply.js");
        await runChange(run, "Apply", (options) => apply({ ...options, operators: run.args }));
      }),
    );
}
