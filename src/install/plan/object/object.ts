import { warn } from "../../../base/events.js";
import { formatPath, startsWith } from "../../../base/json.js";
import { isApiError } from "../../../kube/api-error.js";
import type { ResourceType } from "../../../kube/resources.js";
import { getObject } from "../../../kube/resources.js";
import type { KubeObject } from "../../../manifest/object.js";
import { groupKindOf, isCrd } from "../../../manifest/object.js";
import { locate } from "../../apply/field-path.js";
import { isAsLastApplied, takeoverFor } from "../../apply/last-applied.js";
import type { Change } from "../../change.js";
import { withNotes } from "../../change.js";
import { isUnmanaged } from "../../crds.js";
import { hasFingerprint } from "../../inventory.js";
import type { Connection, DesiredObject, InstallRequest } from "../../model.js";
import { hasRotatedSecrets, operatorNamed } from "../../model.js";
import { toFault } from "../../object-errors.js";
import { claimOf } from "../../ownership.js";
import { adoptionRisk } from "../../policy/gate.js";
import { readinessRuleFor } from "../../readiness/custom.js";
import { readinessOf, removesItself } from "../../readiness/rules.js";
import { addressOf, servedType, typeToWrite } from "../../resource-types.js";
import type { PlanContext } from "../context.js";
import { planCrdChange, planUnmanagedCrd } from "../crd/changes.js";
import type { Step } from "../model.js";
import { needsWrite } from "../model.js";
import { needsOnlyMetadata } from "../prefetch.js";
import { dryRun, withManifestDiff } from "./dry-run.js";
import { planReplacement } from "./immutable.js";
import { localFaults, schemaFaults } from "./local-checks.js";
import { withFormerValuesMasked, withUnknownFields } from "./masking.js";
import type { Candidate, ObjectPlan } from "./outcome.js";
import { initialChange, stepFor, withChange, withRisks } from "./outcome.js";
import { withRestartMark } from "./restarts.js";

/** What the rest of the plan says about an object. */
export interface RelatedSteps {
  /** The steps of its Namespace and its CRD, if those are desired too. */
  namespace: Step | undefined;
  crd: Step | undefined;
  /** The object as the prefetch read it. */
  prefetched: Promise<KubeObject | undefined> | undefined;
  /**
   * It needs something exclusive, such as a node port, that a pruned object still holds. So its dry run may be refused.
   */
  displaces: boolean;
  /** Also dry-runs a new CRD. */
  thorough: boolean;
}

/** Decides what happens to one desired object. What the server refuses becomes a fault of the plan. */
export async function planObject(context: PlanContext, item: DesiredObject, around: RelatedSteps): Promise<ObjectPlan> {
  const { connection, request } = context;
  let type: ResourceType | undefined;
  let found: Found | undefined;
  try {
    type = await typeToWrite(connection, request.desired, item);
    if (isUnmanaged(request.desired, item.ref)) return { step: await planUnmanagedCrd(connection, item) };
    found = await readLive(context, item, around);
    const planned = withLazyLive(context, await planFound(context, item, type, found, around));
    const plan = withChange(planned, withUnknownFields(item, planned.step.change));
    const isDeferred = !type || (!found.servedAs && around.crd?.kind === "unmanaged");
    return isDeferred && plan.step.kind !== "refused" ? deferred(connection, plan, type, around) : plan;
  } catch (error) {
    const change = initialChange(item);
    // This may be the very run that repairs the conversion webhook.
    if (!found && isApiError(error, "webhook-unreachable")) {
      const unread = withNotes({ ...change, action: "unknown" }, `not checked: ${error.summary}`);
      return { step: { kind: "deferred", item, type, change: unread } };
    }
    const fault = toFault(connection, item, error);
    const action = found?.live || fault.code === "forbidden" ? "unknown" : change.action;
    const refused = withNotes({ ...change, action }, `not checked: ${fault.summary}`);
    const isUnreadable = !found && fault.code === "forbidden";
    return { step: { kind: "refused", item, type, live: found?.live, change: refused, isUnreadable }, faults: [fault] };
  }
}

function withLazyLive({ withLazyCrdSchemas }: PlanContext, plan: ObjectPlan): ObjectPlan {
  const { step } = plan;
  return step.live ? { ...plan, step: { ...step, live: withLazyCrdSchemas(step.live) } } : plan;
}

function deferred(
  connection: Connection,
  plan: ObjectPlan,
  type: ResourceType | undefined,
  { crd }: RelatedSteps,
): ObjectPlan {
  const { item, live } = plan.step;
  const change = withNotes(
    plan.step.change,
    "the cluster does not serve this kind yet, so it is checked at apply time",
  );
  if (!crd) {
    const { kind, apiVersion } = item.ref;
    const advice =
      "Unless one of its own pods registers the kind, add the operator that defines it and name it in `needs`.";
    warn(
      connection,
      `${item.operator} uses ${kind} of ${apiVersion}, which the cluster does not serve and no operator defines. ${advice}`,
    );
  }
  return { ...plan, step: { kind: "deferred", item, type, live, change } };
}

interface Found {
  /** The type that it was read as. Absent if nothing serves it, or if its Namespace or CRD is yet to be made. */
  servedAs: ResourceType | undefined;
  live: KubeObject | undefined;
  /** The same thing is desired as was last written, and nobody has changed the object since. */
  isUntouched: boolean;
}

async function readLive(
  { connection, request }: PlanContext,
  item: DesiredObject,
  around: RelatedSteps,
): Promise<Found> {
  const { cluster, signal } = connection;
  const isNew = [around.namespace, around.crd].some((parent) => /^(create|replace)$/.test(parent?.change.action ?? ""));
  const servedAs = isNew ? undefined : await servedType(connection, item.ref);
  if (!servedAs) return { servedAs, live: undefined, isUntouched: false };
  const address = addressOf(servedAs, item.ref);
  const entry = request.inventory.entries.get(item.id);
  // Real values may change any object of an operator that has secrets, and its digest is that of the vendored one.
  const isAsVendored = !item.sensitivePaths?.length && !hasRotatedSecrets(request, item.operator);
  if (entry?.seen && isAsLastApplied(request, item) && isAsVendored && !entry.unapplied) {
    const live = readinessRuleFor(request.desired, item)
      ? await getObject(cluster, address, { signal })
      : ((await around.prefetched) ??
        (await getObject(cluster, address, { signal, metadataOnly: needsOnlyMetadata(entry) })));
    if (live && hasFingerprint(live, entry.seen) && !hasFailed(live)) return { servedAs, live, isUntouched: true };
  }
  return { servedAs, live: await getObject(cluster, address, { signal }), isUntouched: false };
}

async function planFound(
  context: PlanContext,
  item: DesiredObject,
  type: ResourceType | undefined,
  { servedAs, live, isUntouched }: Found,
  around: RelatedSteps,
): Promise<ObjectPlan> {
  const { connection, request } = context;
  const entry = request.inventory.entries.get(item.id);
  const initial = initialChange(item);
  const unchanged: Change = { ...initial, action: "unchanged" };
  // A Job that removed itself after it finished must not run again on every apply.
  const hasRunAndGone = !live && removesItself(item.object) && entry?.settled && isAsLastApplied(request, item);
  if (type && (isUntouched || hasRunAndGone))
    return { step: { kind: "unchanged", item, type, live, change: unchanged } };

  const existing = live?.metadata.deletionTimestamp ? undefined : live;
  const claim = existing && claimOf(existing, connection.owner, entry);
  if (existing && claim === "shared")
    return { step: { kind: "shared", item, live, change: withNotes(unchanged, ...missingLabelsNote(item, existing)) } };
  const risks = existing && claim === "adopted" ? [adoptionRisk(item)] : [];
  const change = withNotes(
    claim ? { ...initial, action: claim === "ours" ? "update" : "adopt" } : initial,
    ...(live && !existing ? ["it is being deleted, and is made again once it is gone"] : []),
  );

  const isCrdChanging = around.crd !== undefined && around.crd.kind !== "unmanaged" && needsWrite(around.crd);
  const faults = [
    ...localFaults(connection, request.desired, item),
    ...(isCrdChanging ? await schemaFaults(connection, request.desired, item) : []),
  ];
  if (faults.length > 0) return { step: { kind: "refused", item, type, live, change }, risks, faults };
  if (!type) return { step: { kind: "deferred", item, type, live, change }, risks };

  const takeover =
    existing && (await takeoverFor(connection, request, { item, type, live: existing }, claim === "adopted"));
  const candidate: Candidate = {
    item,
    type,
    live,
    change,
    preparations: takeover ? [{ kind: "take-over", takeover }] : [],
  };
  const canDryRun = servedAs?.apiVersion === type.apiVersion && live === existing;
  const plan = await planWrite(context, candidate, { canDryRun, isCrdChanging }, around);
  const masked = withChange(plan, await withFormerValuesMasked(request, item, withRestartMark(plan.step)));
  return withRisks(withDriftMark(request, masked), ...risks);
}

async function planWrite(
  context: PlanContext,
  candidate: Candidate,
  { canDryRun, isCrdChanging }: { canDryRun: boolean; isCrdChanging: boolean },
  { thorough, displaces }: RelatedSteps,
): Promise<ObjectPlan> {
  const { item, live, change } = candidate;
  const isCreate = change.action === "create";
  if (live && change.action === "update" && hasFailed(live))
    return planReplacement(context, candidate, live, "it failed, and is run again");
  if (live && isCrd(item.ref) && !isCreate) return planCrdChange(context, candidate, live);
  // To dry-run a new CRD costs as much as to create it, and CRDs are the first thing that an apply writes.
  if (canDryRun && (thorough || !isCrd(item.ref))) return dryRun(context, candidate, { isCrdChanging, displaces });
  return { step: stepFor(isCreate ? candidate : await withManifestDiff(context.request, candidate)) };
}

export function missingLabelsNote({ object }: DesiredObject, live: KubeObject): string[] {
  const missing = Object.entries(object.metadata.labels ?? {}).filter(
    ([key, value]) => live.metadata.labels?.[key] !== value,
  );
  return missing.length > 0
    ? [`it is used as it is, without the labels ${missing.map(([key]) => key).join(", ")}`]
    : [];
}

const hasFailed = (live: KubeObject) => groupKindOf(live) === "Job.batch" && readinessOf(live).state === "failed";

function withDriftMark(request: InstallRequest, plan: ObjectPlan): ObjectPlan {
  const { item, change } = plan.step;
  const entry = request.inventory.entries.get(item.id);
  // A value that is filled in at install time, such as a checksum, can change with the rest of its operator.
  const operator = operatorNamed(request.desired, item.operator);
  const followsOperator =
    hasRotatedSecrets(request, item.operator) || (item.sensitivePaths && entry?.from !== operator?.digest);
  // The manifest changed in an earlier run, and only this one has the consent to apply it.
  const appliesLate = entry?.unapplied && plan.risks?.length;
  const isDrift =
    !/^(unchanged|unknown)$/.test(change.action) && !followsOperator && !appliesLate && isAsLastApplied(request, item);
  if (!isDrift) return plan;
  // Inside a sensitive field, even the keys may be secret.
  const hiddenAround = (field: string) =>
    item.sensitivePaths?.find((hidden) => locate(item.object, field).some((path) => startsWith(path, hidden)));
  const changedBy = (plan.takenBack ?? []).map(({ field, manager }) => {
    const hidden = hiddenAround(field);
    return { field: hidden ? formatPath(hidden) : field.replace(/^\./, ""), manager };
  });
  return withChange(plan, { ...change, drift: true, ...(changedBy.length > 0 && { changedBy }) });
}
