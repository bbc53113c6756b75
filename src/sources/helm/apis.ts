import { BUILTIN_KINDS } from "../../manifest/kinds.js";
import { joinApiVersion } from "../../manifest/object.js";
import { minorNumberOf } from "../../manifest/removed-apis.js";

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
