import { LadingError } from "../base/errors.js";
import { type Report, silent } from "../base/events.js";
import { commitWorkspace, withLock } from "../project/files/commit.js";
import { openWorkspace } from "../project/workspace.js";
import { assertInSync } from "../pull/check/check.js";
import { stageGenerated } from "../pull/generated.js";

export interface GenerateOptions {
  /** The project's folder. */
  dir: string;
  /** Generate from this environment's versions. `pull` and `check` then keep to it. */
  environment?: string | undefined;
  report?: Report | undefined;
}

/** Paths are from the project's folder. */
export interface GenerateResult {
  /** Every generated file, whether or not it had to be written. */
  files: string[];
  written: string[];
  removed: string[];
}

/** Writes the types and descriptors of the pinned and captured kinds, all or nothing. It works offline. */
export async function generate({ dir, environment, report = silent }: GenerateOptions): Promise<GenerateResult> {
  const workspace = openWorkspace(dir, environment);
  if (!workspace.config.generate) {
    throw new LadingError("usage", `${workspace.file.name} does not say where generated code goes`, {
      hint: "Add `generate: { out: generated }` to it.",
    });
  }
  assertInSync(workspace);
  const next = stageGenerated(withLock(workspace), environment, report);
  const files = next.lock.generated?.files.map(({ path }) => path) ?? [];
  return { files, ...commitWorkspace(workspace, next, report) };
}
