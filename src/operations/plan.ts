import { silent } from "../base/events.js";
import { toMermaid } from "../install/order/mermaid.js";
import { faultError, planOffline } from "../install/plan/plan.js";
import type { RiskConsents } from "../install/policy/consents.js";
import { unknownName } from "../project/config/config.js";
import { loadComponents, openWorkspace, type Workspace } from "../project/workspace.js";
import { assertInSync } from "../pull/check.js";
import { inputsFor } from "../stack/api/spec.js";
import { type Pins, specForApply } from "../stack/change/desired-spec.js";
import { type ChangeRequest, planId, prepareChange } from "../stack/change/prepare.js";
import { storedComponent } from "../stack/storage/components.js";
import { renderRevision } from "../stack/storage/revision-content.js";
import { describeChanges, describePrepared, type Plan } from "./shared/plan-result.js";
import { type ClusterOptions, withStack } from "./shared/with-stack.js";

/** What `plan` and `apply` both take. */
export interface ChangeOptions extends ClusterOptions, RiskConsents {
  /** Only these operators. The others stay as the cluster has them. */
  operators?: readonly string[] | undefined;
}

export interface PlanOptions extends ChangeOptions {
  /** Plans for an empty cluster, without asking one. */
  offline?: boolean | undefined;
}

/** @internal */
export function pinsOf(workspace: Workspace): Pins {
  assertInSync(workspace);
  const { substitutions, unmanagedCRDs } = workspace.config;
  return { components: loadComponents(workspace), substitutions, unmanaged: unmanagedCRDs };
}

export const namesIn = ({ operators }: Pick<ChangeOptions, "operators">) => (operators?.length ? operators : undefined);

export function consentsOf({ adopt, forceConflicts, allowBreaking, deleteData }: RiskConsents): RiskConsents {
  return { adopt, forceConflicts, allowBreaking, deleteData };
}

/** @internal The change that brings a Stack to what the project pins. */
export function requestToApply(workspace: Workspace, options: ChangeOptions): ChangeRequest {
  const [pins, consents] = [pinsOf(workspace), consentsOf(options)];
  return {
    environment: options.environment,
    consents,
    desiredSpec: (context, state) => specForApply(context, state, pins, namesIn(options), consents),
  };
}

/** Says what `apply` would change, and writes nothing. It throws if the plan could not be applied whatever is consented to. */
export async function plan(options: PlanOptions = {}): Promise<Plan> {
  const workspace = openWorkspace(options.dir ?? ".", options.environment);
  if (options.offline) return (await planWithoutCluster(workspace, options)).result;
  const request = { ...requestToApply(workspace, options), thorough: true };
  return withStack(options, workspace.config, (timed) =>
    timed(async (context) => {
      const prepared = await prepareChange(context, request);
      const fault = faultError(prepared.plan);
      if (fault) throw fault;
      return describePrepared(context, prepared);
    }),
  );
}

/** The install order, as a Mermaid flowchart. */
export async function planGraph(options: ChangeOptions): Promise<string> {
  const { target, graph } = await planWithoutCluster(openWorkspace(options.dir ?? ".", options.environment), options);
  const operators = target.operators.filter(({ name }) => namesIn(options)?.includes(name) ?? true);
  const items = target.items.filter(({ operator }) => operators.some(({ name }) => name === operator));
  return toMermaid({ ...target, operators, items }, graph);
}

async function planWithoutCluster(workspace: Workspace, options: ChangeOptions) {
  const { report = silent, environment } = options;
  const pins = pinsOf(workspace);
  const [only, known] = [namesIn(options), pins.components.map(({ name }) => name)];
  const unknown = only?.find((name) => !known.includes(name));
  if (unknown !== undefined) throw unknownName("operator", unknown, known, "unknown-operator");
  const inputs = inputsFor({ ...pins, members: pins.components.map(storedComponent) });
  const { contentID, target } = await renderRevision(pins.components, inputs, report);
  const planned = await planOffline({ target, only, report });
  const fault = faultError(planned);
  if (fault) throw fault;
  const operators = target.operators.flatMap(({ name, version }) =>
    (only?.includes(name) ?? true) ? { name, version } : [],
  );
  const head = {
    formatVersion: 1,
    id: planId(contentID, planned),
    stack: workspace.config.name,
    environment,
    contentID,
  } as const;
  const result: Plan = { ...head, hasChanges: true, operators, ...describeChanges(planned) };
  return { result, target, graph: planned.graph };
}
