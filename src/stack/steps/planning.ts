import { cached } from "../../base/collections.js";
import { LadingError } from "../../base/errors.js";
import { warnOfHelmLeftovers } from "../../install/adoption/helm-leftovers.js";
import type { Forms } from "../../install/forms/choose.js";
import { correctedForms, formsFor, inForms } from "../../install/forms/choose.js";
import { withoutChangedInstallFields } from "../../install/forms/install-only.js";
import type { ReadonlyInventory } from "../../install/inventory.js";
import type { Connection, InstallRequest } from "../../install/model.js";
import { isManaged } from "../../install/ownership.js";
import type { InstallPlan, Step } from "../../install/plan/model.js";
import { isRecorded } from "../../install/plan/model.js";
import type { PlanSettings } from "../../install/plan/plan.js";
import { planInstall } from "../../install/plan/plan.js";
import type { GeneratedValues } from "../../values/provider.js";
import type { ResolvedValues } from "../../values/resolve.js";
import { isLackOfAccess } from "../../values/secrets/reader.js";
import { rollbackIn, rolledBackBy } from "../api/annotations/rollback-mark.js";
import { consentsIn } from "../api/approvals.js";
import type { Stack, StackContext } from "../api/stack.js";
import { connectionOf, desiredRevision, inputsOf } from "../api/stack.js";
import type { StackRecords } from "../records/read.js";
import { areRecordsCurrent, needsRewriting, withRebuiltInventory } from "../records/read.js";
import { withLostContentFrom, withUnchangedOperators } from "../records/recovery/lost.js";
import { chartFilesOf, findComponent } from "../storage/chart-files.js";
import { componentsOf, renderComponentsOf, renderInputs } from "../storage/components.js";
import type { RevisionContent } from "../storage/revision/encoding.js";
import { loadRevision } from "../storage/revision/load.js";
import { loadShownLosses } from "../storage/shown-losses.js";
import { type LostValues, reviewNewValues } from "./lost-values.js";
import { contentHistory, resolveContent } from "./resolve.js";
import type { UnreadSecret } from "./secrets.js";

/** A plan, with what it was made from. */
export interface Planned {
  records: StackRecords;
  content: RevisionContent;
  plan: InstallPlan;
  /** Generated values that exist only in this plan, by operator. */
  pending: ReadonlyMap<string, GeneratedValues>;
  /** Those of them that replace a lost value, which surviving data may need. */
  lostValues: readonly LostValues[];
  /** The secrets that could not be read, whose fields the plan has as unknown. */
  unread: readonly UnreadSecret[];
  /** Plans the same content once more, for a run that has got as far as this inventory. */
  planAgain(inventory: ReadonlyInventory): Promise<Planned>;
}

export type PlanRequest = PlanSettings &
  Pick<InstallRequest, "consents" | "shownLosses" | "only" | "isRollback" | "isReadOnly"> & {
    /** The one that the prefetch has begun to fill. */
    discovery?: Connection["discovery"];
  };

/** Plans the changes that take the cluster from its recorded state to this content. It writes nothing. */
export async function planContent(
  context: StackContext,
  records: StackRecords,
  content: RevisionContent,
  asked: PlanRequest,
): Promise<Planned> {
  const { consents, shownLosses, only, isRollback, isReadOnly, discovery, ...settings } = asked;
  const connection = { ...connectionOf(context), ...(discovery && { discovery }) };
  const history = contentHistory(context, records);
  const charts = chartFilesOf((operator) => findComponent(context, content, records.revisions, operator));
  const resolutions = new Map<string, ReturnType<typeof resolveContent>>();
  async function planFrom(
    from: StackRecords,
    chosen?: Forms,
  ): Promise<Omit<Planned, "lostValues" | "planAgain"> & Pick<ResolvedValues<unknown>, "newValues">> {
    const inventory = withLostContentFrom(from, content);
    const forms = chosen ?? formsFor(content.desired, inventory);
    const state = inForms(content.desired, forms);
    const resolve = () => resolveContent(context, content, state, { only, inventory });
    const { items, operators, pending, newValues, unread } = await cached(resolutions, [...forms].join(), resolve);
    const resolved = { ...state, items, operators };
    const kept =
      forms.size > 0
        ? await withoutChangedInstallFields(
            connection,
            { desired: resolved, inventory, only },
            content.desired.upgradeItems ?? [],
          )
        : items;
    const request = {
      desired: { ...resolved, items: kept },
      inventory,
      history,
      charts,
      consents,
      shownLosses,
      only,
      isRollback,
      isReadOnly,
    };
    const plan = await planInstall(connection, request, settings);
    for (const { entry, live } of plan.removals) if (live) context.redactor.addObject({ ref: entry.ref, object: live });
    const corrected = correctedForms(forms, plan);
    if (corrected) return planFrom(from, corrected);
    const completed = withUnchangedOperators(from, plan);
    if (completed) return planFrom(completed);
    const faults = [...unread.flatMap(({ error }) => (isLackOfAccess(error) ? [] : error)), ...plan.faults];
    return { records: from, content, plan: { ...plan, faults }, pending, newValues, unread };
  }
  const planned = await planFrom(records);
  // An object of ours that the inventory lacks shows that it was lost, unless another run has just made that object.
  const isUnrecorded = ({ item, live, kind }: Step) =>
    kind !== "unmanaged" &&
    live !== undefined &&
    isManaged(live, connection.owner) &&
    !records.inventory.entries.has(item.id);
  const isLost =
    !records.isRebuilt && planned.plan.steps.some(isUnrecorded) && (await areRecordsCurrent(context, records));
  const { newValues, ...final } = isLost ? await planFrom(await withRebuiltInventory(context, records)) : planned;
  await warnOfHelmLeftovers(connection, final.plan);
  const again = { consents, only, isRollback, shownLosses: final.plan.losses };
  const planAgain = (inventory: ReadonlyInventory) =>
    planContent(context, { ...final.records, inventory }, content, again);
  return { ...final, planAgain, lostValues: await reviewNewValues(connection, final.plan, newValues) };
}

/**
 * The desired revision's content. It is taken from the spec where that gives the same objects, since the spec has the
 * operators' present names and versions.
 */
async function desiredContent(context: StackContext, stack: Stack, isContentLost: boolean): Promise<RevisionContent> {
  const desired = desiredRevision(stack);
  if (!desired) throw new LadingError("no-revision", `the Stack ${context.name} has no revision yet`);
  const inputs = inputsOf(stack.spec);
  const rendering = isContentLost
    ? renderComponentsOf(context, stack, inputs, componentsOf(inputs))
    : renderInputs(context, stack, inputs);
  const fresh = await rendering.catch(() => undefined);
  return fresh?.contentID === desired.contentID ? fresh : loadRevision(context, desired);
}

/** The consents that the spec gives for this content. */
export async function approvedIn(context: StackContext, stack: Stack, contentID: string): Promise<PlanRequest> {
  return { consents: consentsIn(stack, contentID), shownLosses: await loadShownLosses(context, stack, contentID) };
}

/**
 * Plans the desired revision, with the consents that the spec gives for it. `isContentLost` renders it again if it can.
 */
export async function planDesired(
  context: StackContext,
  records: StackRecords & { stack: Stack },
  {
    only,
    isReadOnly,
    isContentLost = false,
  }: Pick<PlanRequest, "only" | "isReadOnly"> & { isContentLost?: boolean } = {},
): Promise<Planned> {
  const { stack } = records;
  const content = await desiredContent(context, stack, isContentLost);
  const isRollback = rolledBackBy(rollbackIn(stack, content.contentID));
  return planContent(context, records, content, {
    ...(await approvedIn(context, stack, content.contentID)),
    isRollback,
    isReadOnly,
    only,
  });
}

/** Whether the stored records already say all that running this plan would put in them. */
export const isUpToDate = ({ records, plan }: Planned) => !needsRewriting(records) && isRecorded(plan);
