import { describeObject, LadingError } from "../../base/errors.js";
import { sameJson, textAt, valueAt } from "../../base/json.js";
import { isApiError, tolerate } from "../../kube/api-error.js";
import { createObject, getObject, type ResourceType, replaceObject } from "../../kube/resources.js";
import { groupKindOf, isCrd, isNamespace, type KubeObject, makeId } from "../../manifest/object.js";
import { findPlaceholders } from "../../manifest/volatile.js";
import { bodyOf } from "../body.js";
import {
  appliedDigest,
  describeConflict,
  lastApplied,
  negotiate,
  otherStackError,
  type Settlement,
} from "../conflicts.js";
import { crdsOf, isUnmanaged } from "../crds.js";
import { fingerprintOf } from "../inventory.js";
import { fieldsOwnedBy, isInstaller, withoutFields } from "../managed-fields.js";
import { addNote, type Step, type Wanted } from "../model.js";
import { isBinding } from "../order/edges.js";
import { isMarked, ownershipOf } from "../ownership.js";
import { removesItself } from "../readiness.js";
import { errorAbout } from "../secrecy.js";
import { planCrdChange, planUnmanagedCrd } from "./crd.js";
import { dataHeldBy } from "./data.js";
import { diffObjects } from "./diff.js";
import { localFaults, schemaFaults } from "./local.js";
import type { Planner } from "./planner.js";
import { addressOf, servedType, typeToWrite } from "./resolve.js";
import { needsOnlyMetadata } from "./survey.js";

export function newStep(item: Wanted): Step {
  const { operator, ref, unresolved } = item;
  return {
    item,
    change: { operator, action: unresolved ? "unknown" : "create", ...ref, ...(unresolved && { unresolved }) },
  };
}

/** Decides what happens to one wanted object. Namespaces and CRDs must have been planned before their contents. */
export async function planObject(planner: Planner, step: Step): Promise<void> {
  const { item, change } = step;
  const type = await typeToWrite(planner, item);
  step.type = type;
  if (isUnmanaged(planner.target, item.ref)) return planUnmanagedCrd(planner, step);
  const namespace = planner.steps.get(makeId("Namespace", undefined, item.ref.namespace ?? ""));
  const crd = planner.steps.get(crdsOf(planner.target).get(groupKindOf(item.ref))?.id ?? "");
  const isFresh = [namespace, crd].some(
    (parent) => parent?.change.action === "create" || parent?.change.action === "replace",
  );
  const readAs = isFresh ? undefined : await servedType(planner, item.ref);
  if (!type || (!readAs && crd?.unmanaged)) {
    step.deferred = true;
    addNote(change, "the cluster does not serve this kind yet, so it is settled at apply time");
  }
  if (readAs && (await isUntouched(planner, step, readAs))) return;

  step.live = readAs && (await getObject(planner.cluster, addressOf(readAs, item.ref), { signal: planner.signal }));
  if (step.live?.metadata.deletionTimestamp) addNote(change, "it is being deleted, and is made again once it is gone");
  else if (step.live && !claim(planner, step, step.live)) return;
  else if (!step.live && hasFinishedForGood(planner, item)) change.action = "unchanged";
  if (change.action === "unchanged") return;

  const faults = localFaults(planner, item);
  const isCrdChanging = crd !== undefined && !crd.unmanaged && crd.change.action !== "unchanged";
  if (isCrdChanging) faults.push(...(await schemaFaults(planner, item)));
  planner.faults.push(...faults);
  if (faults.length > 0) return;

  const canAsk = type && readAs?.apiVersion === type.apiVersion && !step.live?.metadata.deletionTimestamp;
  const isCreate = change.action === "create";
  // To dry-run a new CRD costs as much as to create it, and CRDs are the first thing that an apply writes.
  if (isCreate && canAsk && isCrd(item.ref) && !planner.thorough) return markDrift(planner, step);
  const mayAsk = step.live && isCrd(item.ref) && !isCreate ? await planCrdChange(planner, step, step.live) : canAsk;
  if (type && mayAsk) await dryRun(planner, step, type, isCrdChanging);
  else if (!isCreate && !change.fields) await guessFromManifests(planner, step);
  markDrift(planner, step);
}

/** The same thing is wanted as was last written, and nobody has changed the object since: no dry run is needed. */
async function isUntouched(planner: Planner, step: Step, type: ResourceType): Promise<boolean> {
  const { item } = step;
  const entry = planner.inventory.entries.get(item.id);
  if (!entry?.seen || entry.applied !== appliedDigest(planner, item) || item.volatile?.length) return false;
  const options = { signal: planner.signal, metadataOnly: needsOnlyMetadata(entry) };
  const live =
    (await planner.survey.get(item.id)) ?? (await getObject(planner.cluster, addressOf(type, item.ref), options));
  if (!live || !sameJson(fingerprintOf(live), entry.seen)) {
    if (isCrd(item.ref)) step.wasCostly = true;
    return false;
  }
  step.live = live;
  step.change.action = "unchanged";
  return true;
}

/** Settles whose a live object is, and says whether we go on to write it. */
export function claim(planner: Planner, step: Step, live: KubeObject): boolean {
  const { item, change } = step;
  const ownership = ownershipOf(live, planner.owner, planner.inventory.entries.get(item.id));
  change.action = ownership.by === "us" ? "update" : "adopt";
  if (ownership.by === "us") return true;
  if (isNamespace(item.ref)) {
    step.borrowed = true;
    change.action = "unchanged";
    const lacking = Object.entries(item.object.metadata.labels ?? {}).filter(
      ([key, value]) => live.metadata.labels?.[key] !== value,
    );
    if (lacking.length > 0)
      addNote(change, `it is used as it is, without the labels ${lacking.map(([key]) => key).join(", ")}`);
    return false;
  }
  if (ownership.by === "stack") throw otherStackError(ownership.name);
  planner.require("adopt", item.operator, `${describeObject(item.ref)} exists, and is not this Stack's`);
  const release = textAt(live.metadata.annotations, "meta.helm.sh/release-name");
  if (release) {
    const namespace = textAt(live.metadata.annotations, "meta.helm.sh/release-namespace");
    planner.warn(
      `Do not run \`helm uninstall ${release}\` after adopting: it would still delete the objects. Remove its record instead: kubectl delete secret -n ${namespace} -l owner=helm,name=${release}`,
    );
  }
  return true;
}

/** A Job that removed itself after it finished must not run again on every apply. */
function hasFinishedForGood(planner: Planner, item: Wanted): boolean {
  const entry = planner.inventory.entries.get(item.id);
  return removesItself(item.object) && entry?.settled === true && entry.applied === appliedDigest(planner, item);
}

function markDrift(planner: Planner, { item, change }: Step): void {
  const entry = planner.inventory.entries.get(item.id);
  const differs = change.action !== "unchanged" && change.action !== "unknown";
  // A value that is made at install time, such as a checksum, can change with the rest of its operator.
  const follows =
    item.volatile && entry?.from !== planner.target.operators.find(({ name }) => name === item.operator)?.digest;
  if (differs && !follows && entry?.applied === appliedDigest(planner, item)) change.drift = true;
}

/** Where the server cannot say what would change, the manifest's own history is the best guide. */
async function guessFromManifests(planner: Planner, { item, change }: Step): Promise<void> {
  const earlier = await lastApplied(planner, item);
  if (earlier) change.fields = diffObjects(earlier, item.object, item);
}

async function dryRun(planner: Planner, step: Step, type: ResourceType, isCrdChanging: boolean): Promise<void> {
  const { item, change, live } = step;
  const address = addressOf(type, item.ref);
  const body = await bodyOf(planner, item, type);
  const adopting = change.action === "adopt";
  let settlement: Settlement;
  try {
    settlement = await negotiate(planner, {
      item,
      address,
      body,
      adopting,
      force: true,
      dryRun: true,
      metadataOnly: !live,
    });
  } catch (error) {
    if (!isApiError(error)) throw error;
    if (isCrdChanging && isApiError(error, "invalid", "schema-mismatch", "stale-managed-fields")) {
      return live && guessFromManifests(planner, step);
    }
    if (live && error.code === "invalid" && (await wouldBeCreated(planner, type, body))) {
      return planReplacement(planner, step, live, errorAbout(item, error));
    }
    if (isApiError(error, "invalid", "schema-mismatch", "too-large", "bad-request", "unauthorized")) throw error;
    if (!isApiError(error, "webhook-unreachable", "stale-managed-fields")) step.doubt = errorAbout(item, error);
    if (change.action === "update") change.action = "unknown";
    addNote(change, `not checked: ${errorAbout(item, error).summary}`);
    return live && guessFromManifests(planner, step);
  }
  for (const note of settlement.yielded) addNote(change, note);
  for (const conflict of settlement.seized) {
    planner.require("forceConflicts", item.operator, `${describeObject(item.ref)}: ${describeConflict(conflict)}`);
  }
  if (!live) return;

  const result = adopting ? await afterFolding(planner, type, settlement.result) : settlement.result;
  const fields = diffObjects(live, result, item, await madeEarlier(planner, item, live));
  const ours = (object: KubeObject) => fieldsOwnedBy(object, ({ manager }) => manager === planner.owner.manager);
  if (fields.length > 0) change.fields = fields;
  else if (!adopting && isMarked(live, planner.owner) && sameJson(ours(live), ours(result)))
    change.action = "unchanged";
  else if (!adopting) addNote(change, "only which fields are this Stack's changes");
}

/** The values that an earlier run made for this object, which stay secret when they are no longer wanted. */
async function madeEarlier(planner: Planner, item: Wanted, live: KubeObject): Promise<unknown[]> {
  const earlier = planner.inventory.entries.get(item.id)?.volatile && (await lastApplied(planner, item));
  return findPlaceholders(earlier).map(({ path }) => valueAt(live, ...path));
}

/** Adoption also removes what only the old installer set. A dry run of that puts the server's defaults back in. */
async function afterFolding({ cluster, signal }: Planner, type: ResourceType, result: KubeObject): Promise<KubeObject> {
  const body = withoutFields(
    result,
    fieldsOwnedBy(result, isInstaller),
    fieldsOwnedBy(result, (entry) => !isInstaller(entry)),
  );
  const address = addressOf(type, { namespace: result.metadata.namespace, name: result.metadata.name ?? "" });
  return (await replaceObject(cluster, address, body, { dryRun: true, signal }).catch(tolerate())) ?? result;
}

/** The server's words for an immutable field vary. But if the same object is valid as a new one, that is the cause. */
async function wouldBeCreated(
  { cluster, signal }: Pick<Planner, "cluster" | "signal">,
  type: ResourceType,
  body: KubeObject,
): Promise<boolean> {
  const refusal = await createObject(cluster, { type, namespace: body.metadata.namespace }, body, {
    dryRun: true,
    signal,
  }).catch((error: unknown) => error);
  return isApiError(refusal, "already-exists");
}

const isStateless = (ref: Wanted["ref"]) => groupKindOf(ref) === "Job.batch" || isBinding(ref);

async function planReplacement(planner: Planner, step: Step, live: KubeObject, refusal: LadingError): Promise<void> {
  const { item, change } = step;
  if (isCrd(item.ref) || isNamespace(item.ref) || /^PersistentVolume(Claim)?$/.test(groupKindOf(item.ref))) {
    throw new LadingError("invalid", refusal.summary, {
      hint: `Lading never replaces a ${item.ref.kind}: it holds users' data.`,
    });
  }
  const what = `${describeObject(item.ref)} must be deleted and made again`;
  if (!isStateless(item.ref) || change.action === "adopt") planner.require("allowBreaking", item.operator, what);
  const data = await dataHeldBy(planner, live, planner.inventory.entries.get(item.id));
  if (data) planner.require("deleteData", item.operator, `${what}, and ${data}`);
  change.action = "replace";
  addNote(change, `it cannot be changed in place: ${refusal.summary.replace(/^.*? is invalid: /, "")}`);
  await guessFromManifests(planner, step);
}
