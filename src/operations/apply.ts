import { openWorkspace } from "../project/workspace.js";
import { gitStateOf } from "../tools/git-state.js";
import { type ChangeOptions, namesIn, requestToApply } from "./plan.js";
import { executeChange, type WriteOptions } from "./shared/execute-change.js";
import type { Plan } from "./shared/plan-result.js";

export interface ApplyOptions extends ChangeOptions, WriteOptions {
  /** If the run fails, takes each operator that it left unfinished back to its last good content. It still throws. */
  rollbackOnFailure?: boolean | undefined;
  /** For this many milliseconds afterwards, every object must stay ready. It does not count towards `timeout`. */
  soak?: number | undefined;
  /** Once the operators are applied, hides the Helm releases that they were adopted from, so that Helm cannot uninstall them. */
  retireHelm?: boolean | undefined;
}

/** Brings the cluster to what the project pins, and gives the plan that it executed. */
export async function apply(options: ApplyOptions = {}): Promise<Plan> {
  const workspace = openWorkspace(options.dir ?? ".", options.environment);
  const request = {
    ...requestToApply(workspace, options),
    audit: async () => ({ ...(await gitStateOf(workspace.dir, options.signal)) }),
  };
  let isApplied = false;
  return executeChange(options, workspace.config, request, {
    async afterwards(context) {
      isApplied = true;
      if (options.soak) await (await import("../stack/health/soak.js")).soak(context, options.soak);
      if (!options.retireHelm) return;
      const { retireHelmReleases } = await import("./shared/helm-releases.js");
      await retireHelmReleases(context, workspace.config, namesIn(options));
    },
    async onFailure(error, context, plan) {
      const { recoverFrom } = await import("./shared/recover.js");
      return recoverFrom(error, { options, config: workspace.config, context, plan, isApplied });
    },
  });
}
