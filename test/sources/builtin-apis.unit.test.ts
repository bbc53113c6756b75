import { expect, test } from "vitest";
import { builtinApis } from "../../src/sources/helm/apis.js";

test.each([
  [35, []],
  [
    36,
    [
      "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy",
      "admissionregistration.k8s.io/v1/MutatingAdmissionPolicyBinding",
    ],
  ],
  [
    37,
    [
      "certificates.k8s.io/v1/ClusterTrustBundle",
      "certificates.k8s.io/v1/PodCertificateRequest",
      "resource.k8s.io/v1/DeviceTaintRule",
      "storagemigration.k8s.io/v1",
      "storagemigration.k8s.io/v1/StorageVersionMigration",
    ],
  ],
])("a chart for Kubernetes 1.%i is told of these new APIs: %j", (minor, added) => {
  const before = builtinApis(`1.${minor - 1}.0`);
  expect(builtinApis(`1.${minor}.0`).sort()).toEqual([...before, ...added].sort());
});
