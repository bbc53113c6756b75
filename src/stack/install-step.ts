import { cached, compareText, unique } from "../base/collections.js";
import { withDeadline } from "../base/deadline.js";
import { codeOf, LadingError, messageOf } from "../base/errors.js";
import { sameJson } from "../base/json.js";
import { VERSION } from "../base/version.js";
import type { Consents } from "../install/consents.js";
import { isApplied } from "../install/inventory.js";
import { changesCluster, type InstallPlan, type Session, type Wanted } from "../install/model.js";
import { assertApplicable, type PlanSettings, planInstall } from "../install/plan/plan.js";
import { runPlan } from "../install/run/run.js";
import { pastWebhooks } from "../install/run/webhooks.js";
import { Discovery } from "../kube/discovery.js";
import { applyObject } from "../kube/resources.js";
import { groupKindOf } from "../manifest/object.js";
import { decodeComponent } from "../project/component.js";
import { consentsIn } from "./approvals.js";
import { loadStoredComponent, renderInputs } from "./components.js";
import { INSTALL_MANAGER, reasonFor, writeVerdict } from "./conditions.js";
import type { Ledger } from "./ledger.js";
import { loadObjects, loadRevision, type Rendered } from "./rendered.js";
import { rollbackIn } from "./revision-step.js";
import {
  desiredRevision,
  inputsOf,
  isInForce,
  ownerOf,
  STACKS,
  type Stack,
  type StackContext,
  stackAddress,
} from "./stack.js";

/** A plan, with what it was made from. */
export interface Planned {
  rendered: Rendered;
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
  ledger: Ledger,
  rendered: Rendered,
  request: PlanRequest,
): Promise<Planned> {
  const { cluster, name, signal, report } = context;
  const recalled = new Map<string, Promise<Wanted[]>>();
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
    complete: async (items, digest) => (await import("./volatile-removal.js")).fillDeleteHooks(context, items, digest),
  };
  return { rendered, session, plan: await planInstall(session, request) };
}

async function withVolatileValues(
  context: StackContext,
  { entries, target, blobs }: Rendered,
  { persist = false, only }: PlanRequest,
): Promise<Wanted[]> {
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
  const { fillVolatile } = await import("./volatile.js");
  return (await fillVolatile({
    ...context,
    stack: context.name,
    items: target.items,
    components,
    persist,
  })) as Wanted[];
}

/** The desired revision's content, under the names and versions that the spec has for it now if that can be had. */
export async function desiredContent(context: StackContext, stack: Stack): Promise<Rendered> {
  const desired = desiredRevision(stack);
  if (!desired) throw new LadingError("no-revision", `the Stack ${context.name} has no revision yet`);
  const fresh = await renderInputs(context, stack, inputsOf(stack.spec)).catch(() => undefined);
  return fresh?.contentID === desired.contentID ? fresh : loadRevision(context, desired);
}

/** Plans the desired revision, with the consents that the spec gives for it. */
export async function planDesired(
  context: StackContext,
  stack: Stack,
  ledger: Ledger,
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

export interface InstallSettings {
  wait: boolean;
  /** Throws once the Lease is lost. */
  guard(): void;
  /** Whether this failure is the last word, or will be tried again. Without it, every failure is. */
  isTerminal?: ((error: unknown) => boolean) | undefined;
}

/** What is still written after the deadline or Ctrl-C gets this long each. */
const AFTERMATH_MILLISECONDS = 1000;

/** Applies the desired revision by this plan, prunes, and then writes `currentRevision`. The caller holds the Lease. */
export async function runInstallStep(
  context: StackContext,
  found: Stack,
  ledger: Ledger,
  planned: Planned,
  settings: InstallSettings,
): Promise<Stack> {
  const { session, plan, rendered } = planned;
  const revision = found.status?.desiredRevision ?? "";
  let stack = found;
  function record<T>(write: (scope: StackContext) => Promise<T>): Promise<T> {
    settings.guard();
    return context.signal.aborted
      ? withDeadline(AFTERMATH_MILLISECONDS, undefined, (signal) => write({ ...context, signal }))
      : // A webhook that this run has just installed may cover these writes too.
        (pastWebhooks(context.signal, () => write(context)) as Promise<T>);
  }
  try {
    assertApplicable(plan);
    if (changesCluster(plan) || !isInForce(stack)) {
      stack = await record((scope) =>
        writeVerdict(scope, stack, {
          state: "Reconciling",
          reason: "Installing",
          message: `installing revision ${revision}`,
        }),
      );
    }
    await record((scope) => describeApplySet(scope, stack, planned));
    await runPlan({ ...session, signal: context.signal, report: context.report }, plan, {
      ...settings,
      save: () => record(({ signal }) => ledger.save(signal)),
    });
    const { operators } = ledger.inventory;
    const left = unique([
      ...session.target.operators.filter((one) => !isApplied(operators.get(one.name), one)).map(({ name }) => name),
      ...[...operators.keys()].filter((name) => !session.target.operators.some((one) => one.name === name)),
    ]);
    if (left.length > 0) {
      const message = `revision ${revision} is not current yet: an earlier run left ${left.join(", ")} unfinished`;
      context.report({ type: "warning", message });
      return await record((scope) => writeVerdict(scope, stack, { state: "Stalled", reason: "Partial", message }));
    }
    if (rendered.entries.some(({ volatile }) => volatile))
      await (await import("./volatile.js")).forgetVolatile({ ...context, stack: context.name });
    const listed = stack.status?.revisions?.map(({ name }) => name) ?? [];
    ledger.applied = unique([...ledger.applied, revision]).filter((name) => listed.includes(name));
    await record(({ signal }) => ledger.save(signal));
    return await record((scope) =>
      writeVerdict(scope, stack, {
        state: "Ready",
        reason: "Applied",
        message: `revision ${revision} is applied`,
        current: revision,
      }),
    );
  } catch (error) {
    const state = (settings.isTerminal?.(error) ?? true) ? "Stalled" : "Reconciling";
    const verdict = { state, reason: reasonFor(codeOf(error)), message: messageOf(error) } as const;
    await Promise.resolve()
      .then(() => record((scope) => writeVerdict(scope, stack, verdict)))
      .catch(() => {});
    throw error;
  }
}

/** KEP-3659: the parent says where its members may be, before any of them is written. */
async function describeApplySet(
  { cluster, name, signal }: StackContext,
  stack: Stack,
  { session }: Planned,
): Promise<void> {
  const refs = [...session.target.items, ...session.inventory.entries.values()].map(({ ref }) => ref);
  const listed = (values: string[]) => unique(values).sort(compareText).join(",");
  const labels = { "applyset.kubernetes.io/id": session.owner.applySet };
  const annotations = {
    "applyset.kubernetes.io/tooling": `lading/v${VERSION}`,
    "applyset.kubernetes.io/contains-group-kinds": listed(refs.map(groupKindOf)),
    "applyset.kubernetes.io/additional-namespaces": listed(refs.flatMap(({ namespace }) => namespace ?? [])),
  };
  const { metadata } = stack;
  if (
    sameJson(
      [
        { ...metadata.labels, ...labels },
        { ...metadata.annotations, ...annotations },
      ],
      [metadata.labels, metadata.annotations],
    )
  )
    return;
  const body = {
    apiVersion: STACKS.apiVersion,
    kind: STACKS.kind,
    metadata: { name, uid: metadata.uid, labels, annotations },
  };
  await applyObject(cluster, stackAddress(name), body, {
    manager: INSTALL_MANAGER,
    force: true,
    metadataOnly: true,
    signal,
  });
}
