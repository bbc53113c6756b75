import { withLock } from "../project/files/commit.js";
import { openWorkspace } from "../project/workspace.js";
import { captureDisagreements } from "../pull/captures.js";
import { type Disagreement, findDisagreements } from "../pull/check.js";
import { generatedDisagreements } from "../pull/generated.js";

/** Everything in which the project's files disagree. It works offline. */
export async function check({ dir }: { dir: string }): Promise<Disagreement[]> {
  const workspace = openWorkspace(dir);
  const found = findDisagreements(workspace);
  // Code is compared with what the vendored files give, which means nothing while they are wrong themselves.
  const canGenerate = found.every(({ kind }) => kind === "stray" || kind === "source");
  return [
    ...found,
    ...captureDisagreements(workspace),
    ...(canGenerate ? generatedDisagreements(withLock(workspace)) : []),
  ];
}
