import type { Command } from "commander";
import { LadingError } from "../../base/errors.js";
import type { ChangeConsents } from "../../install/policy/consents.js";
import type { Plan } from "../../operations/shared/plan-result.js";
import { type StackFlags, stackOptionsOf, withStackOptions } from "../cluster-run.js";
import { withConsentOptions } from "../consent-options.js";
import { type FleetFlags, forEachEnvironment, isFleet, withFleetOptions } from "../fleet-run.js";
import { examples } from "../options.js";
import { action, FOUND } from "../run.js";
import { print } from "../terminal.js";

interface PlanFlags extends StackFlags, ChangeConsents {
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
  withConsentOptions(withFleetOptions(withStackOptions(command)))
    .addHelpText(
      "after",
      examples(
        "lading plan --env prod",
        "lading plan cert-manager --offline -o json",
        "lading plan --all-envs --exit-code",
        "lading plan --graph",
      ),
    )
    .action(
      action<FleetFlags<PlanFlags>>(async (fleetRun) => {
        if (fleetRun.flags.graph && isFleet(fleetRun.flags))
          throw new LadingError("usage", "--graph is for one environment");
        const { plan, planGraph } = await import("../../operations/plan.js");
        const { drawPlan } = await import("../views/plan.js");
        const results: Plan[] = [];
        await forEachEnvironment<PlanFlags>(fleetRun, async (run, emit) => {
          const options = { ...stackOptionsOf(run), operators: run.args, offline: run.flags.offline };
          if (run.flags.graph) return print(await planGraph(options));
          const result = await plan(options);
          run.settle();
          if (run.flags.output === "json") emit(result);
          else print(...(results.length > 0 ? [""] : []), ...drawPlan(result));
          results.push(result);
        });
        return fleetRun.flags.exitCode && results.some(({ hasChanges }) => hasChanges) ? FOUND : 0;
      }),
    );
}
