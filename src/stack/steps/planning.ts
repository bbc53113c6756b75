import { cached } from "../../base/collections.js";
import { codeOf, LadingError } from "../../base/errors.js";
import type { DesiredObject, InstallPlan, Session } from "../../install/model.js";
import { type PlanSettings, planInstall } from "../../install/plan/plan.js";
import type { Consents } from "../../install/policy/consents.js";
import { Discovery } from "../../kube/discovery.js";
import { decodeComponent } from "../../project/component.js";
import { consentsIn } from "../api/approvals.js";
import { desiredRevision, inputsOf, ownerOf, type Stack, type StackContext } from "../api/stack.js";
import { loadStoredComponent, renderInputs } from "../storage/components.js";
import type { InventoryStore } from "../storage/inventory-store.js";
import { loadObjects, loadRevision, type RevisionContent } from "../storage/revision-content.js";
import { rollbackIn } from "./revision.js";

/** A plan, with what it was made from. */
export interface Planned {
  rendered: RevisionContent;
  session: Session;
  plan: InstallPlan;
}

export interface PlanRequest extends PlanSettings {
  consents: Consents;
  only?: readonly string[] | undefined;
  isRollback?: boolean | undefined;
  /** Keeps values that are made at install time, so that they are the ones that get written. It takes the Lease. */
  persist?: boolean | undefined;
}

/** Plans the way from what the inventory records to this content. */
export async function planRendered(
  context: StackContext,
  ledger: InventoryStore,
  rendered: RevisionContent,
  request: PlanRequest,
): Promise<Planned> {
  const { cluster, name, signal, report } = context;
  const recalled = new Map<string, Promise<DesiredObject[]>>();
  const recall = (digest: string) =>
    loadObjects(context, digest, "").then(
      ({ items }) => items,
      (error) => (codeOf(error) === "missing-content" ? [] : Promise.reject(error)),
    );
  const session: Session = {
    ...{ cluster, signal, report, consents: request.consents, only: request.only, isRollback: request.isRollback },
    discovery: new Discovery(cluster, signal),
    owner: ownerOf(name),
    target: { ...rendered.target, items: await withVolatileValues(context, rendered, request) },
    inventory: ledger.inventory,
    recall: (digest) => cached(recalled, digest, () => recall(digest)),
    complete: async (items, digest) =>
      (await import("./delete-hook-values.js")).fillDeleteHooks(context, items, digest),
  };
  return { rendered, session, plan: await planInstall(session, request) };
}

async function withVolatileValues(
  context: StackContext,
  { entries, target, blobs }: RevisionContent,
  { persist = false, only }: PlanRequest,
): Promise<DesiredObject[]> {
  const volatile = entries.filter(({ name, volatile }) => volatile && (only?.includes(name) ?? true));
  if (volatile.length === 0) return target.items;
  const components = await Promise.all(
    volatile.map(async ({ name, needs, component }) => {
      const bytes = blobs.get(component);
      return {
        name,
        needs,
        content: bytes ? decodeComponent(bytes, name) : await loadStoredComponent(context, component),
      };
    }),
  );
  const { fillVolatile } = await import("../../values/generated/provider.js");
  return (await fillVolatile({
    ...context,
    stack: context.name,
    items: target.items,
    components,
    persist,
  })) as DesiredObject[];
}

/** The desired revision's content, under the names and versions that the spec has for it now if that can be had. */
async function desiredContent(context: StackContext, stack: Stack): Promise<RevisionContent> {
  const desired = desiredRevision(stack);
  if (!desired) throw new LadingError("no-revision", `the Stack ${context.name} has no revision yet`);
  const fresh = await renderInputs(context, stack, inputsOf(stack.spec)).catch(() => undefined);
  return fresh?.contentID === desired.contentID ? fresh : loadRevision(context, desired);
}

/** Plans the desired revision, with the consents that the spec gives for it. */
export async function planDesired(
  context: StackContext,
  stack: Stack,
  ledger: InventoryStore,
  request: Partial<PlanRequest> = {},
): Promise<Planned> {
  const rendered = await desiredContent(context, stack);
  const isRollback = rollbackIn(stack, rendered.contentID) !== undefined;
  return planRendered(context, ledger, rendered, {
    consents: consentsIn(stack, rendered.contentID),
    isRollback,
    ...request,
  });
}
