import { openWorkspace } from "../project/workspace.js";
import { type ChangeOptions, requestToApply } from "./plan.js";
import { executeChange, type WriteOptions } from "./shared/execute-change.js";
import type { Plan } from "./shared/plan-result.js";

export interface ApplyOptions extends ChangeOptions, WriteOptions {}

/** Brings the cluster to what the project pins, and gives the plan that it executed. */
export async function apply(options: ApplyOptions = {}): Promise<Plan> {
  const workspace = openWorkspace(options.dir ?? ".", options.environment);
  return executeChange(options, workspace.config, requestToApply(workspace, options));
}
