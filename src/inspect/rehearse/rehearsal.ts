import { LadingError } from "../../base/errors.js";
import { silent } from "../../base/events.js";
import { canonicalJson, withValueAt } from "../../base/json.js";
import { listSome } from "../../base/text.js";
import { crdAddress, usesConversionWebhook, versionNames } from "../../install/crds.js";
import { isDeleteHook } from "../../install/plan/model.js";
import type { Consents, Requirement } from "../../install/policy/consents.js";
import { getObject } from "../../kube/resources.js";
import { idOf, isCrd, refOf } from "../../manifest/object.js";
import { desiredRevision, readStack, type StackContext } from "../../stack/api/stack.js";
import { commitChange } from "../../stack/change/commit.js";
import type { ChangeRequest, DesiredSpec } from "../../stack/change/model.js";
import { prepareChange } from "../../stack/change/prepare.js";
import { specForRollback } from "../../stack/change/specs/rollback.js";
import { replaceCrds } from "../../stack/rollback/keep-crds.js";
import { storedComponent } from "../../stack/storage/components.js";
import { ensureNamespaces, installCrds, schemasInForce } from "../scratch-cluster.js";
import type { ClusterSnapshot, LoadedSpec } from "./cluster-snapshot.js";
import { copyResources, readLiveKind } from "./live-resources.js";
import { priorFaults, type ResourceResult, tryResources } from "./try-resources.js";

export interface StepResult {
  outcome: "done" | "failed" | "skipped";
  message?: string;
  /** The risks that need a consent. */
  consents: Omit<Requirement, "granted">[];
}

export interface RehearsalSteps {
  upgrade: StepResult;
  resources: ResourceResult[];
  rollback: StepResult;
}

/** The copied CRDs are another manager's, so adopting and forcing here says nothing about the cluster. */
const GRANTED: Consents = { adopt: true, forceConflicts: true, allowBreaking: true };

const skipped = (message: string): StepResult => ({ outcome: "skipped", message, consents: [] });

/** Makes an empty sandbox look like the cluster in the snapshot, upgrades it, and rolls it back. */
export async function runRehearsal(
  context: StackContext,
  { current, next, crds, namespaces, affected }: ClusterSnapshot,
): Promise<RehearsalSteps> {
  const { cluster: sandbox, signal } = context;
  const note = (message: string) => context.report({ type: "note", message });
  await copyResources(sandbox, affected, context);
  await installCrds(sandbox, crds, signal);
  await ensureNamespaces(sandbox, namespaces, signal);
  const prior = await priorFaults(sandbox, affected, context);
  if (current) {
    note(`Installing revision ${current.revision} in the sandbox.`);
    const { outcome, message = "" } = await change(context, async () => specFor(current));
    if (outcome === "failed") {
      throw new LadingError(
        "rehearsal-failed",
        `the cluster's revision ${current.revision} does not install in a sandbox`,
        { details: [message] },
      );
    }
  }

  note("Upgrading.");
  const upgrade = await change(context, async () => specFor(next));
  await schemasInForce(sandbox, signal);
  const resources = await tryResources(sandbox, affected, prior, context);
  if (!current)
    return { upgrade, resources, rollback: skipped("Lading has no revision in this cluster to go back to") };
  if (desiredRevision(await readStack(context))?.revision === 1) {
    return { upgrade, resources, rollback: skipped("the upgrade made no revision") };
  }

  note("Rolling back.");
  const before = await snapshot(context, affected);
  const rollback = await change(context, (inner, records) => specForRollback(inner, records, undefined));
  await schemasInForce(sandbox, signal);
  const after = await snapshot(context, affected);
  const changed = [...before].flatMap(([id, content]) => (after.get(id) === content ? [] : id));
  if (changed.length === 0) return { upgrade, resources, rollback };
  return {
    upgrade,
    resources,
    rollback: { ...rollback, outcome: "failed", message: `it changed or removed ${listSome(changed)}` },
  };
}

/** Runs the steps of `apply` and `rollback`, quietly, and without waiting for pods that only a fake kubelet would run. */
async function change(outer: StackContext, desiredSpec: ChangeRequest["desiredSpec"]): Promise<StepResult> {
  const context = { ...outer, report: silent };
  let consents: StepResult["consents"] = [];
  try {
    const prepare = (consents: Consents) => prepareChange(context, { environment: undefined, consents, desiredSpec });
    let prepared = await prepare(GRANTED);
    consents = prepared.plan.requirements
      .filter(({ consent }) => consent === "allowBreaking" || consent === "deleteData")
      .map(({ granted: _, ...requirement }) => requirement);
    // Skips hooks that need a consent, which the result names, and delete hooks, which are always waited for. In a sandbox
    // their pods would do nothing, and may never start.
    const noHooks = [
      ...consents.filter(({ isAboutHook }) => isAboutHook),
      ...prepared.plan.hooks.filter(isDeleteHook),
    ].map(({ operator }) => operator);
    if (noHooks.length > 0) prepared = await prepare({ ...GRANTED, noHooks });
    await commitChange(context, prepared, { wait: false });
    return { outcome: "done", consents };
  } catch (error) {
    context.signal.throwIfAborted();
    if (!(error instanceof LadingError)) throw error;
    return { outcome: "failed", message: error.message, consents };
  }
}

/** The spec without conversion webhooks: nothing serves them in a sandbox, and one with a URL must not be called. */
function specFor({ components, desired, substitutions, unmanaged, only }: LoadedSpec): DesiredSpec {
  const converting = desired.items.filter(({ object }) => isCrd(object) && usesConversionWebhook(object));
  const names = new Set(converting.map(({ ref }) => ref.name));
  const listed = components.map((component) => {
    const own = converting.filter(({ operator }) => operator === component.name);
    const crds = own.map(({ object }) => withValueAt(object, ["spec", "conversion"], undefined));
    const manifests =
      names.size > 0
        ? replaceCrds(component.content, names, crds, "crds-without-conversion.yaml")
        : component.content.manifests;
    return storedComponent({ ...component, content: { ...component.content, manifests } });
  });
  return { components: listed, substitutions, unmanaged, only };
}

/** The content of each copied resource, as the sandbox gives it now. */
async function snapshot(
  { cluster, signal }: StackContext,
  kinds: ClusterSnapshot["affected"],
): Promise<Map<string, string>> {
  const contents = new Map<string, string>();
  for (const kind of kinds) {
    const copied = new Set(kind.resources.map(({ object }) => idOf(refOf(object))));
    const crd = copied.size > 0 && (await getObject(cluster, crdAddress(kind.crd.metadata.name ?? ""), { signal }));
    if (!crd || versionNames(crd, "served").length === 0) continue;
    for (const { object } of (await readLiveKind(cluster, crd, { signal, report: silent })).resources) {
      if (copied.has(idOf(refOf(object)))) contents.set(idOf(refOf(object)), canonicalJson(object));
    }
  }
  return contents;
}
