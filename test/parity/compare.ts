import { diffArrays } from "diff";
import { unique } from "../../src/base/collections.js";
import { formatPath, type Path, stringifyJson, valueAt } from "../../src/base/json.js";
import { shorten } from "../../src/base/text.js";
import type { KubeObject } from "../../src/manifest/object.js";
import { templatePath } from "../../src/manifest/workloads.js";
import { differingFields } from "./fields.js";
import type { Recording, StageRecord } from "./record.js";
import { STAGES, type Stage } from "./tools.js";

/** One way in which a stage went differently. `helm` and `lading` are the two sides, and `undefined` is absence. */
export interface Difference {
  stage: Stage;
  /**
   * `outcome`: an error. `consent`: a flag that Lading asked for. `plan`: a change that Lading plans right afterwards.
   * `object`: an object that one side has. `field`: a value. `recreated`: whether an object was deleted and made again.
   * `restart`: the fields of a pod template that changed. `hook`: a hook's event that one side has at this place in the
   * order. `position`: the hook event after which an object was written.
   */
  type: "outcome" | "consent" | "plan" | "object" | "field" | "recreated" | "restart" | "hook" | "position";
  id?: string;
  path?: Path;
  helm: unknown;
  lading: unknown;
  /** The object that it is about, from either side. */
  object?: KubeObject;
}

/** Every difference, allowed or not. It ends with the first stage that only one of the tools fails. */
export function compare(helm: Recording, lading: Recording): Difference[] {
  const differences: Difference[] = [];
  let previous: Stage | undefined;
  for (const stage of STAGES.filter((name) => helm[name] && lading[name])) {
    const sides = [helm[stage], lading[stage]];
    const [helmError, ladingError] = sides.map(({ outcome }) => outcome.error);
    if (!helmError !== !ladingError)
      return [...differences, { stage, type: "outcome", helm: helmError, lading: ladingError }];
    const { consents = [], planned = [] } = lading[stage].outcome;
    const found = [
      ...consents.map((flag) => ({ type: "consent", lading: flag })),
      ...planned.map((change) => ({ type: "plan", lading: change })),
      ...compareObjects(sides[0].objects, sides[1].objects),
      ...compareHooks(sides[0], sides[1]),
      ...(previous ? compareRollouts(sides, [helm[previous], lading[previous]]) : []),
    ];
    differences.push(...found.map((difference) => ({ stage, ...difference })));
    previous = stage;
  }
  return differences;
}

type Objects = StageRecord["objects"];

function compareObjects(helm: Objects, lading: Objects) {
  return unique([helm, lading].flatMap(Object.keys)).flatMap((id) => {
    const object = lading[id] ?? helm[id];
    if (!helm[id] || !lading[id])
      return { type: "object", id, object, helm: helm[id] && "present", lading: lading[id] && "present" };
    return differingFields(helm[id], lading[id]).map(({ path, a, b }) => ({
      type: "field",
      id,
      object,
      path,
      helm: a,
      lading: b,
    }));
  });
}

function compareHooks(helm: StageRecord, lading: StageRecord) {
  const order = diffArrays(helm.hookEvents, lading.hookEvents).flatMap(({ added, removed, value }) =>
    (added || removed ? value : []).map((event) => ({
      type: "hook",
      id: event.split(" ")[1],
      [added ? "lading" : "helm"]: event.split(" ")[0],
    })),
  );
  // The hooks that are left afterwards have been compared with the other objects.
  const isGone = ({ id }) => !helm.objects[id] || !lading.objects[id];
  const contents = compareObjects(helm.hooks, lading.hooks).filter((found) => found.type === "field" && isGone(found));
  const hasSameHooks = order.every((found) => (found.helm ?? found.lading) === "delete");
  const positions = Object.entries(hasSameHooks ? helm.writtenAfter : {})
    .filter(([id, after]) => (lading.writtenAfter[id] ?? after) !== after)
    .map(([id, after]) => ({
      type: "position",
      id,
      object: lading.objects[id],
      helm: after,
      lading: lading.writtenAfter[id],
    }));
  return [...order, ...contents, ...positions];
}

/** Compares what happened to the objects that both sides had before the stage, and have after it. */
function compareRollouts(after: StageRecord[], before: StageRecord[]) {
  const ids = Object.keys(after[1].objects).filter((id) => [...after, ...before].every(({ objects }) => objects[id]));
  return ids.flatMap((id) => {
    const object = after[1].objects[id];
    const pairs = after.map(({ objects }, side) => [before[side].objects[id], objects[id]]);
    const [helm, lading] = pairs.map(([old, next]) => old.metadata.uid !== next.metadata.uid);
    if (helm !== lading) return { type: "recreated", id, object, helm, lading };
    const path = templatePath(object);
    if (helm || !path?.length) return [];
    const changed = pairs.map(([old, next]) => differingFields(valueAt(old, ...path), valueAt(next, ...path), path));
    const [byHelm, byLading] = changed.map((fields) =>
      fields.length > 0 ? fields.map((field) => field.path) : undefined,
    );
    return !byHelm === !byLading ? [] : { type: "restart", id, object, helm: byHelm, lading: byLading };
  });
}

export function describeDifference({ stage, type, id, path, helm, lading }: Difference): string {
  const show = (value: unknown) => {
    if (value === undefined) return "none";
    if (type === "restart") return value.map(formatPath).join(", ");
    return type === "field" ? shorten(stringifyJson(value), 200) : `${value}`;
  };
  const subject = [type, id, path && formatPath(path)].filter(Boolean).join(" ");
  return `${stage}: ${subject}: Helm: ${show(helm)}; Lading: ${show(lading)}`;
}
