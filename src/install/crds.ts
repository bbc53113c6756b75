import { listAt, textAt, valueAt } from "../base/json.js";
import { type Address, CRDS, type ResourceType } from "../kube/resources.js";
import { definedKind } from "../manifest/kinds.js";
import { isCrd, type KubeObject } from "../manifest/object.js";
import type { DesiredObject, DesiredState } from "./model.js";

export const crdAddress = (name: string): Address => ({ type: CRDS, name });

export function versionNames(crd: KubeObject, flag?: "served" | "storage"): string[] {
  return listAt(crd, "spec", "versions").flatMap((version) =>
    !flag || valueAt(version, flag) === true ? (textAt(version, "name") ?? []) : [],
  );
}

export function crdVersion(crd: KubeObject, name: string): unknown {
  return listAt(crd, "spec", "versions").find((version) => textAt(version, "name") === name);
}

/** The CRD's kind at `version`, or at the one that is cheapest to read: the stored one, if it is served. */
export function typeDefinedBy(crd: KubeObject, version?: string): ResourceType {
  const served = versionNames(crd, "served");
  const best = versionNames(crd, "storage").find((name) => served.includes(name)) ?? served[0];
  return {
    apiVersion: `${textAt(crd, "spec", "group")}/${version ?? best}`,
    kind: textAt(crd, "spec", "names", "kind") ?? "",
    plural: textAt(crd, "spec", "names", "plural") ?? "",
    namespaced: textAt(crd, "spec", "scope") !== "Cluster",
  };
}

export const usesConversionWebhook = (crd: KubeObject) => textAt(crd, "spec", "conversion", "strategy") === "Webhook";

const indexes = new WeakMap<DesiredState, Map<string, DesiredObject>>();

/** The desired CRDs, by the kind that each defines. */
export function crdsOf(desired: DesiredState): ReadonlyMap<string, DesiredObject> {
  const known = indexes.get(desired);
  if (known) return known;
  const crds = desired.items.filter(({ object }) => isCrd(object)).toReversed();
  const index = new Map(crds.map((item) => [definedKind(item.object), item]));
  indexes.set(desired, index);
  return index;
}

export function isUnmanaged(desired: DesiredState, ref: { apiVersion: string; kind: string; name: string }): boolean {
  return isCrd(ref) && desired.unmanaged.includes(ref.name);
}
