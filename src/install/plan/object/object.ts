import { describeObject } from "../../../base/errors.js";
import { sameJson, textAt } from "../../../base/json.js";
import { isApiError } from "../../../kube/api-error.js";
import { getObject, type ResourceType } from "../../../kube/resources.js";
import { groupKindOf, isCrd, isNamespace, type KubeObject, makeId } from "../../../manifest/object.js";
import { appliedDigest, otherStackError } from "../../apply/conflicts.js";
import { crdsOf, isUnmanaged } from "../../crds.js";
import { fingerprintOf } from "../../inventory.js";
import { addNote, type DesiredObject, type Step } from "../../model.js";
import { ownershipOf } from "../../ownership.js";
import { readinessOf, removesItself } from "../../readiness/rules.js";
import { addressOf, servedType, typeToWrite } from "../../resource-types.js";
import type { Planner } from "../planner.js";
import { needsOnlyMetadata } from "../prefetch.js";
import { planCrdChange, planUnmanagedCrd } from "./crd.js";
import { dryRun, guessFromManifests } from "./dry-run.js";
import { planReplacement } from "./immutable.js";
import { localFaults, schemaFaults } from "./local-checks.js";

export function newStep(item: DesiredObject): Step {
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
  try {
    if (readAs && (await isUntouched(planner, step, readAs))) return;
    step.live = readAs && (await getObject(planner.cluster, addressOf(readAs, item.ref), { signal: planner.signal }));
  } catch (error) {
    // This may be the very run that repairs the conversion webhook.
    if (!isApiError(error, "webhook-unreachable")) throw error;
    step.deferred = true;
    change.action = "unknown";
    return addNote(change, `not checked: ${error.summary}`);
  }
  if (step.live?.metadata.deletionTimestamp) addNote(change, "it is being deleted, and is made again once it is gone");
  else if (step.live && !claim(planner, step, step.live)) return;
  else if (!step.live && hasFinishedForGood(planner, item)) change.action = "unchanged";
  if (change.action === "unchanged") return;

  const faults = localFaults(planner, item);
  const isCrdChanging = crd !== undefined && !crd.unmanaged && crd.change.action !== "unchanged";
  if (isCrdChanging) faults.push(...(await schemaFaults(planner, item)));
  planner.faults.push(...faults);
  if (faults.length > 0) return;
  if (step.live && change.action === "update" && hasFailed(step.live)) {
    return planReplacement(planner, step, step.live, "it failed, and is run again");
  }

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
  if (!entry?.seen || entry.applied !== appliedDigest(planner, item) || item.sensitivePaths?.length) return false;
  const options = { signal: planner.signal, metadataOnly: needsOnlyMetadata(entry) };
  const live =
    (await planner.survey.get(item.id)) ?? (await getObject(planner.cluster, addressOf(type, item.ref), options));
  if (!live || !sameJson(fingerprintOf(live), entry.seen) || hasFailed(live)) {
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

const hasFailed = (live: KubeObject) => groupKindOf(live) === "Job.batch" && readinessOf(live).state === "failed";

/** A Job that removed itself after it finished must not run again on every apply. */
function hasFinishedForGood(planner: Planner, item: DesiredObject): boolean {
  const entry = planner.inventory.entries.get(item.id);
  return removesItself(item.object) && entry?.settled === true && entry.applied === appliedDigest(planner, item);
}

function markDrift(planner: Planner, { item, change }: Step): void {
  const entry = planner.inventory.entries.get(item.id);
  const differs = change.action !== "unchanged" && change.action !== "unknown";
  // A value that is made at install time, such as a checksum, can change with the rest of its operator.
  const follows =
    item.sensitivePaths && entry?.from !== planner.target.operators.find(({ name }) => name === item.operator)?.digest;
  if (differs && !follows && entry?.applied === appliedDigest(planner, item)) change.drift = true;
}
