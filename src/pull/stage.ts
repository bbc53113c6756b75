import { mapLimited } from "../base/async/concurrency.js";
import { groupBy, unique } from "../base/collections.js";
import type { Report } from "../base/events.js";
import { recordAt, sameJson } from "../base/json.js";
import { publishedIn } from "../project/component.js";
import { environmentNames, resolveConfig } from "../project/config/config.js";
import { allCopies, type Copy } from "../project/copies.js";
import { type StagedWorkspace, withLock } from "../project/files/commit.js";
import type { LockedCopy } from "../project/files/lock.js";
import { formatVersionFor } from "../project/settings/format-version.js";
import { findCopy, loadComponents, lockedCopyOf, type Workspace } from "../project/workspace.js";
import { renderComponents } from "../render/pipeline.js";
import { withCurrentCaptures } from "./captures.js";
import { generatedEnvironment, stageGenerated } from "./generated.js";
import {
  fingerprintsIn,
  fingerprintsOf,
  fromSameAddresses,
  withFingerprints,
  withOneDownloadPerAddress,
} from "./masked-addresses.js";
import { changedUnderPinError, changesUnderPin } from "./pins.js";
import { explainNewRender } from "./render-causes.js";
import { type VendoredCopy, vendorCopy } from "./vendor-copy.js";

export interface StageOptions {
  /** Take content that changed upstream under the same pin: for all operators, or for those named. */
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
    const result = await pullCopy(workspace, copy, options);
    const message = explainNewRender(workspace.lock, copy.operator.name, copy.key, result.locked);
    if (message) options.report({ type: "note", message });
    options.report({ ...progress, done: ++done, detail: `${copy.operator.name} ${copy.key}` });
    return { ...result, name: copy.operator.name, key: copy.key };
  });

  const { acceptChanged } = options;
  const changed = vendored
    .filter(({ name }) => (typeof acceptChanged === "boolean" ? !acceptChanged : !acceptChanged.includes(name)))
    .flatMap(({ name, upstreamChanges }) => upstreamChanges.map((change) => ({ name, change })));
  if (changed.length > 0) {
    throw changedUnderPinError(unique(changed.map(({ name }) => name)), unique(changed.map(({ change }) => change)));
  }

  const operators = [...groupBy(vendored, ({ name }) => name)].map(([name, own]) => [
    name,
    Object.fromEntries(own.map(({ key, locked }) => [key, locked])),
  ]);
  const published = vendored.map(({ locked }) => publishedIn(locked));
  const next: StagedWorkspace = {
    ...workspace,
    lock: { ...workspace.lock, lockVersion: formatVersionFor(...published), operators: Object.fromEntries(operators) },
    staged: new Map([...(workspace.staged ?? []), ...vendored.flatMap(({ files }) => [...files])]),
  };
  assertInstallable(next, options.report);
  return stageGenerated(withCurrentCaptures(next), generatedEnvironment(next), options.report);
}

/** Vendors one copy, and lists what upstream changed under a pin that the lock already has. */
async function pullCopy(
  workspace: Workspace,
  copy: Copy,
  options: StageOptions,
): Promise<VendoredCopy & { upstreamChanges: string[] }> {
  const { name } = copy.operator;
  const old = lockedCopyOf(workspace, copy);
  const fingerprints = fingerprintsOf(copy);
  // A source keeps the locked files if its inputs look unchanged. Without the lock, it fetches them again.
  const isSameAddress = sameJson(fingerprintsIn(old), fingerprints);
  const { locked, files } = await vendorCopy(
    isSameAddress ? workspace : { ...workspace, lock: undefined },
    copy,
    options,
  );

  const copies = recordAt(workspace.lock?.operators, name) as Record<string, LockedCopy>;
  const comparable = {
    ...withLock(workspace).lock,
    operators: { [name]: fromSameAddresses(copies, copy.key, fingerprints) },
  };
  const upstreamChanges = changesUnderPin(comparable, name, withOneDownloadPerAddress(locked));
  const predatesFingerprints = old && !isSameAddress && sameJson(fingerprintsIn(old), {});
  if (predatesFingerprints && upstreamChanges.length > 0) {
    upstreamChanges.push(
      `The cause may be an edit to the masked part of ${name}'s address, which this lock does not record.`,
    );
  }
  // An entry that an earlier release wrote keeps its bytes for as long as nothing else in it changes.
  const isKept = predatesFingerprints && sameJson(old, locked);
  return { locked: isKept ? locked : withFingerprints(locked, fingerprints), files, upstreamChanges };
}

/** Renders every environment, to find now what no apply could install, such as two different CRDs of one name. */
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
