import { setImmediate } from "node:timers/promises";
import { mapLimited } from "../../base/async/concurrency.js";
import { groupBy, unique } from "../../base/collections.js";
import { groupKindOf, isCrd, isNamespace, makeId } from "../../manifest/object.js";
import { crdsOf, isUnmanaged } from "../crds.js";
import { EMPTY_INVENTORY } from "../inventory.js";
import type { Connection, DesiredObject, InstallRequest } from "../model.js";
import { isSelected } from "../model.js";
import { buildGraph } from "../order/edges.js";
import type { ReadonlyGraph } from "../order/graph.js";
import { node, parseNode } from "../order/nodes.js";
import type { Risk } from "../policy/consents.js";
import { isGranted, requirementsFor } from "../policy/gate.js";
import { resolveScopes } from "../resource-types.js";
import type { PlanContext } from "./context.js";
import { createPlanContext } from "./context.js";
import { accountRisks } from "./hooks/account-risks.js";
import { crdsAfterHooks, warnOfCrdsBeforeHooks } from "./hooks/crds.js";
import { checkHook, withHookNotes } from "./hooks/objects.js";
import { divideHooks, planDeleteHooks, planHooks } from "./hooks/phases.js";
import { planUnconfirmedHooks } from "./hooks/unconfirmed.js";
import type { Findings, HookRun, InstallPlan } from "./model.js";
import { isAdoption, isPreHook, isStarted, needsWrite } from "./model.js";
import { localFaults, schemaFaults } from "./object/local-checks.js";
import type { RelatedSteps } from "./object/object.js";
import { planObject } from "./object/object.js";
import type { ObjectPlan } from "./object/outcome.js";
import { initialChange } from "./object/outcome.js";
import { checkOperators } from "./operators.js";
import type { Access } from "./permissions.js";
import { withPermissionFaults } from "./permissions.js";
import type { Prefetch } from "./prefetch.js";
import { startDiscovery, startPrefetch } from "./prefetch.js";
import { findDisplacements, withDisplacementNotes } from "./prune/exclusive.js";
import { planRemovals } from "./prune/removals.js";

/** Reads are cheap for the server, so on a distant cluster many are in flight. */
const READ_WIDTH = 24;

export interface PlanSettings {
  /** Also dry-runs new CRDs. */
  thorough?: boolean | undefined;
  /** What the caller itself will do in the cluster, to be checked with the plan's own needs. */
  access?: readonly Access[] | undefined;
  /** A prefetch that the caller has started already. */
  prefetch?: Prefetch | undefined;
}

/** Works out, by reads and dry runs alone, what would bring the cluster to the desired state. */
export async function planInstall(
  connection: Connection,
  asked: InstallRequest,
  settings: PlanSettings = {},
): Promise<InstallPlan> {
  const prefetch = settings.prefetch ?? startPrefetch(connection, asked.inventory);
  const desired = { ...asked.desired, items: await resolveScopes(connection, asked.desired) };
  const request = { ...asked, desired };
  const context = createPlanContext(connection, request);
  startDiscovery(connection, desired.items);
  const graphWithCrdsFirst = buildGraph(desired);

  const pruning = await planRemovals(context, READ_WIDTH);
  // The unmanaged list is the whole Stack's, so a handover takes effect whichever operators are named.
  const items = desired.items.filter(
    (item) => !item.hook && (isSelected(request, item.operator) || isUnmanaged(desired, item.ref)),
  );
  const displacements = findDisplacements(items, pruning.removals);
  const objects = await planObjects(context, items, (item) => ({
    prefetched: prefetch.get(item.id),
    displaces: displacements.has(item.id),
    thorough: settings.thorough ?? false,
  }));
  const steps = objects.map(({ step }) => withDisplacementNotes(step, displacements.get(step.item.id)));

  const adopted = steps.filter(isAdoption).map(({ item }) => item.operator);
  const { hooks, skippedHooks } = divideHooks(request, [
    ...(await planUnconfirmedHooks(connection, request)),
    ...(await planHooks(request, new Set(adopted))),
    ...(await planDeleteHooks(request)),
  ]);
  const hooksToWrite = unique(hooks.flatMap((run) => (isStarted(run) ? [] : run.items)));
  const hookFindings = await mapLimited(hooksToWrite, READ_WIDTH, (item) => checkHook(context, item));
  const laterCrds = await crdsAfterHooks(request, steps, hooks);
  const graph = laterCrds.size > 0 ? buildGraph(desired, laterCrds) : graphWithCrdsFirst;
  warnOfCrdsBeforeHooks(connection, graph, steps, laterCrds);

  const findings: Findings[] = [...objects, await checkOperators(connection, request, steps), pruning, ...hookFindings];
  const { removals, forgotten } = pruning;
  const objectRisks = findings.flatMap((found) => found.risks ?? []);
  const deletions = { request, removals, forgotten, hooks, losses: grantedLosses(request, objectRisks) };
  const risks = [...objectRisks, ...(await accountRisks(connection, deletions, hooks))];
  const written = new Set(steps.filter(needsWrite).map(({ item }) => item.id));
  const refusals = objects.flatMap(({ step, refusal }) =>
    refusal && !mayBeLifted(step.item, graph, written, hooks) ? refusal : [],
  );
  const plan: InstallPlan = {
    request,
    steps: steps.map((step) => withHookNotes(step, hooks)),
    removals,
    forgotten,
    displaced: new Map([...displacements].map(([id, found]) => [id, found.map(({ removal }) => removal)])),
    hooks,
    skippedHooks,
    adoptedByHooks: new Set(hookFindings.flatMap(({ adopts }) => adopts ?? [])),
    graph,
    requirements: requirementsFor(request, risks),
    losses: grantedLosses(request, risks),
    faults: [...findings.flatMap((found) => found.faults ?? []), ...refusals],
  };
  return { ...plan, faults: await withPermissionFaults(context, plan, settings.access ?? []) };
}

function grantedLosses(request: InstallRequest, risks: readonly Risk[]): Set<string> {
  return new Set(risks.flatMap((risk) => (isGranted(request, risk) ? (risk.losses ?? []) : [])));
}

/** An object is planned after its Namespace and its CRD, since what happens to those decides how it is planned. */
async function planObjects(
  context: PlanContext,
  items: readonly DesiredObject[],
  surroundingsOf: (item: DesiredObject) => Omit<RelatedSteps, "namespace" | "crd">,
): Promise<ObjectPlan[]> {
  const plans = new Map<string, ObjectPlan>();
  const crds = crdsOf(context.request.desired);
  const groups = groupBy(items, ({ ref }) =>
    isNamespace(ref) ? "namespaces" : isCrd(ref) ? "crds" : crds.has(groupKindOf(ref)) ? "resources" : "others",
  );
  async function planInOrder(names: Parameters<typeof groups.get>[0][]): Promise<void> {
    for (const name of names)
      await mapLimited(groups.get(name) ?? [], READ_WIDTH, async (item) => {
        const namespace = plans.get(makeId("Namespace", undefined, item.ref.namespace ?? ""))?.step;
        const crd = plans.get(crds.get(groupKindOf(item.ref))?.id ?? "")?.step;
        plans.set(item.id, await planObject(context, item, { ...surroundingsOf(item), namespace, crd }));
      });
  }
  // The server takes longest over CRDs, so what does not depend on them is planned meanwhile.
  await mapLimited([() => planInOrder(["crds"]), () => planInOrder(["namespaces", "others"])], 2, (plan) => plan());
  await planInOrder(["resources"]);
  return items.flatMap(({ id }) => plans.get(id) ?? []);
}

/** Whether something that the run writes before this item may lift a dry run's refusal: a role, a webhook's backend. */
function mayBeLifted(
  item: DesiredObject,
  graph: ReadonlyGraph,
  written: ReadonlySet<string>,
  hooks: readonly HookRun[],
): boolean {
  return [...graph.closure([node("tried", item.id)])].some((name) => {
    const { stage, subject } = parseNode(name);
    if (stage === "pre-hooks") return hooks.some((run) => run.operator === subject && isPreHook(run));
    return subject !== item.id && written.has(subject);
  });
}

/** The plan for an empty cluster, made without one. It can be shown, and not run. */
export async function planOffline(
  output: Pick<Connection, "report" | "redact">,
  asked: Pick<InstallRequest, "desired" | "only" | "consents" | "charts">,
): Promise<InstallPlan> {
  const { desired } = asked;
  const history = { objectsOf: async () => [], deleteHooksOf: async () => [] };
  const request = { ...asked, inventory: EMPTY_INVENTORY, history };
  const items = desired.items.filter((item) => isSelected(request, item.operator) && !isUnmanaged(desired, item.ref));
  async function check(item: DesiredObject) {
    // A lazy schema that was read can be collected only after a turn of the event loop.
    if (isCrd(item.ref)) await setImmediate();
    return [...localFaults(output, desired, item), ...(await schemaFaults(output, desired, item))];
  }
  return {
    request,
    graph: buildGraph(desired),
    steps: items.flatMap((item) =>
      item.hook ? [] : { kind: "deferred", item, type: undefined, change: initialChange(item) },
    ),
    ...divideHooks(request, await planHooks(request, new Set())),
    adoptedByHooks: new Set(),
    faults: (await mapLimited(items, 1, check)).flat(),
    removals: [],
    forgotten: [],
    displaced: new Map(),
    requirements: [],
    losses: new Set(),
  };
}
