import { groupBy, unique } from "../../../base/collections.js";
import { LadingError } from "../../../base/errors.js";
import { listAt, textAt, valueAt } from "../../../base/json.js";
import { listSome, plural } from "../../../base/text.js";
import { isApiError } from "../../../kube/api-error.js";
import { getObject, listPages } from "../../../kube/resources.js";
import { idOf, type KubeObject, refOf } from "../../../manifest/object.js";
import type { CrdChange } from "../../../schema/compare/crds.js";
import { fieldsOwnedBy, hasMarks, isInstaller, withoutFields } from "../../apply/managed-fields.js";
import { crdAddress, typeDefinedBy, usesConversionWebhook, versionNames } from "../../crds.js";
import { addNote, type Owner, type Step } from "../../model.js";
import type { Planner } from "../planner.js";

/** It brings a CEL evaluator and a pattern engine, which a plan that changes no CRD should not wait for. */
const loadComparison = () => import("../../../schema/compare/crds.js");

/** Someone else's CRD is only read: to take our marks off, and to say where it falls short of ours. */
export async function planUnmanagedCrd(planner: Planner, step: Step): Promise<void> {
  const { item, change } = step;
  const live = await getObject(planner.cluster, crdAddress(item.ref.name), { signal: planner.signal });
  step.live = live;
  step.unmanaged = { release: live !== undefined && hasMarks(live, planner.owner) };
  change.action = "keep";
  addNote(change, "it is unmanaged from now on: this Stack's marks come off");
  if (!live)
    return planner.warn(`the unmanaged CRD ${item.ref.name} is not in the cluster: its resources wait for its owner`);
  const { compareCrds } = await loadComparison();
  const lacking = compareCrds(live, item.object).flatMap(({ type, version, path }) =>
    type === "version-added" ? `version ${version}` : type === "field-added" ? `${path} in ${version}` : [],
  );
  if (lacking.length > 0)
    planner.warn(`the unmanaged CRD ${item.ref.name} lacks what ${item.operator} expects: ${listSome(lacking)}`);
}

/** Whether we turned on the live CRD's conversion webhook, and the wanted one has none. An apply cannot do that alone. */
export function dropsConversion(live: KubeObject, wanted: KubeObject, owner: Owner): boolean {
  const ours = fieldsOwnedBy(live, (entry) => entry.manager === owner.manager || isInstaller(entry));
  return (
    usesConversionWebhook(live) &&
    !usesConversionWebhook(wanted) &&
    valueAt(ours, "f:spec", "f:conversion", "f:strategy") !== undefined
  );
}

/** Weighs a CRD's change against the resources that exist. Says whether the server can dry-run the change as it is. */
export async function planCrdChange(planner: Planner, step: Step, live: KubeObject): Promise<boolean> {
  const { item, change } = step;
  const { name } = item.ref;
  const { compareCrds } = await loadComparison();
  const breaking = compareCrds(live, item.object).filter((found) => found.breaking);
  const touched = await findTouched(planner, live, breaking);
  const harmless = breaking.filter((found) => !touched.has(found) && found.type !== "storage-changed");
  for (const [found, names] of touched) {
    const count = names
      ? `${plural(names.length, "live resource")}: ${listSome(names, 3)}`
      : "live resources that could not be read";
    planner.require("allowBreaking", item.operator, `CRD ${name}: ${found.message}, which touches ${count}`);
  }
  if (harmless.length > 0)
    planner.warn(
      `CRD ${name}: ${listSome(unique(harmless.map(({ message }) => message)), 3)}. No live resource is touched.`,
    );

  const rescoping = breaking.find(({ type }) => type === "scope-changed" || type === "kind-renamed");
  if (rescoping) {
    change.action = "replace";
    addNote(change, `it cannot be changed in place: ${rescoping.message}`);
    if (touched.has(rescoping))
      planner.require(
        "deleteData",
        item.operator,
        `CRD ${name} must be deleted and made again, with all its resources`,
      );
    return false;
  }

  const kept = versionNames(item.object);
  const removed = versionNames(live).filter((version) => !kept.includes(version));
  const isStored = removed.some((version) => listAt(live, "status", "storedVersions").includes(version));
  const hasResources = [...touched.keys()].some(({ type }) => type === "version-removed");
  if (removed.length > 0 && (isStored || hasResources)) {
    step.migrate = removed;
    if (hasResources)
      addNote(change, `its resources are first rewritten from ${removed.join(" and ")} to a version that stays`);
    const losesStorage = versionNames(live, "storage").some((version) => removed.includes(version));
    if (hasResources && losesStorage && [live, item.object].some(usesConversionWebhook)) {
      throw new LadingError(
        "migration",
        `it drops ${removed.join(" and ")}, in which its resources are stored, and only a webhook can convert them`,
        {
          hint: "Upgrade first to a release that serves both versions and stores the new one.",
        },
      );
    }
  }
  const isDropping = dropsConversion(live, item.object, planner.owner);
  if (isDropping) addNote(change, "its conversion webhook is removed");
  return !isStored && !isDropping;
}

function othersShareOf(resource: KubeObject, { manager }: Owner): KubeObject {
  const [ours, others] = [true, false].map((isOurs) =>
    fieldsOwnedBy(resource, (entry) => (entry.manager === manager) === isOurs),
  );
  return withoutFields(resource, ours ?? {}, others ?? {}) as KubeObject;
}

/** The live resources that each change touches, or `undefined` for a change whose resources cannot be read. */
async function findTouched(planner: Planner, live: KubeObject, changes: readonly CrdChange[]) {
  const { touches } = await loadComparison();
  const touched = new Map<CrdChange, string[] | undefined>();
  const served = versionNames(live, "served");
  const wanted = new Set(planner.target.items.map(({ id }) => id));
  // A version that is withdrawn as a whole shows in any other, which may spare a conversion.
  const readAt = ({ version = "", path }: CrdChange) =>
    path !== undefined && served.includes(version) ? version : undefined;
  for (const [version, group] of served.length > 0 ? groupBy(changes, readAt) : []) {
    try {
      for await (const page of listPages(
        planner.cluster,
        { type: typeDefinedBy(live, version) },
        { signal: planner.signal },
      )) {
        for (const resource of page.items) {
          // This run rewrites its own resources, but it cannot apply over a value of the wrong type.
          const isRewritten = wanted.has(idOf(refOf(resource)));
          for (const found of group) {
            const isOursAlone = isRewritten && found.path !== undefined && found.type !== "type-changed";
            if (isOursAlone && found.type !== "field-removed") continue;
            if (!touches(found, isOursAlone ? othersShareOf(resource, planner.owner) : resource)) continue;
            const names = touched.get(found) ?? [];
            names.push([resource.metadata.namespace, textAt(resource, "metadata", "name")].filter(Boolean).join("/"));
            touched.set(found, names);
          }
        }
      }
    } catch (error) {
      if (!isApiError(error, "webhook-unreachable", "forbidden", "stored-object-mismatch", "not-served")) throw error;
      for (const found of group) touched.set(found, undefined);
    }
  }
  return touched;
}
