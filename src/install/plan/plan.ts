import { unique } from "../../base/collections.js";
import { mapLimited } from "../../base/concurrency.js";
import { describeObject, LadingError } from "../../base/errors.js";
import { plural } from "../../base/text.js";
import { isCrd, isNamespace } from "../../manifest/object.js";
import { isUnmanaged } from "../crds.js";
import { emptyInventory } from "../inventory.js";
import {
  addNote,
  type DesiredObject,
  type InstallPlan,
  isSelected,
  needsWrite,
  type Session,
  type Step,
} from "../model.js";
import { errorAbout } from "../object-errors.js";
import { buildGraph } from "../order/edges.js";
import type { Graph } from "../order/graph.js";
import { node, parseNode } from "../order/nodes.js";
import { consentError } from "../policy/consents.js";
import { resolveItems } from "../resource-types.js";
import { claimHook, planDeleteHooks, planHooks } from "./hooks.js";
import { localFaults, schemaFaults } from "./object/local-checks.js";
import { newStep, planObject } from "./object/object.js";
import { checkOperators } from "./operators.js";
import { type Access, accessNeededBy, missingPermissions } from "./permissions.js";
import { createPlanner, type Planner } from "./planner.js";
import { type Prefetch, startPrefetch } from "./prefetch.js";
import { planRemovals } from "./prune/removals.js";

/** Reads are cheap for the server, so on a distant cluster many are in flight. */
const READ_WIDTH = 24;

export interface PlanSettings {
  /** Also dry-runs new CRDs. */
  thorough?: boolean | undefined;
  /** What the caller itself will do in the cluster, to be checked with the plan's own needs. */
  access?: readonly Access[] | undefined;
  /** One that the caller started earlier. */
  survey?: Prefetch | undefined;
}

/** Works out, by reads and dry runs alone, what would bring the cluster to the target. It settles `session.target`'s scopes. */
export async function planInstall(session: Session, settings: PlanSettings = {}): Promise<InstallPlan> {
  session.target = { ...session.target, items: await resolveItems(session) };
  const planner = createPlanner(session, settings.thorough, settings.survey ?? startPrefetch(session));
  // Asked for all at once here, each answer is there by the time that it is needed.
  for (const apiVersion of unique(session.target.items.map(({ ref }) => ref.apiVersion)))
    session.discovery.types(apiVersion).catch(() => {});
  const graph = buildGraph(session.target);
  // The unmanaged list is the whole Stack's, so a handover takes effect whichever operators are named.
  const isPlanned = (item: DesiredObject) =>
    isSelected(session, item.operator) || isUnmanaged(session.target, item.ref);
  const steps = session.target.items.filter((item) => !item.hook && isPlanned(item)).map(newStep);
  for (const step of steps) planner.steps.set(step.item.id, step);

  const isParent = ({ item }: Step) => isNamespace(item.ref) || isCrd(item.ref);
  for (const wave of [steps.filter(isParent), steps.filter((step) => !isParent(step))]) {
    await mapLimited(wave, READ_WIDTH, (step) =>
      planObject(planner, step).catch((error) => recordFault(planner, step, error)),
    );
  }
  await checkOperators(planner);
  const { removals, forgotten } = await planRemovals(planner, READ_WIDTH);
  const adopted = new Set(
    steps.flatMap(({ change }) => (change.action === "adopt" && !isCrd(change) ? change.operator : [])),
  );
  const hooks = [...planHooks(session, adopted), ...(await planDeleteHooks(session))];
  await mapLimited(unique(hooks.flatMap(({ items }) => items)), READ_WIDTH, (item) => {
    planner.faults.push(...localFaults(session, item));
    return claimHook(planner, item).catch((error) => recordFault(planner, newStep(item), error));
  });
  planner.faults.push(
    ...steps.flatMap((step) => (step.doubt && !mayBeCured(planner, graph, step, hooks) ? step.doubt : [])),
  );

  const { requirements, faults } = planner;
  const plan = { steps, removals, forgotten, hooks, graph, requirements: requirements.sort(byText), faults };
  const own = await accessNeededBy(session, plan);
  // Kubernetes 1.31 gives no reason when an apply lacks the right to create.
  const refused = faults.filter(
    ({ code, summary }) =>
      code === "forbidden" && /cannot \w+ resource|attempting to grant|is forbidden: *$/.test(summary),
  );
  const escalations = refused.flatMap(({ object, summary }) =>
    object && summary.includes("attempting to grant")
      ? `${describeObject(object)} grants more than you hold, which takes \`escalate\` or \`bind\``
      : [],
  );
  const missing = await missingPermissions(
    session,
    own.length > 0 ? [...own, ...(settings.access ?? [])] : [],
    escalations,
  );
  return missing ? { ...plan, faults: [missing, ...faults.filter((fault) => !refused.includes(fault))] } : plan;
}

const byText = (a: { reason: string }, b: { reason: string }) => (a.reason < b.reason ? -1 : 1);

function recordFault(planner: Planner, step: Step, error: unknown): void {
  planner.signal.throwIfAborted();
  if (
    !(error instanceof LadingError) ||
    ["unreachable", "unauthorized", "unavailable", "newer-format"].includes(error.code)
  )
    throw error;
  const fault = errorAbout(step.item, error);
  if (step.change.action !== "create" || (!step.live && error.code === "forbidden")) step.change.action = "unknown";
  addNote(step.change, `not checked: ${fault.summary}`);
  planner.faults.push(fault);
}

/** A dry run cannot see what this run writes first: a role, a namespace, a new webhook backend. */
function mayBeCured({ steps }: Planner, graph: Graph, { item }: Step, hooks: InstallPlan["hooks"]): boolean {
  return [...graph.closure([node("tried", item.id)])].some((name) => {
    const { stage, subject } = parseNode(name);
    const earlier = subject === item.id ? undefined : steps.get(subject);
    if (stage === "pre-hooks")
      return hooks.some(({ operator, phase }) => operator === subject && phase.startsWith("pre"));
    return earlier !== undefined && needsWrite(earlier);
  });
}

/** The plan for an empty cluster, made without one. */
export async function planOffline(context: Pick<Session, "target" | "only" | "report">): Promise<InstallPlan> {
  const { target } = context;
  const items = target.items.filter((item) => isSelected(context, item.operator) && !isUnmanaged(target, item.ref));
  const check = async (item: DesiredObject) => [...localFaults(context, item), ...(await schemaFaults(context, item))];
  return {
    graph: buildGraph(target),
    steps: items.filter((item) => !item.hook).map(newStep),
    hooks: planHooks({ ...context, inventory: emptyInventory() }, new Set()),
    faults: (await Promise.all(items.map(check))).flat(),
    removals: [],
    forgotten: [],
    requirements: [],
  };
}

/** The reason why this plan cannot be applied at all, if there is one. */
export function faultError({ faults }: InstallPlan): LadingError | undefined {
  const [first] = faults;
  if (!first || faults.length === 1) return first;
  const code = faults.every((fault) => fault.code === first.code) ? first.code : "refused";
  const details = faults.map(({ message }) => message).sort();
  return new LadingError(code, `${plural(faults.length, "fault")} stand in the way, and nothing was written`, {
    details,
    hint: first.hint,
  });
}

/** Throws unless the plan is sound and has every consent that it needs. */
export function assertApplicable(plan: InstallPlan): void {
  const missing = plan.requirements.filter(({ granted }) => !granted);
  const error = faultError(plan) ?? (missing.length > 0 ? consentError(missing) : undefined);
  if (error) throw error;
}
