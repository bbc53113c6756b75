import { listAt, type Path, recordAt, sameJson, textAt, valueAt } from "../../../base/json.js";
import { groupKindOf, type KubeObject, splitApiVersion } from "../../../manifest/object.js";
import { locate } from "../../apply/field-path.js";
import { crdVersion } from "../../crds.js";

/** The fields of built-in kinds that the server refuses to change. Only a dry run finds others. */
const IMMUTABLE: Record<string, string> = {
  "CSIDriver.storage.k8s.io": "spec.attachRequired spec.volumeLifecycleModes",
  "ClusterRoleBinding.rbac.authorization.k8s.io": "roleRef",
  "DaemonSet.apps": "spec.selector",
  "Deployment.apps": "spec.selector",
  "IngressClass.networking.k8s.io": "spec.controller",
  "Job.batch": "spec.selector spec.template spec.completionMode spec.podFailurePolicy",
  PersistentVolumeClaim: "spec.accessModes spec.storageClassName spec.volumeMode spec.selector spec.dataSource",
  Pod: "spec.volumes spec.serviceAccountName spec.restartPolicy spec.securityContext spec.containers[*].command spec.containers[*].args spec.containers[*].env spec.containers[*].resources",
  "PriorityClass.scheduling.k8s.io": "value preemptionPolicy",
  "ReplicaSet.apps": "spec.selector",
  "RoleBinding.rbac.authorization.k8s.io": "roleRef",
  "RuntimeClass.node.k8s.io": "handler",
  Secret: "type",
  Service: "spec.clusterIP",
  "StatefulSet.apps": "spec.selector spec.serviceName spec.podManagementPolicy spec.volumeClaimTemplates",
  "StorageClass.storage.k8s.io": "provisioner parameters reclaimPolicy volumeBindingMode",
};

/** A field that differs and that cannot be changed in place. `crd` defines the object's kind, if the project has it. */
export function changedImmutableField(
  live: KubeObject,
  result: KubeObject,
  crd: KubeObject | undefined,
): Path | undefined {
  const fields = [
    ...(textAt(IMMUTABLE, groupKindOf(live))?.split(" ") ?? []),
    ...(live.immutable === true && live.apiVersion === "v1" ? ["data", "binaryData", "immutable"] : []),
  ];
  const schema = crd && valueAt(crdVersion(crd, splitApiVersion(live.apiVersion).version), "schema", "openAPIV3Schema");
  const paths = [
    ...fields.flatMap((field) => [live, result].flatMap((one) => locate(one, field))),
    ...fixedByRules(schema, live, result, []),
  ];
  return paths.find((path) => {
    const [before, after] = [live, result].map((object) => valueAt(object, ...path));
    // The server puts its default back in place of a single value that is removed.
    return !sameJson(before, after) && (after !== undefined || typeof before === "object");
  });
}

/** The fields that both objects have, and that a CRD's rule `self == oldSelf` fixes. */
function fixedByRules(schema: unknown, live: unknown, result: unknown, path: Path): Path[] {
  if (live === undefined || result === undefined) return [];
  const isFixed = listAt(schema, "x-kubernetes-validations").some((rule) =>
    /^(self==oldSelf|oldSelf==self)$/.test(textAt(rule, "rule")?.replace(/\s/g, "") ?? ""),
  );
  if (isFixed) return [path];
  return Object.entries(recordAt(schema, "properties")).flatMap(([key, inner]) =>
    fixedByRules(inner, valueAt(live, key), valueAt(result, key), [...path, key]),
  );
}
