import { groupBy, unique } from "../base/collections.js";
import { mapLimited } from "../base/concurrency.js";
import type { Report } from "../base/events.js";
import { environmentNames, resolveConfig } from "../project/config/config.js";
import { allCopies } from "../project/copies.js";
import type { StagedWorkspace } from "../project/files/commit.js";
import { LOCK_VERSION } from "../project/files/lock.js";
import { findCopy, loadComponents, type Workspace } from "../project/workspace.js";
import { renderComponents } from "../render/pipeline.js";
import { settleCaptures } from "./captures.js";
import { generatedEnvironment, stageGenerated } from "./generated.js";
import { changedUnderPinError, changesUnderPin } from "./pins.js";
import { explainNewRender } from "./render-causes.js";
import { vendorCopy } from "./vendor-copy.js";

export interface StageOptions {
  /** For all operators, or for those named. */
  acceptChanged: boolean | readonly string[];
  signal: AbortSignal;
  report: Report;
}

/** The workspace as a pull would leave it. Nothing is written. */
export async function stagePull(workspace: Workspace, options: StageOptions): Promise<StagedWorkspace> {
  const copies = allCopies(workspace.file);
  const progress = { type: "progress", task: "Pulling", total: copies.length } as const;
  let done = 0;
  if (copies.length > 0) options.report({ ...progress, done });
  const vendored = await mapLimited(copies, 4, async (copy) => {
    const result = await vendorCopy(workspace, copy, options);
    const message = explainNewRender(workspace.lock, copy.operator.name, copy.key, result.locked);
    if (message) options.report({ type: "note", message });
    options.report({ ...progress, done: ++done, detail: `${copy.operator.name} ${copy.key}` });
    return { ...result, name: copy.operator.name, key: copy.key };
  });

  const { acceptChanged } = options;
  const changed = vendored
    .filter(({ name }) => (typeof acceptChanged === "boolean" ? !acceptChanged : !acceptChanged.includes(name)))
    .flatMap(({ name, locked }) => changesUnderPin(workspace.lock, name, locked).map((change) => ({ name, change })));
  if (changed.length > 0) {
    throw changedUnderPinError(unique(changed.map(({ name }) => name)), unique(changed.map(({ change }) => change)));
  }

  const operators = [...groupBy(vendored, ({ name }) => name)].map(([name, own]) => [
    name,
    Object.fromEntries(own.map(({ key, locked }) => [key, locked])),
  ]);
  const next: StagedWorkspace = {
    ...workspace,
    lock: { ...workspace.lock, lockVersion: LOCK_VERSION, operators: Object.fromEntries(operators) },
    staged: new Map([...(workspace.staged ?? []), ...vendored.flatMap(({ files }) => [...files])]),
  };
  assertInstallable(next, options.report);
  return stageGenerated(settleCaptures(next), generatedEnvironment(next), options.report);
}

/** What no apply could install, such as two operators that ship one CRD differently, is better found now. */
function assertInstallable(workspace: Workspace, report: Report): void {
  const seen = new Set<string>();
  for (const environment of [undefined, ...environmentNames(workspace.file)]) {
    const view = { ...workspace, config: resolveConfig(workspace.file, environment) };
    const pins = view.config.operators.map(({ name, namespace }) => [name, namespace, findCopy(view, name).copy.key]);
    if (seen.has(pins.join())) continue;
    seen.add(pins.join());
    renderComponents(loadComponents(view), { substitutions: "as-written", report });
  }
}
