import { describeObject, LadingError } from "../../../base/errors.js";
import { type Path, valueAt, withValueAt } from "../../../base/json.js";
import { type ApiError, isApiError, tolerate } from "../../../kube/api-error.js";
import { createObject, type ResourceType, replaceObject } from "../../../kube/resources.js";
import { groupKindOf, isCrd, isNamespace, type KubeObject } from "../../../manifest/object.js";
import { locate } from "../../apply/field-path.js";
import { addNote, type Step } from "../../model.js";
import { errorAbout } from "../../object-errors.js";
import { isBinding } from "../../order/edges.js";
import { isVolume, reasonToKeep } from "../../policy/user-data.js";
import { addressOf } from "../../resource-types.js";
import type { Planner } from "../planner.js";
import { diffObjects } from "./diff.js";

export function withParts(live: KubeObject, body: KubeObject, paths: readonly Path[]): KubeObject {
  return paths.reduce((object, path) => withValueAt(object, path, valueAt(body, ...path)), live);
}

/**
 * Plans for a live object whose apply is refused as invalid. Either our fields do not go together with others' (a port
 * that was edited has our port's name), or one cannot be changed. If it is neither, the manifest is at fault, and it throws.
 */
export async function planAroundRefusal(
  planner: Planner,
  step: Step,
  type: ResourceType,
  body: KubeObject,
  refusal: ApiError,
): Promise<void> {
  const { cluster, signal } = planner;
  const { item, change, live = body } = step;
  const address = addressOf(type, item.ref);
  const paths = refusal.causes.flatMap(({ field }) => enclosing(body, field));
  if (paths.length > 0 && !isCrd(item.ref) && !isStateless(step)) {
    const result = await replaceObject(cluster, address, withParts(live, body, paths), { dryRun: true, signal }).catch(
      tolerate("invalid"),
    );
    if (result) {
      step.overwrite = paths;
      change.fields = diffObjects(live, result, item);
      return;
    }
  }

  // The server's words for an immutable field vary. But if the same object is valid as a new one, that is the cause.
  const asNew = await createObject(cluster, address, body, { dryRun: true, signal }).catch((error: unknown) => error);
  if (!isApiError(asNew, "already-exists")) throw refusal;
  const { summary } = errorAbout(item, refusal);
  if (isCrd(item.ref) || isNamespace(item.ref) || isVolume(item.ref)) {
    throw new LadingError("invalid", summary, {
      hint: `Lading never replaces a ${item.ref.kind}: it holds users' data.`,
    });
  }
  await planReplacement(
    planner,
    step,
    live,
    `it cannot be changed in place: ${summary.replace(/^.*? is invalid: /, "")}`,
  );
}

/** The map or list of ours that holds a field, if it lies inside a top-level field and so can be written whole. */
function enclosing(body: KubeObject, field: string): Path[] {
  const holder = field.replace(/\.[^.[\]]+$/, "").replace(/\[[^\]]*\]$/, "");
  return locate(body, holder).filter((path) => path.length > 1 && path[0] !== "metadata");
}

const isStateless = ({ item: { ref } }: Step) => groupKindOf(ref) === "Job.batch" || isBinding(ref);

export async function planReplacement(planner: Planner, step: Step, live: KubeObject, why: string): Promise<void> {
  const { item, change } = step;
  const what = `${describeObject(item.ref)} must be deleted and made again`;
  if (!isStateless(step) || change.action === "adopt") planner.require("allowBreaking", item.operator, what);
  const reason = await reasonToKeep(planner, live, planner.inventory.entries.get(item.id));
  if (reason) planner.require("deleteData", item.operator, `${what}, and ${reason}`);
  change.action = "replace";
  addNote(change, why);
}
