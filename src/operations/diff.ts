import { LadingError } from "../base/errors.js";
import type { Report } from "../base/events.js";
import { canonicalJson } from "../base/json.js";
import { withProjectAt } from "../inspect/diff/git-project.js";
import { compareReleases, type ReleaseDiff, type ReleaseObjects } from "../inspect/diff/release-diff.js";
import { compareValues } from "../inspect/diff/values.js";
import { environmentNames, resolveConfig } from "../project/config/config.js";
import { type Copy, copiesOf, UNVERSIONED } from "../project/copies.js";
import type { LockedCopy } from "../project/files/lock.js";
import { findCopy, lockedCopyOf, openWorkspace, type Workspace } from "../project/workspace.js";
import { upgradedItems } from "../render/model.js";
import { renderOperator } from "./render.js";

export interface DiffRequest {
  dir: string;
  environment?: string | undefined;
  signal?: AbortSignal | undefined;
}

interface Vendored {
  workspace: Workspace;
  copy: Copy;
  locked: LockedCopy;
}

interface Side extends ReleaseObjects {
  /** Absent if the operator is not there at all. */
  vendored?: Vendored;
}

const ABSENT: Side = { version: undefined, objects: [] };

/** An operator at a vendored version, or at the pinned one. */
function releaseOf(workspace: Workspace, name: string, version?: string): Side {
  const { operators, ...rendering } = renderOperator(workspace, name, version);
  return {
    version: operators[0]?.version ?? UNVERSIONED,
    objects: upgradedItems(rendering).map(({ object }) => object),
    vendored: { workspace, ...findCopy(workspace, name, version) },
  };
}

function compare(name: string, from: Side, to: Side): ReleaseDiff {
  const diff = compareReleases(name, from, to);
  if (!from.vendored || !to.vendored) return diff;
  const { workspace, copy, locked } = to.vendored;
  const { environment } = workspace.config;
  return { ...diff, values: compareValues(from.vendored.locked, workspace, { copy, locked, environment }) };
}

/** For a diff of no environment: adds the values that only an environment sets, and that die in the same upgrade. */
function withEnvironments(diff: ReleaseDiff, { vendored: from }: Side, { vendored: to }: Side): ReleaseDiff {
  if (!diff.values || !from || !to || to.workspace.config.environment !== undefined) return diff;
  const known = new Set(diff.values.dead.map(({ file, line, path }) => `${file} ${line} ${path}`));
  const dying = environmentNames(to.workspace.file).flatMap((environment) => {
    const [before, after] = [from, to].map((side) => inEnvironment(side, environment));
    if (!before || !after) return [];
    const { dead = [] } = compareValues(before.locked, after.workspace, { ...after, environment }) ?? {};
    return dead.flatMap((value) =>
      known.has(`${value.file} ${value.line} ${value.path}`) ? [] : { ...value, environment },
    );
  });
  return { ...diff, values: { ...diff.values, dead: [...diff.values.dead, ...dying] } };
}

/** The same operator and version as an environment sees it, if that environment has it. */
function inEnvironment(
  { workspace: base, copy: { operator, inputs } }: Vendored,
  environment: string,
): Vendored | undefined {
  const workspace = { ...base, config: resolveConfig(base.file, environment) };
  const copy = copiesOf(base.file, workspace.config).find(
    (other) => other.operator.name === operator.name && other.inputs.version === inputs.version,
  );
  const locked = copy && lockedCopyOf(workspace, copy);
  return copy && locked && { workspace, copy, locked };
}

export function diffVersions({ dir, environment }: DiffRequest, name: string, from: string, to: string): ReleaseDiff {
  const workspace = openWorkspace(dir, environment);
  const [before, after] = [releaseOf(workspace, name, from), releaseOf(workspace, name, to)];
  return withEnvironments(compare(name, before, after), before, after);
}

/** Every pin that differs from the one at a git revision. Without `environment`, every environment is compared. */
export function diffSince({ dir, environment, signal }: DiffRequest, ref: string): Promise<ReleaseDiff[]> {
  const { file } = openWorkspace(dir, environment);
  const environments = environment === undefined ? [undefined, ...environmentNames(file)] : [environment];
  const atBase = <T>(read: () => T): T => {
    try {
      return read();
    } catch (cause) {
      if (!(cause instanceof LadingError)) throw cause;
      throw new LadingError("invalid-base", `the project cannot be read as it was at ${ref}`, {
        details: [cause.message],
        cause,
      });
    }
  };
  return withProjectAt(dir, ref, signal, (folder) => {
    const diffs = new Map<string, ReleaseDiff>();
    for (const name of environments) {
      const now = openWorkspace(dir, name);
      const then = atBase(() => (folder === undefined ? undefined : openIfDefined(folder, name)));
      for (const operator of new Set([...namesIn(now), ...namesIn(then)])) {
        const [before, after] = [atBase(() => pinOf(then, operator)), pinOf(now, operator)];
        const key = `${operator} ${before} ${after}`;
        if (before === after || diffs.has(key)) continue;
        const from = then && before ? atBase(() => releaseOf(then, operator)) : ABSENT;
        diffs.set(key, {
          ...compare(operator, from, after ? releaseOf(now, operator) : ABSENT),
          environment: name,
        });
      }
    }
    return [...diffs.values()].sort((a, b) => Number(b.breaking) - Number(a.breaking));
  });
}

/** Opens the project without an environment if it does not define this one, as when the environment is new. */
function openIfDefined(folder: string, environment: string | undefined): Workspace {
  const plain = openWorkspace(folder);
  return environment && environmentNames(plain.file).includes(environment) ? openWorkspace(folder, environment) : plain;
}

const namesIn = (workspace: Workspace | undefined) => workspace?.config.operators.map(({ name }) => name) ?? [];

/** What an operator is pinned to: its version and the content of its files. */
function pinOf(workspace: Workspace | undefined, name: string): string | undefined {
  if (!workspace || !namesIn(workspace).includes(name)) return undefined;
  const { copy, locked } = findCopy(workspace, name);
  return canonicalJson([copy.inputs.version, locked.files.map(({ sha256 }) => sha256)]);
}

/**
 * Reads these operators before their pins move, and returns a function that compares them afterwards. A version that
 * cannot be rendered gives a warning in place of its diff, and does not stop the update.
 */
export function prepareDiffs(
  { dir, environment }: DiffRequest,
  names: readonly string[],
  report?: Report,
): () => ReleaseDiff[] {
  function read(name: string): Side | undefined {
    try {
      return releaseOf(openWorkspace(dir, environment), name);
    } catch (error) {
      if (!(error instanceof LadingError)) throw error;
      report?.({ type: "warning", message: `the changes to ${name} cannot be shown: ${error.summary}` });
      return undefined;
    }
  }
  const before = names.map((name) => ({ name, from: read(name) }));
  return () =>
    before.flatMap(({ name, from }) => {
      const to = from && read(name);
      return from && to ? { ...withEnvironments(compare(name, from, to), from, to), environment } : [];
    });
}
