import { openWorkspace } from "../project/workspace.js";
import { type Disagreement, findDisagreements } from "../pull/check.js";

/** Everything in which the project's files disagree. It works offline. */
export async function check({ dir }: { dir: string }): Promise<Disagreement[]> {
  const workspace = openWorkspace(dir);
  return findDisagreements(workspace);
}
