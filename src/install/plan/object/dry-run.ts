import { describeObject } from "../../../base/errors.js";
import { sameJson, valueAt } from "../../../base/json.js";
import { isApiError, tolerate } from "../../../kube/api-error.js";
import { type ResourceType, replaceObject } from "../../../kube/resources.js";
import type { KubeObject } from "../../../manifest/object.js";
import { findPlaceholders } from "../../../manifest/placeholders.js";
import { bodyOf } from "../../apply/body.js";
import { type ApplyResult, applyResolvingConflicts, describeConflict, lastApplied } from "../../apply/conflicts.js";
import { fieldsOwnedBy, isInstaller, withoutFields, withoutFilledIn } from "../../apply/managed-fields.js";
import { addNote, type DesiredObject, type Step } from "../../model.js";
import { errorAbout } from "../../object-errors.js";
import { isMarked } from "../../ownership.js";
import { addressOf } from "../../resource-types.js";
import type { Planner } from "../planner.js";
import { diffObjects } from "./diff.js";
import { planAroundRefusal } from "./immutable.js";

/** Where the server cannot say what would change, the manifest's own history is the best guide. */
export async function guessFromManifests(planner: Planner, { item, change }: Step): Promise<void> {
  const earlier = await lastApplied(planner, item);
  const known = change.fields ?? [];
  const guessed = earlier ? diffObjects(earlier, item.object, item) : [];
  const all = [...known, ...guessed.filter(({ path }) => !known.some((field) => field.path === path))];
  if (all.length > 0) change.fields = all;
}

/** Asks the server what an apply would make of the object. */
export async function dryRun(planner: Planner, step: Step, type: ResourceType, isCrdChanging: boolean): Promise<void> {
  const { item, change, live } = step;
  const address = addressOf(type, item.ref);
  const body = await bodyOf(planner, item, type);
  const adopting = change.action === "adopt";
  let settlement: ApplyResult;
  try {
    settlement = await applyResolvingConflicts(planner, {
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
    if (live && error.code === "invalid") {
      await planAroundRefusal(planner, step, type, body, error);
      return guessFromManifests(planner, step);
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

  const result = adopting ? await afterFolding(planner, type, settlement.result, body) : settlement.result;
  const fields = diffObjects(live, result, item, await madeEarlier(planner, item, live));
  const ours = (object: KubeObject) => fieldsOwnedBy(object, ({ manager }) => manager === planner.owner.manager);
  if (fields.length > 0) change.fields = fields;
  else if (!adopting && isMarked(live, planner.owner) && sameJson(ours(live), ours(result)))
    change.action = "unchanged";
  else if (!adopting) addNote(change, "no value changes, only which fields this Stack owns");
}

/** The values that an earlier run made for this object, which stay secret when they are no longer wanted. */
async function madeEarlier(planner: Planner, item: DesiredObject, live: KubeObject): Promise<unknown[]> {
  const earlier = planner.inventory.entries.get(item.id)?.volatile && (await lastApplied(planner, item));
  return findPlaceholders(earlier).map(({ path }) => valueAt(live, ...path));
}

/** Adoption also removes what only the old installer set. A dry run of that puts the server's defaults back in. */
async function afterFolding(
  { cluster, signal }: Planner,
  type: ResourceType,
  result: KubeObject,
  wanted: KubeObject,
): Promise<KubeObject> {
  const body = withoutFields(
    result,
    withoutFilledIn(fieldsOwnedBy(result, isInstaller), wanted),
    fieldsOwnedBy(result, (entry) => !isInstaller(entry)),
  );
  const address = addressOf(type, { namespace: result.metadata.namespace, name: result.metadata.name ?? "" });
  return (await replaceObject(cluster, address, body, { dryRun: true, signal }).catch(tolerate())) ?? result;
}
