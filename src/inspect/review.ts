import type { DesiredObject, DesiredState } from "../install/model.js";
import { type InstallOrder, installOrderOf } from "../install/order/stages.js";
import { UNVERSIONED } from "../project/copies.js";
import type { Workspace } from "../project/workspace.js";
import { type DeadValue, findDeadValues } from "../pull/check/dead-values.js";
import { compareFields, compareReleases, type ReleaseDiff } from "./diff/release-diff.js";

/** What a page shows beside a command's own result. */
export interface Review {
  /** For each operator that changes, from what the cluster has to what is pinned. */
  diffs: ReleaseDiff[];
  deadValues: DeadValue[];
  order: InstallOrder;
}

/** What an operator has in the cluster: stored objects, in which secrets are still placeholders. */
export interface RunningOperator {
  name: string;
  version: string | undefined;
  digest: string | undefined;
  items: readonly DesiredObject[];
}

export function reviewOf(workspace: Workspace, running: readonly RunningOperator[], desired: DesiredState): Review {
  const objectsOf = (items: readonly DesiredObject[]) =>
    items.flatMap(({ object, only }) => (only === "install" ? [] : object));
  const diffs = desired.operators.flatMap(({ name, version = UNVERSIONED, digest }) => {
    const old = running.find((operator) => operator.name === name);
    if (old?.digest === digest) return [];
    const from = { version: old && (old.version ?? UNVERSIONED), objects: objectsOf(old?.items ?? []) };
    const own = [...desired.items, ...(desired.upgradeItems ?? [])].filter(({ operator }) => operator === name);
    const to = { version, objects: objectsOf(own) };
    return { ...compareReleases(name, from, to), fields: compareFields(from, to) };
  });
  const { environment } = workspace.config;
  const isHere = ({ environments }: DeadValue) => environments?.includes(environment ?? "") ?? true;
  return { diffs, deadValues: findDeadValues(workspace).dead.filter(isHere), order: installOrderOf(desired) };
}

export const runningIn = ({ operators, items, upgradeItems = [] }: DesiredState): RunningOperator[] =>
  operators.map(({ name, version, digest }) => ({
    name,
    version,
    digest,
    items: [...items, ...upgradeItems].filter(({ operator }) => operator === name),
  }));
