import { unique } from "../../base/collections.js";
import { listAt, textAt, valueAt } from "../../base/json.js";
import { BUILTIN_KINDS } from "../../manifest/kinds.js";
import type { KubeObject } from "../../manifest/object.js";
import { groupKindOf, isCrd, joinApiVersion } from "../../manifest/object.js";

/** The minor version of Kubernetes from which a kind or a group is served as v1, if that is later than 1.22. */
const STABLE_SINCE: Record<string, number> = {
  CSIStorageCapacity: 24,
  "flowcontrol.apiserver.k8s.io": 29,
  ValidatingAdmissionPolicy: 30,
  ValidatingAdmissionPolicyBinding: 30,
  IPAddress: 33,
  ServiceCIDR: 33,
  "resource.k8s.io": 34,
  VolumeAttributesClass: 34,
  MutatingAdmissionPolicy: 36,
  MutatingAdmissionPolicyBinding: 36,
  ClusterTrustBundle: 37,
  DeviceTaintRule: 37,
  PodCertificateRequest: 37,
  StorageVersionMigration: 37,
  LeaseCandidate: Infinity,
  PodSecurityPolicy: Infinity,
};

/** The newest minor version of Kubernetes that `STABLE_SINCE` was checked against. */
export const NEWEST_KNOWN_MINOR = 37;

export const minorNumberOf = (kubernetes: string) => Number(kubernetes.split(".")[1]);

/**
 * Stable kinds that `BUILTIN_KINDS` does not have. Adding them there would change how their objects are scoped, and so
 * the digests of existing revisions.
 */
const OTHER_KINDS = ["PodCertificateRequest.certificates.k8s.io", "StorageVersionMigration.storagemigration.k8s.io"];

/**
 * The stable kinds of a Kubernetes version, as in `policy/v1/PodDisruptionBudget`. On a cluster, Helm lists them in
 * `.Capabilities`. `helm template` does not, and charts that check then fall back on APIs that were removed long ago.
 */
export function builtinApis(kubernetes: string): string[] {
  const minor = minorNumberOf(kubernetes);
  const stable = [...new Set([...BUILTIN_KINDS.keys(), ...OTHER_KINDS])].flatMap((groupKind) => {
    const [kind = "", ...labels] = groupKind.split(".");
    const group = labels.join(".");
    const isServed = minor >= (STABLE_SINCE[kind] ?? STABLE_SINCE[group] ?? 0);
    return isServed ? [`${joinApiVersion({ group, version: "v1" })}/${kind}`] : [];
  });
  return [
    ...stable,
    ...(minor >= 23 ? ["autoscaling/v2/HorizontalPodAutoscaler"] : []),
    // Helm's own list lacks these group versions.
    "apiregistration.k8s.io/v1",
    ...(minor >= 37 ? ["storagemigration.k8s.io/v1"] : []),
  ];
}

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
