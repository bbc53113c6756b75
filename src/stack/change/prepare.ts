import { unique } from "../../base/collections.js";
import { LadingError, messageOf } from "../../base/errors.js";
import { warn } from "../../base/events.js";
import { sameJson } from "../../base/json.js";
import { startPrefetch } from "../../install/plan/prefetch.js";
import type { Consents } from "../../install/policy/consents.js";
import { CONSENTS } from "../../install/policy/consents.js";

import { isApiError } from "../../kube/api-error.js";
import { attributesOf, createAccessCheck } from "../../kube/self-review.js";
import { assertKnownOperators } from "../../project/config/config.js";
import { rolledBackBy } from "../api/annotations/rollback-mark.js";
import { assertEnvironment } from "../api/environment.js";
import { hasFinalizer } from "../api/finalizer.js";
import { systemAccess } from "../api/setup.js";
import { inputsFor } from "../api/spec.js";
import type { RevisionInputs, Stack, StackContext } from "../api/stack.js";
import { connectionOf, desiredRevision, inputsOf, isInForce, stackAddress } from "../api/stack.js";
import { assertInstalledFor } from "../records/origin.js";
import type { StackRecords } from "../records/read.js";
import { emptyRecords, readRecords } from "../records/read.js";
import { checkUnattributed } from "../records/recovery/unattributed.js";
import { planContent } from "../steps/planning.js";
import type { ListedComponent } from "../storage/components.js";
import { renderComponentsOf, renderInputs } from "../storage/components.js";
import { ifContentMissing } from "../storage/content/chunks.js";
import type { RevisionContent } from "../storage/revision/encoding.js";
import { hasLostContent, loadIndex } from "../storage/revision/load.js";
import type { ChangeRequest, DesiredSpec, PreparedChange } from "./model.js";
import { actionsId, hasUncertainFields, planId } from "./plan-id.js";
import { warnOfOtherProject, warnOfRefusedUpgrades, warnOfUnpruned } from "./plan-warnings.js";
import { nameOf } from "./specs/running.js";

/** Plans a change, by reads and dry runs alone. */
export async function prepareChange(context: StackContext, request: ChangeRequest): Promise<PreparedChange> {
  let refusal: unknown;
  // Someone who may not even read the Stack still gets the whole list of what they lack.
  const records = await readRecords(context, { searchIfNone: request.searchIfUnrecorded }).catch((error) => {
    if (!isApiError(error, "forbidden")) throw error;
    refusal = error;
    return emptyRecords();
  });
  const { stack } = records;
  assertEnvironment(stack, request.environment);
  assertInstalledFor(context, records, request.environment);
  if (stack?.metadata.deletionTimestamp) {
    throw new LadingError("terminating", `the Stack ${context.name} is being deleted`, {
      hint: hasFinalizer(stack)
        ? `Only a controller can finish that. Without one, this lets the Stack go and leaves its objects: kubectl patch stack ${context.name} --type merge -p '{"metadata":{"finalizers":null}}'`
        : "Run this again once it is gone.",
    });
  }
  const connection = connectionOf(context);
  const prefetch = startPrefetch(connection, records.inventory);
  // Every change needs the index, which is cached. A failure to read it is met again there.
  const desired = desiredRevision(stack);
  const [spec] = await Promise.all([
    request.desiredSpec(context, records),
    desired && loadIndex(context, desired).catch(() => {}),
  ]);
  assertSkippedAreKnown(request.consents, [...spec.components.map(nameOf), ...records.inventory.operators.keys()]);
  const inputs = inputsFor(spec);
  assertAppendOnly(stack, inputs);
  const mayApply = () => createAccessCheck(context)(attributesOf("patch", stackAddress(context.name)));
  const [{ content, isContentLost }, access, isReadOnly] = await Promise.all([
    contentFor(context, stack, inputs, spec.components),
    systemAccess(context, stack, spec.components.length === 0),
    request.isPreview && mayApply().then((may) => !may),
  ]);
  if (refusal && isReadOnly) {
    throw new LadingError("forbidden", `a plan must read the Stack's records: ${messageOf(refusal)}`, {
      hint: "`lading rbac --for plan` prints the roles that it needs.",
    });
  }
  const only =
    spec.only &&
    unique([...(await withAffectedOperators(context, stack, content, spec.only)), ...(spec.finishes ?? [])]);
  const orphan = unique([...(spec.orphan ?? []), ...approvedOrphans(records, spec, content.contentID)]);
  const planned = await planContent(context, records, content, {
    access,
    prefetch,
    discovery: connection.discovery,
    thorough: request.thorough,
    only,
    isRollback: rolledBackBy(spec.rollback),
    isReadOnly,
    consents: { ...request.consents, orphan },
    shownLosses: request.shownLosses,
  });
  if (refusal && !planned.plan.faults.some(({ code }) => code === "forbidden")) throw refusal;
  checkUnattributed(context, planned.plan);
  warnOfOtherProject(context, planned.plan);
  if (spec.rollback?.operators) warnOfUnpruned(context, planned.plan);
  warnOfRefusedUpgrades(context, planned.plan, spec.components);
  const id = (hasUncertainFields(planned.plan) ? actionsId : planId)(content.contentID, planned.plan);
  return { ...planned, request, spec: { ...spec, only, orphan }, inputs, id, isContentLost };
}

/**
 * The content of these inputs. If it is the desired revision's and some of it is no longer stored, it is rendered
 * again.
 */
async function contentFor(
  context: StackContext,
  stack: Stack | undefined,
  inputs: RevisionInputs,
  listed: ListedComponent[],
) {
  const desired = desiredRevision(stack);
  const isDesired = desired !== undefined && sameJson(inputsOf(desired), inputsOf(inputs));
  const [content, lacksComponent] = await Promise.all([
    renderInputs(context, stack, inputs, listed),
    isDesired && hasLostContent(context, desired, ({ component }) => [component]),
  ]);
  if (content.index !== desired?.index) return { content, isContentLost: false };
  // If the content was read from the cluster, its objects are there.
  const isLost = content.blobs.size === 0 ? lacksComponent : await hasLostContent(context, desired);
  if (!isLost) return { content, isContentLost: false };
  warn(context, `stored content of the Stack ${context.name} is lost. Applying this stores it again`);
  const rendered = content.blobs.size > 0 ? content : await renderComponentsOf(context, stack, inputs, listed);
  return { content: rendered, isContentLost: true };
}

/** With a misspelt name the hooks would run, where any other misspelt consent only leads to a refusal. */
export function assertSkippedAreKnown({ noHooks }: Consents, operators: string[]): void {
  if (typeof noHooks === "object") assertKnownOperators(noHooks, operators);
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
async function withAffectedOperators(
  context: StackContext,
  stack: Stack | undefined,
  { entries }: RevisionContent,
  only: readonly string[],
): Promise<string[]> {
  const desired = desiredRevision(stack);
  const before = (desired && (await loadIndex(context, desired).catch(ifContentMissing))) ?? [];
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

/**
 * The operators that the spec's `Orphan` approvals cover. Approvals for this content count, as they do for the
 * controller. So do those of an unfinished `uninstall --orphan`, whose objects the next run must not delete.
 */
function approvedOrphans(
  { stack, inventory }: StackRecords,
  { components: listed }: DesiredSpec,
  contentID: string,
): string[] {
  const recorded = unique([
    ...inventory.operators.keys(),
    ...[...inventory.entries.values()].map(({ operator }) => operator),
  ]);
  const isRemoved = (name: string) => !listed.some(({ spec }) => spec.name === name);
  return (stack?.spec?.approvals ?? []).flatMap((approval) => {
    if (!stack || approval.consent !== CONSENTS.orphan.approval) return [];
    const named = approval.components ?? recorded;
    if (approval.contentID === contentID) return named;
    return isInForce(stack) ? [] : named.filter(isRemoved);
  });
}
