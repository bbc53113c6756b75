import { describe, expect, it } from "vitest";
import { comparePermissions } from "../../src/inspect/diff/permissions.js";

const apiVersion = "rbac.authorization.k8s.io/v1";
const rule = (apiGroups, resources, verbs, resourceNames?) => ({ apiGroups, resources, verbs, resourceNames });
const role = (name, rules, rest = {}) => ({ apiVersion, kind: "ClusterRole", metadata: { name }, rules, ...rest });
const binding = (name, namespace?) => ({
  apiVersion,
  kind: namespace ? "RoleBinding" : "ClusterRoleBinding",
  metadata: { name, namespace },
  roleRef: { kind: "ClusterRole", name },
  subjects: [{ kind: "ServiceAccount", namespace: "ops", name: "manager" }],
});
const granted = (rules, namespace?) => [role("main", rules), binding("main", namespace)];
const pods = rule([""], ["pods"], ["get", "list"]);
const NONE = { gained: [], lost: [] };

describe("the comparison of permissions", () => {
  it("sees no change in rules that are only moved, split or left unbound", () => {
    const split = [role("a", [rule([""], ["pods"], ["get"])]), role("b", [rule([""], ["pods"], ["list"])])];
    const unbound = role("spare", [rule(["*"], ["*"], ["*"])]);
    expect(comparePermissions(granted([pods]), [...split, unbound, binding("a"), binding("b")])).toEqual(NONE);
  });

  it("counts as gained only what no old rule covered", () => {
    const { gained, lost } = comparePermissions(
      granted([rule([""], ["pods"], ["*"])]),
      granted([pods, rule(["apps"], ["deployments"], ["get"])]),
    );
    expect(gained).toEqual([
      { subject: "ServiceAccount ops/manager", resource: "deployments.apps", verbs: ["get"], concerns: [] },
    ]);
    expect(lost).toMatchObject([{ resource: "pods", verbs: ["*"] }]);
  });

  it("takes a wider namespace or a dropped name as a gain and no loss", () => {
    const named = rule([""], ["pods"], ["get", "list"], ["one"]);
    for (const old of [granted([pods], "ops"), granted([named])]) {
      expect(comparePermissions(old, granted([pods]))).toMatchObject({
        gained: [{ namespace: undefined, name: undefined }],
        lost: [],
      });
    }
  });

  it.each([
    [rule([""], ["secrets"], ["list"]), ["secrets"]],
    [rule(["example.com"], ["secrets"], ["list"]), []],
    [rule(["apps"], ["*"], ["get"]), ["wildcard"]],
    [rule(["rbac.authorization.k8s.io"], ["clusterroles"], ["escalate"]), ["escalation"]],
    [rule(["rbac.authorization.k8s.io"], ["clusterroles"], ["get"]), []],
    [rule([""], ["serviceaccounts/token"], ["create"]), ["escalation"]],
    [rule([""], ["*"], ["*"]), ["wildcard", "secrets", "escalation"]],
  ])("calls out %j as %j", (added, concerns) => {
    expect(comparePermissions([], granted([added])).gained).toMatchObject([{ concerns }]);
  });

  it("reports nothing when a rule with several groups is split into the pairings that exist", () => {
    const mixed = rule(["", "extensions", "networking.k8s.io"], ["services", "ingresses", "ingresses/status"], ["get"]);
    const split = [
      rule([""], ["services"], ["get"]),
      rule(["networking.k8s.io"], ["ingresses", "ingresses/status"], ["get"]),
    ];
    expect(comparePermissions(granted([mixed]), granted(split))).toEqual(NONE);
    expect(comparePermissions(granted(split), granted([mixed]))).toEqual(NONE);
  });

  it.each([
    [false, "", "configmap", "get"],
    [false, "apps", "secrets", "*"],
    [false, "core", "pods", "get"],
    [false, "extensions", "*", "get"],
    [false, "", "pods/*", "get"],
    [false, "", "tokenreviews", "create"],
    [false, "", "nodes", "list", "ops"],
    [true, "", "namespaces", "get", "ops"],
    [true, "", "users", "impersonate"],
    [true, "", "bindings", "create"],
    [true, "", "nodes/metrics", "get"],
    [true, "apps", "*/scale", "get"],
    [true, "*", "ingresses", "get"],
    [true, "events.k8s.io", "events", "create"],
    [true, "authentication.k8s.io", "tokenreviews", "create"],
    [true, "scheduling.k8s.io", "novelties", "get"],
    [true, "metrics.k8s.io", "nodes", "get"],
    [true, "", "securitycontextconstraints", "use"],
  ])(
    "reports a loss (%s) of the group %j, resource %s and verb %s",
    (isReported, group, resource, verb, namespace?) => {
      const { lost } = comparePermissions(granted([rule([group], [resource], [verb])], namespace), []);
      expect(lost).toHaveLength(isReported ? 1 : 0);
    },
  );

  it("follows aggregation, into the release's own roles and into Kubernetes'", () => {
    const labels = { part: "yes", "rbac.authorization.k8s.io/aggregate-to-view": "true" };
    const whole = role("main", [], { aggregationRule: { clusterRoleSelectors: [{}] } });
    const { gained } = comparePermissions(
      [],
      [whole, binding("main"), role("part", [pods], { metadata: { name: "part", labels } })],
    );
    expect(gained.map(({ subject, resource }) => `${subject}: ${resource}`)).toEqual([
      "ClusterRole view: pods",
      "ServiceAccount ops/manager: pods",
    ]);
  });

  it("knows what cluster-admin is, and names any other role that is not shipped", () => {
    expect(comparePermissions([], [binding("cluster-admin")]).gained.flatMap(({ concerns }) => concerns)).toContain(
      "escalation",
    );
    expect(comparePermissions([], [binding("system:auth-delegator")]).gained).toMatchObject([
      { resource: "ClusterRole system:auth-delegator" },
    ]);
  });
});
