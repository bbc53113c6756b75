import { groupBy, unique } from "../base/collections.js";
import { canonicalJson } from "../base/json.js";
import { formatVersionOf } from "../project/component.js";
import { type StagedWorkspace, withLock } from "../project/files/commit.js";
import { LOCK_VERSION, type Lock, lockedCopies } from "../project/files/lock.js";
import { lockedCopyOf, openComponent, type Workspace } from "../project/workspace.js";
import { renderOneAtATime } from "../render/one-at-a-time.js";
import { importsOtherCode } from "../sources/module/inputs.js";
import { withCurrentCaptures } from "./captures.js";
import { unusedRuleWarnings } from "./check/readiness-rules.js";
import { requirementWarnings, unknownOperatorWarnings } from "./check/requirements.js";
import { explainFailure, warnOfMissingApis } from "./copies/missing-apis.js";
import { changedUnderPinError } from "./copies/pins.js";
import type { CopyUse, PulledUse } from "./copies/pull-copies.js";
import { copyUses, isPinnedVersion, lockEntryOf, pullCopies } from "./copies/pull-copies.js";
import { explainNewRender } from "./copies/render-causes.js";
import { isAccepted, type VendorOptions } from "./copies/vendor-copy.js";
import { generatedEnvironment, stageGenerated } from "./generated.js";
import { withRecords } from "./records.js";

/** The workspace as a pull would leave it. Nothing is written. */
export async function stagePull(workspace: Workspace, options: VendorOptions): Promise<StagedWorkspace> {
  const { report } = options;
  const wanted = copyUses(workspace);
  const nameOf = ({ copy }: CopyUse) => `${copy.operator.name} ${copy.key}`;
  const progress = { type: "progress", task: "Pulling", total: unique(wanted.map(nameOf)).length } as const;
  const done = new Set<string>();
  if (wanted.length > 0) report({ ...progress, done: 0 });
  const uses = await pullCopies(workspace, wanted, options, (use) => {
    if (done.size < done.add(nameOf(use)).size) report({ ...progress, done: done.size, detail: nameOf(use) });
  });
  await assertRendered(workspace, uses, options);

  const vendored = [...groupBy(uses, nameOf).values()].map((sharing) => {
    const [{ copy, pulled }] = sharing as [PulledUse];
    return { ...pulled, locked: lockEntryOf(sharing as [PulledUse]), name: copy.operator.name, key: copy.key };
  });
  for (const { name, key, locked } of vendored) {
    const message = explainNewRender(workspace.lock, name, key, locked);
    if (message) report({ type: "note", message });
  }
  const changed = vendored
    .filter(({ name }) => !isAccepted(options, name))
    .flatMap(({ name, upstreamChanges }) => upstreamChanges.map((change) => ({ name, change })));
  if (changed.length > 0) {
    throw changedUnderPinError(unique(changed.map(({ name }) => name)), unique(changed.map(({ change }) => change)));
  }

  const operators = [...groupBy(vendored, ({ name }) => name)].map(([name, own]) => [
    name,
    Object.fromEntries(own.map(({ key, locked }) => [key, locked])),
  ]);
  const pulled: StagedWorkspace = {
    ...workspace,
    lock: lockWith(workspace, Object.fromEntries(operators)),
    staged: new Map([...(workspace.staged ?? []), ...vendored.flatMap(({ files }) => [...files])]),
  };
  const rendered = uses.filter(({ failure }) => !failure);
  const next = { ...pulled, lock: lockWith(workspace, await withRecords(workspace, pulled, rendered, options)) };
  await checkEnvironments(next, uses, options);
  const environment = generatedEnvironment(next);
  const staged = stageGenerated(withCurrentCaptures(next), environment, report);
  const isForOther = lockedCopies(staged.lock).some((locked) => importsOtherCode(locked, environment));
  if (!isForOther || workspace.lock?.generated?.environment === environment) return staged;
  // Only now is it known which environment the code is generated for, and a module was given that of another.
  return stagePull({ ...workspace, lock: { ...withLock(workspace).lock, generated: staged.lock.generated } }, options);
}

function lockWith({ lock }: Workspace, operators: Lock["operators"]): Lock {
  const copies = lockedCopies({ operators });
  return { ...lock, lockVersion: Math.max(LOCK_VERSION, ...copies.map(formatVersionOf)), operators };
}

/** A chart or a module may need values that only the environments give it. Its base copy is then left without files. */
async function assertRendered(workspace: Workspace, uses: readonly PulledUse[], options: VendorOptions): Promise<void> {
  for (const use of uses) {
    const { config, copy, failure } = use;
    if (!failure) continue;
    const { name } = copy.operator;
    const environments = uses.filter((other) => other.config.environment && other.copy.operator.name === name);
    if (config.environment || environments.length === 0)
      throw await explainFailure(workspace, use, failure, uses, options);
    if (environments.some((other) => other.failure)) continue;
    const cause =
      failure.code === "module-failed" ? failure.message.split("\n")[0] : (failure.details[0] ?? failure.summary);
    options.report({
      // A copy that had files until now is about to lose them.
      type: lockedCopyOf(workspace, copy)?.files.length ? "warning" : "note",
      message: `${name} ${copy.key} is vendored only for environments. Without one: ${cause}`,
    });
  }
}

/** Renders every environment, to find now what no apply could install, such as two different CRDs of one name. */
async function checkEnvironments(
  workspace: Workspace,
  uses: readonly PulledUse[],
  { report, signal }: VendorOptions,
): Promise<void> {
  const seen = new Set<string>();
  const warnings = new Set(unknownOperatorWarnings(uses.map(({ copy }) => copy.operator)));
  for (const [config, own] of groupBy(uses, ({ config }) => config)) {
    const rendered = own.filter((use) => isPinnedVersion(use) && !use.failure);
    const pins = rendered.map(({ copy: { operator, key } }) => [
      operator.name,
      operator.namespace,
      operator.needs,
      canonicalJson([operator.upgrade, config.kubernetes]),
      key,
    ]);
    if (seen.size === seen.add(pins.join()).size) continue;
    const components = config.operators
      .filter(({ name }) => rendered.some(({ copy }) => copy.operator.name === name))
      .map(({ name }) => openComponent({ ...workspace, config }, name));
    const rendering = await renderOneAtATime(components, { substitutions: "as-written", report, signal });
    for (const message of [
      ...unusedRuleWarnings(rendering),
      ...requirementWarnings(components, rendering, config.kubernetes),
    ])
      warnings.add(message);
    await warnOfMissingApis(workspace, rendered, rendering, (message) => warnings.add(message));
  }
  for (const message of warnings) report({ type: "warning", message });
}
