import { BUILTIN_KINDS } from "../../manifest/kinds.js";
import { joinApiVersion } from "../../manifest/object.js";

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
  ClusterTrustBundle: Infinity,
  DeviceTaintRule: Infinity,
  LeaseCandidate: Infinity,
  MutatingAdmissionPolicy: Infinity,
  MutatingAdmissionPolicyBinding: Infinity,
  PodSecurityPolicy: Infinity,
};

/**
 * The stable kinds of a Kubernetes version, as in `policy/v1/PodDisruptionBudget`. On a cluster, Helm lists them in
 * `.Capabilities`. `helm template` does not, and charts that check then fall back on APIs that were removed long ago.
 */
export function builtinApis(kubernetes: string): string[] {
  const minor = Number(kubernetes.split(".")[1]);
  const stable = [...BUILTIN_KINDS.keys()].flatMap((groupKind) => {
    const [kind = "", ...labels] = groupKind.split(".");
    const group = labels.join(".");
    const isServed = minor >= (STABLE_SINCE[kind] ?? STABLE_SINCE[group] ?? 0);
    return isServed ? [`${joinApiVersion({ group, version: "v1" })}/${kind}`] : [];
  });
  return [...stable, ...(minor >= 23 ? ["autoscaling/v2/HorizontalPodAutoscaler"] : []), "apiregistration.k8s.io/v1"];
}
