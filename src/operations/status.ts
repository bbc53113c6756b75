import { mapLimited } from "../base/async/concurrency.js";
import { unique } from "../base/collections.js";
import { LadingError } from "../base/errors.js";
import { silent, warn } from "../base/events.js";
import { sameJson } from "../base/json.js";
import type { Change } from "../install/change.js";
import { openWorkspace, type Workspace } from "../project/workspace.js";
import { assertEnvironment } from "../stack/api/environment.js";
import { conditionOf, currentRevision, desiredRevision, isInForce } from "../stack/api/stack.js";
import { whyNotInForce } from "../stack/change/in-force.js";
import type { Pins } from "../stack/change/specs/apply.js";
import { requireRecords } from "../stack/records/read.js";
import { planDesired } from "../stack/steps/planning.js";
import { hasLostContent } from "../stack/storage/revision/load.js";
import { warnOfLiveHelmReleases } from "./shared/cluster/helm-releases.js";
import { inspectOperator, matchingOperators } from "./shared/cluster/operator-status.js";
import { optionalConfig, type StackOptions, withStack } from "./shared/cluster/with-stack.js";
import { pinsOf } from "./shared/pins.js";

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
  /** Each field that the manifest has changed, and that is left as someone else set it, such as scaled `replicas`. */
  notApplied: string[];
  /** Its secrets differ from those that were last applied. */
  secretsChanged: boolean;
  pinnedVersion: string | undefined;
  /**
   * Whether the cluster runs what the checkout pins for it. Absent without a checkout that is in sync with its lock.
   */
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
  /** What went wrong in the last run, if that failed though the revision is in force. */
  failure: string | undefined;
  matchesCheckout: boolean | undefined;
  operators: OperatorStatus[];
  /** The CRDs that differ from those that the code was generated from. */
  generatedDrift: { crd: string; reason: string }[];
  /**
   * The releases whose objects were adopted, and that Helm could still uninstall. Empty if the user may not list Helm's
   * records.
   */
  helmReleases: { operator: string; namespace: string; release: string }[];
}

/** What the cluster runs, how it is doing, and whether that is what the checkout pins. It writes nothing. */
export async function status(options: StackOptions = {}): Promise<Status> {
  const config = optionalConfig(options);
  const checkout = config && (options.stack ?? config.name) === config.name ? readCheckout(options) : undefined;
  return withStack(options, config, (timed) =>
    timed(async (context) => {
      const records = await requireRecords(context);
      const { stack } = records;
      assertEnvironment(stack, options.environment);
      const planned =
        desiredRevision(stack) && (await planDesired({ ...context, report: silent }, records, { isReadOnly: true }));
      for (const { error } of planned ? planned.unread : [])
        warn(context, `${error.summary}. Fields that hold secrets are not checked`);
      if (planned?.records.isRebuilt && !records.isRebuilt)
        warn(context, "the inventory is out of date. `lading apply` rebuilds it");
      const desired = desiredRevision(stack);
      if (planned && planned.content.index === desired?.index && (await hasLostContent(context, desired)))
        warn(context, "stored content is lost. `lading apply` stores it again");
      const matching =
        checkout && planned ? await matchingOperators(context, stack, planned, checkout.pins) : new Set<string>();
      const { inventory } = planned?.plan.request ?? records;
      const pinned = checkout?.pins.components ?? [];
      const names = unique([
        ...(planned?.content.entries ?? []).map(({ name }) => name),
        ...inventory.operators.keys(),
        ...pinned.map(({ name }) => name),
      ]);
      const operators = await mapLimited(names, 8, async (name): Promise<OperatorStatus> => {
        const { isDone, ...own } = await inspectOperator(context, name, inventory, planned?.plan);
        return {
          ...own,
          pinnedVersion: pinned.find((component) => component.name === name)?.content.version,
          matchesCheckout:
            checkout && isDone && matching.has(name) && own.notApplied.length === 0 && !own.secretsChanged,
        };
      });
      const sameUnmanaged = sameJson(
        checkout?.pins.unmanaged.toSorted(),
        planned?.content.desired.unmanaged.toSorted(),
      );
      const ready = conditionOf(stack, "Ready");
      const helmReleases = await warnOfLiveHelmReleases(context, inventory, checkout?.workspace.config);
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
        failure: isInForce(stack) && conditionOf(stack, "Stalled")?.status === "True" ? ready?.message : undefined,
        matchesCheckout:
          checkout && isInForce(stack) && sameUnmanaged && operators.every(({ matchesCheckout }) => matchesCheckout),
        operators,
        generatedDrift: checkout ? await generatedDrift(checkout.workspace, context.cluster, context.signal) : [],
        helmReleases,
      };
    }),
  );
}

/** Whether something has drifted, has failed or is not ready, or the cluster differs from the checkout. */
export function needsAttention({ inForce, failure, matchesCheckout, operators }: Status): boolean {
  const hasProblem = ({ ready, drift, secretsChanged }: OperatorStatus) => !ready || drift.length > 0 || secretsChanged;
  return !inForce || failure !== undefined || matchesCheckout === false || operators.some(hasProblem);
}

/** The cluster's status is still reported if the checkout cannot be read or is out of sync. */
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
