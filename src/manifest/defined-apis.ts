import { unique } from "../base/collections.js";
import { listAt, textAt, valueAt } from "../base/json.js";
import { groupKindOf, isCrd, type KubeObject } from "./object.js";

/** What Helm lists in `.Capabilities.APIVersions` for the CRDs among these objects, sorted. */
export function apisDefinedBy(objects: readonly KubeObject[]): string[] {
  const apis = objects.filter(isCrd).flatMap((crd) =>
    listAt(crd, "spec", "versions")
      .filter((version) => valueAt(version, "served") === true)
      .map((version) => `${textAt(crd, "spec", "group")}/${textAt(version, "name")}`)
      .flatMap((apiVersion) => [apiVersion, `${apiVersion}/${textAt(crd, "spec", "names", "kind")}`]),
  );
  // An aggregated API is served too, though only a cluster knows its kinds.
  const aggregated = objects
    .filter((object) => groupKindOf(object) === "APIService.apiregistration.k8s.io")
    .map((object) => `${textAt(object, "spec", "group")}/${textAt(object, "spec", "version")}`);
  return unique([...apis, ...aggregated]).sort();
}
