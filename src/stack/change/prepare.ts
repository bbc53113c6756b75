import { unique } from "../../base/collections.js";
import { sha256 } from "../../base/digest.js";
import { LadingError } from "../../base/errors.js";
import { canonicalJson, sameJson } from "../../base/json.js";
import { isApplied } from "../../install/inventory.js";
import { changesCluster, changesOf, type InstallPlan, isSelected } from "../../install/model.js";
import { startPrefetch } from "../../install/plan/prefetch.js";
import type { Consents } from "../../install/policy/consents.js";
import { isApiError } from "../../kube/api-error.js";
import { systemAccess } from "../api/setup.js";
import { inputsFor } from "../api/spec.js";
import {
  assertEnvironment,
  conditionOf,
  desiredRevision,
  inputsOf,
  isInForce,
  ownerOf,
  type RevisionInputs,
  readStack,
  type Stack,
  type StackContext,
} from "../api/stack.js";
import { type Planned, planRendered } from "../steps/planning.js";
import { rollbackIn } from "../steps/revision.js";
import { renderInputs, type SpecComponent } from "../storage/components.js";
import { InventoryStore } from "../storage/inventory-store.js";
import { loadIndex, type RevisionContent } from "../storage/revision-content.js";

/** What the cluster has recorded of a Stack. */
export interface StackRecords {
  stack: Stack | undefined;
  ledger: InventoryStore;
}

/** The spec that a command wants. */
export interface DesiredSpec {
  members: SpecComponent[];
  substitutions: Readonly<Record<string, string>>;
  unmanaged: readonly string[];
  /** The operators to touch. Without it, all. */
  only?: readonly string[] | undefined;
  rollbackTo?: number | undefined;
  /** The operators whose objects are let go of instead of deleted. */
  orphan?: readonly string[] | undefined;
}

/** An apply, a rollback or an uninstall: each is a new spec, worked out from the state that it meets. */
export interface ChangeRequest {
  environment: string | undefined;
  consents: Consents;
  desiredSpec(context: StackContext, state: StackRecords): Promise<DesiredSpec>;
  /** Also dry-runs new CRDs. */
  thorough?: boolean | undefined;
}

export interface PreparedChange extends Planned, StackRecords {
  request: ChangeRequest;
  wish: DesiredSpec;
  inputs: RevisionInputs;
  /** Stands for the content and for all that applying it would change. */
  id: string;
}

export async function readRecords(context: StackContext): Promise<StackRecords> {
  const [stack, ledger] = await Promise.all([readStack(context), InventoryStore.read(context)]);
  return { stack, ledger };
}

/** Whether nobody has written the Stack or its inventory between two readings. */
export function areSameRecords(a: StackRecords, b: StackRecords): boolean {
  return (
    a.stack?.metadata.resourceVersion === b.stack?.metadata.resourceVersion && a.ledger.version === b.ledger.version
  );
}

/** Plans a change, by reads and dry runs alone. With `persist` the caller holds the Lease. */
export async function prepareChange(
  context: StackContext,
  request: ChangeRequest,
  persist = false,
): Promise<PreparedChange> {
  let refusal: unknown;
  // Someone who may not even read the Stack still gets the whole list of what they lack.
  const { stack, ledger } = await readRecords(context).catch((error) => {
    if (!isApiError(error, "forbidden")) throw error;
    refusal = error;
    return { stack: undefined, ledger: new InventoryStore(context) };
  });
  assertEnvironment(stack, request.environment);
  if (stack?.metadata.deletionTimestamp)
    throw new LadingError("terminating", `the Stack ${context.name} is being deleted`, {
      hint: "Run this again once it is gone.",
    });
  const survey = startPrefetch({ ...context, owner: ownerOf(context.name), inventory: ledger.inventory });
  const wish = await request.desiredSpec(context, { stack, ledger });
  const inputs = inputsFor(wish);
  assertAppendOnly(stack, inputs);
  const [rendered, access] = await Promise.all([
    renderInputs(context, stack, inputs, wish.members),
    systemAccess(context, stack, wish.members.length === 0),
  ]);
  const only = wish.only && (await widened(context, stack, rendered, wish.only));

  const orphan = unique([...(wish.orphan ?? []), ...unfinishedOrphans(stack, wish)]);
  const planned = await planRendered(context, ledger, rendered, {
    ...{
      access,
      survey,
      persist,
      thorough: request.thorough,
      only,
      isRollback: wish.rollbackTo !== undefined,
    },
    consents: { ...request.consents, orphan },
  });
  if (refusal && !planned.plan.faults.some(({ code }) => code === "forbidden")) throw refusal;
  return {
    ...planned,
    stack,
    ledger,
    request,
    wish: { ...wish, only, orphan },
    inputs,
    id: planId(rendered.contentID, planned.plan),
  };
}

export function planId(contentID: string, plan: InstallPlan): string {
  const changes = changesOf(plan).flatMap(({ notes: _, ...change }) => (change.action === "unchanged" ? [] : change));
  const hooks = plan.hooks.map(({ operator, phase }) => [operator, phase]);
  return sha256(canonicalJson([contentID, changes, hooks, plan.requirements.map(({ reason }) => reason)])).slice(0, 16);
}

function assertAppendOnly(stack: Stack | undefined, inputs: RevisionInputs): void {
  const dropped = stack?.spec?.unmanagedCustomResourceDefinitions?.filter(
    (name) => !inputs.unmanagedCustomResourceDefinitions?.includes(name),
  );
  if (!dropped?.length) return;
  const cause = `${dropped.join(", ")} cannot be taken off the unmanaged CRDs: another owner may have changed ${dropped.length > 1 ? "them" : "it"} since, and applying ours could lose stored fields`;
  throw new LadingError("unmanaged-crd", cause, { hint: "Put it back in `unmanagedCRDs`." });
}

/**
 * The operators that a run with names must touch. Another one may inherit a shared object from one that is removed.
 * Any other change to it, as through a shared variable, is refused.
 */
async function widened(
  context: StackContext,
  stack: Stack | undefined,
  { entries }: RevisionContent,
  only: readonly string[],
): Promise<string[]> {
  const desired = desiredRevision(stack);
  const before = desired ? await loadIndex(context, desired) : [];
  const isRemoval = only.every((name) => !entries.some((entry) => entry.name === name));
  const changed = entries.filter(
    ({ name, rendered }) =>
      !only.includes(name) && before.some((old) => old.name === name && old.rendered !== rendered),
  );
  if (changed.length === 0 || isRemoval) return [...only, ...changed.map(({ name }) => name)];
  const names = changed.map(({ name }) => name).join(", ");
  throw new LadingError(
    "shared-change",
    `this would also change ${names}, through a variable or an object that is shared`,
    { hint: `Name ${names} too.` },
  );
}

/** An uninstall with --orphan that was cut short must not turn into a deletion in the next run. */
function unfinishedOrphans(stack: Stack | undefined, { members }: DesiredSpec): string[] {
  const approvals = stack && !isInForce(stack) ? (stack.spec?.approvals ?? []) : [];
  const orphaned = approvals.flatMap(({ consent, components = [] }) => (consent === "Orphan" ? components : []));
  return orphaned.filter((name) => !members.some(({ spec }) => spec.name === name));
}

/** Whether the Stack in the cluster already says what the change wants it to. */
export function hasSpec({ stack, inputs, wish, rendered }: PreparedChange): boolean {
  const isMarked = wish.rollbackTo === undefined || rollbackIn(stack, rendered.contentID) === wish.rollbackTo;
  return stack !== undefined && sameJson(inputsOf(stack.spec), inputs) && isMarked;
}

/** Whether the inventory already says all that carrying out this plan would put in it. */
export function isRecorded({ plan, session }: Planned): boolean {
  const { operators, entries } = session.inventory;
  return (
    plan.forgotten.length === 0 &&
    plan.steps.every(
      ({ item, wasCostly, borrowed, unmanaged }) =>
        !wasCostly && (borrowed || unmanaged || entries.get(item.id)?.settled),
    ) &&
    plan.removals.every(({ entry, live }) => entry.kept || !live) &&
    session.target.operators.every(
      (operator) => !isSelected(session, operator.name) || isApplied(operators.get(operator.name), operator),
    )
  );
}

/** Whether there is nothing at all to write: to the objects, to the Stack or to its inventory. */
export function isAtRest(prepared: PreparedChange): boolean {
  const { stack, plan, rendered } = prepared;
  const isReady = stack !== undefined && isInForce(stack) && conditionOf(stack, "Ready")?.status === "True";
  return (
    isReady &&
    hasSpec(prepared) &&
    desiredRevision(stack)?.contentID === rendered.contentID &&
    isRecorded(prepared) &&
    !changesCluster(plan)
  );
}
