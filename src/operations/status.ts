import { groupBy, unique } from "../base/collections.js";
import { describeObject, LadingError } from "../base/errors.js";
import { silent } from "../base/events.js";
import { sameJson } from "../base/json.js";
import { isApplied } from "../install/inventory.js";
import type { Change, Step } from "../install/model.js";
import { readinessOf } from "../install/readiness/rules.js";
import { isCrd } from "../manifest/object.js";
import { openWorkspace, type Workspace } from "../project/workspace.js";
import { inputsFor } from "../stack/api/spec.js";
import {
  assertEnvironment,
  currentRevision,
  desiredRevision,
  isInForce,
  requireStack,
  type Stack,
  type StackContext,
  substitutionsOf,
} from "../stack/api/stack.js";
import type { Pins } from "../stack/change/desired-spec.js";
import { whyNotInForce } from "../stack/change/follow.js";
import { type Planned, planDesired } from "../stack/steps/planning.js";
import { loadStoredComponent } from "../stack/storage/components.js";
import { InventoryStore } from "../stack/storage/inventory-store.js";
import { encoded, renderRevision } from "../stack/storage/revision-content.js";
import { pinsOf } from "./plan.js";
import { optionalConfig, type StackOptions, withStack } from "./shared/with-stack.js";

export interface OperatorStatus {
  name: string;
  /** The version that was last fully applied. */
  version: string | undefined;
  /** The version that the Stack is on its way to, if it is another. */
  pendingVersion: string | undefined;
  installed: boolean;
  ready: boolean;
  /** Each object that is not ready, and why. */
  notReady: string[];
  /** The objects that someone changed or deleted. */
  drift: Change[];
  /** Each object that could not be checked for drift, and why. */
  unchecked: string[];
  pinnedVersion: string | undefined;
  /** Whether the cluster runs what the checkout pins for it. Absent without a checkout that is in order. */
  matchesCheckout: boolean | undefined;
}

export interface Status {
  formatVersion: 1;
  stack: string;
  environment: string | undefined;
  cluster: { name: string; server: string };
  currentRevision: number | undefined;
  desiredRevision: number | undefined;
  inForce: boolean;
  /** Why the latest change of the spec is not in force. */
  reason: string | undefined;
  matchesCheckout: boolean | undefined;
  operators: OperatorStatus[];
  /** The CRDs that differ from those that the code was generated from. */
  generatedDrift: { crd: string; reason: string }[];
}

/** What the cluster runs, how it is doing, and whether that is what the checkout pins. It writes nothing. */
export async function status(options: StackOptions = {}): Promise<Status> {
  const config = optionalConfig(options);
  const checkout = config && readCheckout(options);
  return withStack(options, config, (timed) =>
    timed(async (context) => {
      const [stack, ledger] = await Promise.all([requireStack(context), InventoryStore.read(context)]);
      assertEnvironment(stack, options.environment);
      const planned = desiredRevision(stack) && (await planDesired({ ...context, report: silent }, stack, ledger));
      const same =
        checkout && planned ? await matchingOperators(context, stack, planned, checkout.pins) : new Set<string>();
      const steps = groupBy(planned?.plan.steps ?? [], ({ item }) => item.operator);
      const wanted = planned?.session.target.operators ?? [];
      const pinned = checkout?.pins.components ?? [];
      const names = unique([
        ...wanted.map(({ name }) => name),
        ...ledger.inventory.operators.keys(),
        ...pinned.map(({ name }) => name),
      ]);
      const operators = names.map((name): OperatorStatus => {
        const [record, operator] = [ledger.inventory.operators.get(name), wanted.find((other) => other.name === name)];
        const own = steps.get(name) ?? [];
        const notReady = own.flatMap(whyNotReady);
        const isDone = operator !== undefined && isApplied(record, operator);
        return {
          name,
          version: isDone ? operator.version : record?.version,
          pendingVersion: isDone ? undefined : operator?.version,
          installed: record !== undefined,
          ready: isDone && notReady.length === 0,
          notReady,
          drift: own.flatMap(({ change }) => (change.drift ? change : [])),
          unchecked: own.flatMap(({ change }) =>
            change.action === "unknown" ? `${describeObject(change)}: ${change.notes?.[0] ?? "not checked"}` : [],
          ),
          pinnedVersion: pinned.find((component) => component.name === name)?.content.version,
          matchesCheckout: checkout && isDone && same.has(name),
        };
      });
      const sameUnmanaged = sameJson(checkout?.pins.unmanaged.toSorted(), planned?.session.target.unmanaged.toSorted());
      const { generatedDrift } = await import("../inspect/generated-drift.js");
      return {
        formatVersion: 1,
        stack: context.name,
        environment: stack.spec?.environment,
        cluster: { name: context.cluster.name, server: context.cluster.server },
        currentRevision: currentRevision(stack)?.revision,
        desiredRevision: desiredRevision(stack)?.revision,
        inForce: isInForce(stack),
        reason: isInForce(stack) ? undefined : whyNotInForce(stack),
        matchesCheckout:
          checkout && isInForce(stack) && sameUnmanaged && operators.every(({ matchesCheckout }) => matchesCheckout),
        operators,
        generatedDrift: checkout ? await generatedDrift(checkout.workspace, context.cluster, context.signal) : [],
      };
    }),
  );
}

/** A checkout that is not in order is no reason to say nothing of the cluster. */
function readCheckout({
  dir = ".",
  environment,
  report,
}: StackOptions): { workspace: Workspace; pins: Pins } | undefined {
  try {
    const workspace = openWorkspace(dir, environment);
    return { workspace, pins: pinsOf(workspace) };
  } catch (error) {
    if (!(error instanceof LadingError) || error.code === "newer-format") throw error;
    report?.({ type: "warning", message: `the checkout is not compared: ${error.message}` });
    return undefined;
  }
}

function whyNotReady({ item, live, change, unmanaged }: Step): string[] {
  if (!live && (change.action === "unchanged" || unmanaged)) return [];
  if (!live)
    return [`${describeObject(item.ref)}: ${change.action === "unknown" ? "it cannot be read" : "it does not exist"}`];
  // Of a CRD that is known to be established and unchanged, only the metadata was read.
  const verdict = isCrd(item.ref) && !live.spec ? undefined : readinessOf(live);
  return verdict && verdict.state !== "ready" ? [`${describeObject(item.ref)}: ${verdict.why}`] : [];
}

/** The operators whose desired content is what the pins give, apart from CRDs that a rollback left in place. */
async function matchingOperators(
  context: StackContext,
  stack: Stack,
  { rendered }: Planned,
  pins: Pins,
): Promise<Set<string>> {
  const sameValues = sameJson(substitutionsOf(stack.spec), pins.substitutions);
  const matching = new Set<string>();
  let fresh: ReturnType<typeof renderRevision> | undefined;
  for (const component of pins.components) {
    const entry = rendered.entries.find(({ name }) => name === component.name);
    if (!entry || entry.version !== component.content.version || !sameJson(entry.needs, component.needs)) continue;
    const { digest } = encoded(component);
    const running =
      entry.component === digest
        ? undefined
        : await loadStoredComponent(context, entry.component).catch(() => undefined);
    const isSameComponent = entry.component === digest || running?.rolledBack?.digest === digest;
    if (isSameComponent && (sameValues || !component.content.substitute)) matching.add(component.name);
    else {
      fresh ??= renderRevision(pins.components, inputsFor({ ...pins, members: [] }), silent);
      if ((await fresh).entries.some(({ rendered: digest }) => digest === entry.rendered)) matching.add(component.name);
    }
  }
  return matching;
}
