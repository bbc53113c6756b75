import type { Command } from "commander";
import type { RiskConsents } from "../../install/consents.js";
import { type StackFlags, stackOptionsOf, withStackOptions } from "../cluster-run.js";
import { withConsentOptions } from "../consent-options.js";
import { examples } from "../options.js";
import { action, FOUND } from "../run.js";
import { print, printJson } from "../terminal.js";

interface PlanFlags extends StackFlags, RiskConsents {
  offline?: boolean;
  exitCode?: boolean;
  graph?: boolean;
}

export function registerPlan(program: Command): void {
  const command = program
    .command("plan")
    .description("show what apply would change")
    .argument("[names...]", "only these operators; the others stay as the cluster has them")
    .option("--offline", "plan for an empty cluster, without asking one")
    .option("--exit-code", "exit with 3 if there are changes")
    .option("--graph", "print the install order as Mermaid instead");
  withConsentOptions(withStackOptions(command))
    .addHelpText(
      "after",
      examples("lading plan --env prod", "lading plan cert-manager --offline -o json", "lading plan --graph"),
    )
    .action(
      action<PlanFlags>(async (run) => {
        const { plan, planGraph } = await import("../../operations/plan.js");
        const options = { ...stackOptionsOf(run), operators: run.args, offline: run.flags.offline };
        if (run.flags.graph) return void print(await planGraph(options));
        const result = await plan(options);
        run.settle();
        if (run.flags.output === "json") printJson(result);
        else print(...(await import("../plan-view.js")).drawPlan(result));
        return run.flags.exitCode && result.hasChanges ? FOUND : 0;
      }),
    );
}
