import { listAt, textAt } from "../../base/json.js";
import type { KubeObject } from "../../manifest/object.js";
import { aggregates } from "../../manifest/selector.js";

// Evaluates RBAC as the API server does. A SubjectAccessReview cannot be used: it knows no roles that are yet to be
// created.

export interface ServiceAccount {
  namespace: string;
  name: string;
}

/** One rule of a role, as a binding gives it to an account. */
export interface Grant {
  /** Absent if it holds in the whole cluster. */
  namespace: string | undefined;
  rule: unknown;
}

/** A request to the API server. Without a `name` or a `namespace`, a grant for any one is enough. */
export interface AccessRequest {
  verbs: readonly string[];
  group: string;
  resource: string;
  /** `null` for an object that is in no namespace. */
  namespace?: string | null | undefined;
  name?: string | undefined;
}

const EVERYTHING = { apiGroups: ["*"], resources: ["*"], verbs: ["*"] };

/**
 * What `objects`, which are roles and bindings, grant to an account. An object that is there in several versions grants
 * what each does. `isUnreadable` says that a role may exist although it is not among them, and so may grant anything.
 */
export function grantsTo(
  account: ServiceAccount,
  objects: readonly KubeObject[],
  isUnreadable: (kind: string, namespace: string | undefined) => boolean,
): Grant[] {
  const bindings = objects.filter(
    (one) => one.kind.endsWith("Binding") && listAt(one, "subjects").some((subject) => covers(subject, one, account)),
  );
  return bindings.flatMap((binding) => {
    const { namespace } = binding.metadata;
    const [kind = "", name] = ["kind", "name"].map((key) => textAt(binding, "roleRef", key));
    const roleNamespace = kind === "Role" ? namespace : undefined;
    const roles = objects.filter(
      (one) => one.kind === kind && one.metadata.name === name && one.metadata.namespace === roleNamespace,
    );
    const rules = roles.length === 0 && isUnreadable(kind, roleNamespace) ? [EVERYTHING] : rulesOf(roles, objects);
    return rules.map((rule) => ({ namespace, rule }));
  });
}

function covers(subject: unknown, binding: KubeObject, { namespace, name }: ServiceAccount): boolean {
  const subjectName = textAt(subject, "name") ?? "";
  switch (textAt(subject, "kind")) {
    case "ServiceAccount":
      return subjectName === name && (textAt(subject, "namespace") || binding.metadata.namespace) === namespace;
    case "User":
      return subjectName === `system:serviceaccount:${namespace}:${name}`;
    default:
      return ["system:authenticated", "system:serviceaccounts", `system:serviceaccounts:${namespace}`].includes(
        subjectName,
      );
  }
}

/** The rules of these roles, and of all ClusterRoles that are aggregated into them. */
function rulesOf(roles: readonly KubeObject[], objects: readonly KubeObject[]): unknown[] {
  const all = new Set(roles);
  for (const role of all) {
    for (const other of objects) if (other.kind === "ClusterRole" && aggregates(role, other)) all.add(other);
  }
  return [...all].flatMap((role) => listAt(role, "rules"));
}

export function permits(grants: readonly Grant[], { verbs, group, resource, namespace, name }: AccessRequest): boolean {
  return grants.some((grant) => {
    const has = (list: string, ...values: string[]) =>
      listAt(grant.rule, list).some((value) => value === "*" || values.includes(`${value}`));
    const names = listAt(grant.rule, "resourceNames");
    return (
      (grant.namespace === undefined || namespace === undefined || grant.namespace === namespace) &&
      (names.length === 0 || name === undefined || names.includes(name)) &&
      has("verbs", ...verbs) &&
      has("apiGroups", group) &&
      has("resources", resource)
    );
  });
}
