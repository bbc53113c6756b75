import { groupBy } from "../../base/collections.js";
import { LadingError } from "../../base/errors.js";
import { textAt } from "../../base/json.js";
import { Discovery } from "../../kube/discovery.js";
import { BUILTIN_KINDS } from "../../manifest/kinds.js";
import { groupKindOf, idOf, isCrd, isNamespace, type KubeObject } from "../../manifest/object.js";
import { release } from "../apply/managed-fields.js";
import { isUnmanaged } from "../crds.js";
import type { InstallPlan, Removal, Step } from "../model.js";
import { errorAbout } from "../object-errors.js";
import { declaredDependencies } from "../order/edges.js";
import { isApiService, isWebhookConfiguration } from "../order/webhooks.js";
import { addressOf } from "../resource-types.js";
import { containersOf, isServer, isWorkload } from "../workloads.js";
import { runHooks } from "./hooks.js";
import { type Runner, reportObject } from "./runner.js";
import { deleteAndWait } from "./write.js";

const isCaller = ({ entry: { ref } }: Removal) =>
  isWebhookConfiguration(ref) || isApiService(ref) || /AdmissionPolicy/.test(ref.kind);

/** Resources go while their operator still runs, webhooks before their backends, and permissions last. */
function stageOf(removal: Removal): "resources" | "crds" | "callers" | "workloads" | "rest" | "access" | "namespaces" {
  const { ref } = removal.entry;
  if (!BUILTIN_KINDS.has(groupKindOf(ref))) return "resources";
  if (isCrd(ref)) return "crds";
  if (isCaller(removal)) return "callers";
  if (isWorkload(ref)) return "workloads";
  if (isNamespace(ref)) return "namespaces";
  return ref.kind === "ServiceAccount" || ref.apiVersion.startsWith("rbac.") ? "access" : "rest";
}

/** Carries out removals that may run side by side. A failure ends the whole removal, with the operator still running. */
export async function removeTogether(runner: Runner, removals: readonly Removal[]): Promise<void> {
  const pending = removals.filter(({ change }) => !change.outcome);
  const discovery = new Discovery(runner.cluster, runner.signal);
  const results = await Promise.allSettled(pending.map((removal) => remove(runner, discovery, removal)));
  const failures = results.flatMap((result) => (result.status === "rejected" ? [result.reason as LadingError] : []));
  const [first] = failures;
  if (failures.length > 1 && first) {
    throw new LadingError(first.code, `${failures.length} objects could not be removed`, {
      details: failures.map(({ message }) => message),
      hint: first.hint,
    });
  }
  if (first) throw first;
}

async function remove(runner: Runner, discovery: Discovery, { entry, how, live, change }: Removal): Promise<void> {
  const id = idOf(entry.ref);
  if (how === "keep" || !live) {
    if (live)
      runner.inventory.entries.set(id, {
        ...entry,
        kept: change.notes?.[0] ?? "kept",
        from: undefined,
        applied: undefined,
      });
    change.outcome = live ? "done" : "skipped";
    return;
  }
  try {
    // This run may have withdrawn the version that the plan read it at.
    const type = await discovery.anyVersion(entry.ref);
    const address = type && addressOf(type, entry.ref);
    if (address && how === "delete") await deleteAndWait(runner, entry, address, live);
    else if (address) await runner.write(() => release(runner, address, !isUnmanaged(runner.target, entry.ref)));
  } catch (error) {
    change.outcome = "failed";
    reportObject(runner, entry, "failed");
    throw errorAbout({ id, ref: entry.ref, operator: entry.operator, object: live }, error);
  }
  runner.inventory.entries.delete(id);
  change.outcome = "done";
  reportObject(runner, entry, "done", how === "delete" ? "deleted" : "released");
}

/** Removes what is no longer wanted, in the reverse of the order that it was installed in. */
export async function runRemovals(runner: Runner, { removals, hooks }: InstallPlan): Promise<void> {
  const hooksOf = (operator: string, phase: string) =>
    hooks.filter((run) => run.operator === operator && run.phase === phase);
  const stages = groupBy(removals, stageOf);
  const operators = dependentsFirst(runner, removals, hooks);
  for (const run of operators.flatMap((operator) => hooksOf(operator, "pre-delete"))) await runHooks(runner, run);
  const clear = async (stage: ReturnType<typeof stageOf>, operator: string) => {
    for (const wave of inWaves(stages.get(stage)?.filter(({ entry }) => entry.operator === operator) ?? []))
      await removeTogether(runner, wave);
  };
  for (const operator of operators) await clear("resources", operator);
  await removeTogether(runner, stages.get("crds") ?? []);
  for (const operator of operators) {
    for (const stage of ["callers", "workloads", "rest", "access"] as const) await clear(stage, operator);
    for (const run of hooksOf(operator, "post-delete")) await runHooks(runner, run);
  }
  await removeTogether(runner, stages.get("namespaces") ?? []);
}

const dependenciesOf = ({ live }: Removal) => (live ? declaredDependencies(live).flatMap(({ id }) => id ?? []) : []);

/** An object goes only after those that depend on it. */
function inWaves(removals: readonly Removal[]): Removal[][] {
  const waves: Removal[][] = [];
  for (let left = removals; left.length > 0; ) {
    const needed = new Set(left.flatMap(dependenciesOf));
    const free = new Set(left.filter(({ entry }) => !needed.has(idOf(entry.ref))));
    waves.push(free.size > 0 ? [...free] : [...left]);
    left = left.filter((removal) => free.size > 0 && !free.has(removal));
  }
  return waves;
}

/** The operators that have something to remove, each before those that it needs or has objects that depend on. */
function dependentsFirst({ inventory }: Runner, removals: readonly Removal[], hooks: InstallPlan["hooks"]): string[] {
  const own = groupBy(removals, ({ entry }) => entry.operator);
  const order = new Set<string>();
  const visit = (name: string, trail: readonly string[]) => {
    if (order.has(name) || trail.includes(name)) return;
    const others = (own.get(name) ?? [])
      .flatMap(dependenciesOf)
      .flatMap((id) => inventory.entries.get(id)?.operator ?? []);
    for (const needed of [...(inventory.operators.get(name)?.needs ?? []), ...others]) visit(needed, [...trail, name]);
    order.add(name);
  };
  for (const name of [...own.keys(), ...hooks.map(({ operator }) => operator)]) visit(name, []);
  return [...order].reverse();
}

/**
 * The old workloads that a new one takes the place of under another name, with the old webhooks that may call them.
 * They go as soon as it is written, since they may hold a host port or a lease that it needs to become ready.
 */
export function predecessorsOf(runner: Runner, { item }: Step, removals: readonly Removal[]): Removal[][] {
  if (!isServer(item.ref) || runner.inventory.entries.get(item.id)?.settled) return [];
  const programs = (workload: KubeObject | undefined) =>
    workload ? containersOf(workload).map((container) => textAt(container, "image")?.replace(/@.*|:[^/]*$/g, "")) : [];
  const own = removals.filter(({ entry, how }) => how === "delete" && entry.operator === item.operator);
  const old = own.filter(
    ({ entry: { ref }, live }) =>
      ref.kind === item.ref.kind &&
      ref.namespace === item.ref.namespace &&
      programs(live).some((name) => programs(item.object).includes(name)),
  );
  return old.length > 0 ? [own.filter(isCaller), old] : [];
}
