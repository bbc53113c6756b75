import { mapLimited } from "../base/async/concurrency.js";
import { silent } from "../base/events.js";
import type { Review, RunningOperator } from "../inspect/review.js";
import type { OperatorRecord } from "../install/inventory.js";
import type { DesiredState } from "../install/model.js";
import { toMermaid } from "../install/order/mermaid.js";
import { planOffline } from "../install/plan/plan.js";
import { pickConsents } from "../install/policy/consents.js";
import { assertNoFaults } from "../install/policy/gate.js";
import { assertKnownOperators } from "../project/config/config.js";
import { openWorkspace, type Workspace } from "../project/workspace.js";
import { inputsFor } from "../stack/api/spec.js";
import { assertExpected } from "../stack/change/commit.js";
import { planId } from "../stack/change/plan-id.js";
import { assertSkippedAreKnown, prepareChange } from "../stack/change/prepare.js";
import { warnOfUnreadSecrets } from "../stack/steps/secrets.js";
import { chartFilesOf } from "../stack/storage/chart-files.js";
import { storedComponent } from "../stack/storage/components.js";
import { afterCompressionBacklog } from "../stack/storage/content/blob.js";
import { renderRevision } from "../stack/storage/revision/render.js";
import { Redactor } from "../values/redactor.js";
import { planOfNothing } from "./shared/cluster/no-operators.js";
import { describeChanges, describePrepared, type Plan } from "./shared/cluster/plan-result.js";
import { withStack } from "./shared/cluster/with-stack.js";
import { type ChangeOptions, pinsOf, requestToApply } from "./shared/pins.js";

export interface PlanOptions extends ChangeOptions {
  /** Plans for an empty cluster, without asking one. */
  offline?: boolean | undefined;
  /** Throws unless the plan still has this id, as `apply` would. */
  expect?: string | undefined;
  /** @internal */
  onReview?: ((review: Review) => void) | undefined;
}

/**
 * Says what `apply` would change, and writes nothing. It throws if the plan could not be applied whatever is consented
 * to.
 */
export async function plan(options: PlanOptions = {}): Promise<Plan> {
  const workspace = openWorkspace(options.dir ?? ".", options.environment);
  async function review(running: () => Promise<RunningOperator[]>, desired: DesiredState): Promise<void> {
    options.onReview?.((await import("../inspect/review.js")).reviewOf(workspace, await running(), desired));
  }
  if (options.offline) {
    const { result, rendered } = await planWithoutCluster(workspace, options);
    await review(async () => [], rendered);
    return result;
  }
  if (options.operators?.length === 0) return planOfNothing(options, workspace.config);
  const request = { ...requestToApply(workspace, options), thorough: true, isPreview: true };
  return withStack(options, workspace.config, (timed) =>
    timed(async (context) => {
      const prepared = await prepareChange(context, request);
      assertNoFaults(prepared.plan);
      assertExpected(prepared, options.expect);
      warnOfUnreadSecrets(context, prepared);
      const { inventory, history } = prepared.plan.request;
      const load = async ([name, { version, digest }]: [string, OperatorRecord]) => ({
        name,
        version,
        digest,
        items: digest ? await history.objectsOf(digest) : [],
      });
      await review(() => Promise.all([...inventory.operators].map(load)), prepared.content.desired);
      return describePrepared(context, prepared);
    }),
  );
}

/** The install order, as a Mermaid flowchart. */
export async function planGraph(options: ChangeOptions): Promise<string> {
  const { desired, graph } = await planWithoutCluster(openWorkspace(options.dir ?? ".", options.environment), options);
  const operators = desired.operators.filter(({ name }) => options.operators?.includes(name) ?? true);
  const items = desired.items.filter(({ operator }) => operators.some(({ name }) => name === operator));
  return toMermaid({ ...desired, operators, items }, graph);
}

async function planWithoutCluster(workspace: Workspace, options: ChangeOptions) {
  const { report = silent, environment } = options;
  const pins = pinsOf(workspace);
  const [only, known] = [options.operators, pins.components.map(({ name }) => name)];
  assertKnownOperators(only ?? [], known);
  assertSkippedAreKnown(options, known);
  const components = await mapLimited(pins.components, 1, (one) => afterCompressionBacklog(() => storedComponent(one)));
  const inputs = inputsFor({ ...pins, components });
  const { contentID, desired: rendered } = await renderRevision(pins.components, inputs, report);
  const { withMadeUpValues } = await import("../values/secrets/made-up.js");
  const items = rendered.items.map((item) => {
    const { secrets } = pins.components.find(({ name }) => name === item.operator)?.content ?? {};
    return secrets ? withMadeUpValues(item, secrets) : item;
  });
  const desired = { ...rendered, items };
  const redactor = new Redactor();
  for (const item of desired.items) redactor.addObject(item);
  const planned = await planOffline(
    { report: redactor.wrap(report), redact: redactor.text },
    {
      desired,
      only,
      consents: pickConsents(options),
      charts: chartFilesOf(async (operator) => pins.components.find(({ name }) => name === operator)?.content),
    },
  );
  assertNoFaults(planned);
  const operators = desired.operators.flatMap(({ name, version }) =>
    (only?.includes(name) ?? true) ? { name, version } : [],
  );
  const head = {
    formatVersion: 1,
    id: planId(contentID, planned),
    stack: workspace.config.name,
    environment,
    contentID,
  } as const;
  const result: Plan = { ...head, hasChanges: only?.length !== 0, operators, ...describeChanges(redactor, planned) };
  return { result, rendered, desired, graph: planned.graph };
}
