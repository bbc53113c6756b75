import { expect, it } from "vitest";
import { accountOf } from "../../../src/install/policy/hook-accounts.js";
import { grantsTo, permits } from "../../../src/install/policy/rbac.js";

const ACCOUNT = { namespace: "shop", name: "wipe" };
const RULE = { apiGroups: [""], resources: ["persistentvolumeclaims"], verbs: ["delete"] };
const SUBJECT = { kind: "ServiceAccount", ...ACCOUNT };
const ATTEMPT = { verbs: ["delete"], group: "", resource: "persistentvolumeclaims", namespace: "shop", name: "data" };

const role = (rule = {}, metadata = {}) => ({
  kind: metadata.namespace ? "Role" : "ClusterRole",
  metadata: { name: "role", ...metadata },
  rules: [{ ...RULE, ...rule }],
});
const binding = (subject = SUBJECT, namespace?, kind = "ClusterRole") => ({
  kind: namespace ? "RoleBinding" : "ClusterRoleBinding",
  metadata: { name: "binding", namespace },
  roleRef: { kind, name: "role" },
  subjects: [subject],
});
const aggregating = { ...role(), rules: [], aggregationRule: { clusterRoleSelectors: [{ matchLabels: { a: "b" } }] } };

it.each([
  ["a ClusterRole", true, [role(), binding()]],
  ["wildcards", true, [role({ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }), binding()]],
  ["another verb", false, [role({ verbs: ["get"] }), binding()]],
  ["another group", false, [role({ apiGroups: ["apps"] }), binding()]],
  ["a subresource", false, [role({ resources: ["persistentvolumeclaims/status"] }), binding()]],
  ["its name", true, [role({ resourceNames: ["data"] }), binding()]],
  ["another name", false, [role({ resourceNames: ["logs"] }), binding()]],
  ["a binding in its namespace", true, [role(), binding({ kind: "ServiceAccount", name: "wipe" }, "shop")]],
  ["a binding in another namespace", false, [role(), binding(SUBJECT, "other")]],
  ["a Role", true, [role({}, { namespace: "shop" }), binding(SUBJECT, "shop", "Role")]],
  ["a Role of another namespace", false, [role({}, { namespace: "other" }), binding(SUBJECT, "shop", "Role")]],
  ["another account", false, [role(), binding({ ...SUBJECT, namespace: "other" })]],
  ["its user name", true, [role(), binding({ kind: "User", name: "system:serviceaccount:shop:wipe" })]],
  ["its group", true, [role(), binding({ kind: "Group", name: "system:serviceaccounts:shop" })]],
  ["another group of accounts", false, [role(), binding({ kind: "Group", name: "system:serviceaccounts:other" })]],
  ["an aggregated role", true, [aggregating, role({}, { name: "part", labels: { a: "b" } }), binding()]],
  ["a role that is not aggregated", false, [aggregating, role({}, { name: "part" }), binding()]],
  ["a role that does not exist", false, [binding()]],
])("with %s, the right to delete a claim is %s", (_, expected, objects) => {
  const grants = grantsTo(ACCOUNT, objects, () => false);
  expect(permits(grants, ATTEMPT)).toBe(expected);
});

it("takes a role that cannot be read to grant anything", () => {
  const grants = grantsTo(ACCOUNT, [binding()], () => true);
  expect(permits(grants, ATTEMPT)).toBe(true);
});

it("gives no right outside all namespaces through a RoleBinding", () => {
  const grants = grantsTo(ACCOUNT, [role(), binding(SUBJECT, "shop")], () => false);
  expect(permits(grants, { ...ATTEMPT, namespace: null })).toBe(false);
});

it.each([
  [{}, "default"],
  [{ serviceAccount: "old" }, "old"],
  [{ serviceAccountName: "a", automountServiceAccountToken: false }, undefined],
  [
    { automountServiceAccountToken: false, volumes: [{ projected: { sources: [{ serviceAccountToken: {} }] } }] },
    "default",
  ],
])("a pod with %j acts as %s", (spec, name) => {
  const ref = { apiVersion: "v1", kind: "Pod", namespace: "shop", name: "hook" };
  expect(accountOf({ ref, object: { ...ref, spec } })?.name).toBe(name);
});
