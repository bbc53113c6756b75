import type { KubeObject } from "../../manifest/object.js";
import { type Selector, selects } from "../../manifest/selector.js";

/** Whether `exclude` names an object of a chart: as it is written, or with the namespace that it will get. */
export function isExcluded(object: KubeObject, exclude: readonly Selector[], namespace: string): boolean {
  const placed = { ...object, metadata: { ...object.metadata, namespace: object.metadata.namespace || namespace } };
  return exclude.some((selector) => selects(selector, object) || selects(selector, placed));
}
