import { groupBy, sortBy, unique } from "../../base/collections.js";
import { listAt, textAt } from "../../base/json.js";
import { groupKindOf, isCrd, type KubeObject, RBAC_GROUP } from "../../manifest/object.js";
import { aggregates, matchesGlob } from "../../manifest/selector.js";
import { allowsNothing } from "./ineffective-rules.js";

export type Concern = "wildcard" | "secrets" | "escalation";

/** What one subject may do to one resource. */
export interface Permission {
  subject: string;
  /** Absent if it applies in every namespace. */
  namespace?: string | undefined;
  /** As in `deployments/scale.apps`, or a URL's path, or `ClusterRole x` for a role that the release does not ship. */
  resource: string;
  /** Present if it applies to the object of this name only. */
  name?: string | undefined;
  verbs: string[];
  concerns: Concern[];
}

/** One verb of one rule, as granted to one subject. */
interface Grant {
  subject: string;
  namespace: string | undefined;
  group: string | undefined;
  resource: string;
  name: string | undefined;
  verb: string;
}
const EVERYTHING = [
  { apiGroups: ["*"], resources: ["*"], verbs: ["*"] },
  { nonResourceURLs: ["*"], verbs: ["*"] },
];

/** Compares the effective permissions of each subject, so that moving a rule to another role is no change. */
export function comparePermissions(old: readonly KubeObject[], next: readonly KubeObject[]) {
  const [before, after] = [grantsOf(old), grantsOf(next)];
  return { gained: notCoveredBy(after, before), lost: notCoveredBy(before, after) };
}

function grantsOf(objects: readonly KubeObject[]): Grant[] {
  const ofKind = (...kinds: string[]) =>
    objects.filter((one) => kinds.some((kind) => groupKindOf(one) === `${kind}.${RBAC_GROUP}`));
  const [roles, clusterRoles] = [ofKind("Role", "ClusterRole"), ofKind("ClusterRole")];
  const rulesOf = (role: KubeObject, seen = new Set<KubeObject>()): unknown[] => {
    const selectors = listAt(role, "aggregationRule", "clusterRoleSelectors");
    if (seen.has(role) || selectors.length === 0) return seen.has(role) ? [] : listAt(role, "rules");
    seen.add(role);
    const parts = clusterRoles.filter((part) => aggregates(role, part));
    return parts.flatMap((part) => rulesOf(part, seen));
  };
  const bound = ofKind("RoleBinding", "ClusterRoleBinding").flatMap((binding) => {
    const { namespace } = binding.metadata;
    const [kind, name] = [textAt(binding, "roleRef", "kind"), textAt(binding, "roleRef", "name")];
    const role = roles.find(
      (one) =>
        one.kind === kind && one.metadata.name === name && (kind !== "Role" || one.metadata.namespace === namespace),
    );
    const rules = role ? rulesOf(role) : kind === "ClusterRole" && name === "cluster-admin" ? EVERYTHING : undefined;
    return listAt(binding, "subjects").flatMap((entry): Grant[] => {
      const subject = describeSubject(entry, namespace);
      if (rules) return expand(rules, subject, namespace);
      return [{ subject, namespace, group: undefined, resource: `${kind} ${name}`, name: undefined, verb: "all of" }];
    });
  });
  // These labels add a role's rules to Kubernetes' own roles, whoever is bound to them.
  const aggregated = clusterRoles.flatMap((role) =>
    ["admin", "edit", "view"]
      .filter((name) => role.metadata.labels?.[`${RBAC_GROUP}/aggregate-to-${name}`] === "true")
      .flatMap((name) => expand(rulesOf(role), `ClusterRole ${name}`, undefined)),
  );
  const defined = new Set(objects.filter(isCrd).map(({ metadata }) => metadata.name ?? ""));
  return [...bound, ...aggregated].filter((grant) => !allowsNothing(grant, defined));
}

function describeSubject(subject: unknown, bindingNamespace: string | undefined): string {
  const kind = textAt(subject, "kind");
  const namespace = kind === "ServiceAccount" ? `${textAt(subject, "namespace") || bindingNamespace}/` : "";
  return `${kind} ${namespace}${textAt(subject, "name")}`;
}

function expand(rules: readonly unknown[], subject: string, namespace: string | undefined): Grant[] {
  return rules.flatMap((rule) => {
    const texts = (key: string) => listAt(rule, key).map(String);
    const names = texts("resourceNames").length > 0 ? texts("resourceNames") : [undefined];
    const targets = [
      ...texts("apiGroups").flatMap((group) =>
        texts("resources").flatMap((resource) => names.map((name) => ({ group, resource, name }))),
      ),
      ...(namespace ? [] : texts("nonResourceURLs")).map((resource) => ({
        group: undefined,
        resource,
        name: undefined,
      })),
    ];
    return targets.flatMap((target) => texts("verbs").map((verb) => ({ subject, namespace, ...target, verb })));
  });
}

function covers(wide: Grant, narrow: Grant): boolean {
  const matches = (key: "group" | "verb") =>
    wide[key] === narrow[key] || (wide[key] === "*" && narrow[key] !== undefined);
  const within = (key: "namespace" | "name") => wide[key] === undefined || wide[key] === narrow[key];
  // RBAC knows `*` and `*/scale`, but not `pods/*`. A URL may end in `*`.
  const isPattern = wide.group === undefined || /^\*(\/|$)/.test(wide.resource);
  const matchesResource = isPattern ? matchesGlob(wide.resource, narrow.resource) : wide.resource === narrow.resource;
  return matches("verb") && matches("group") && matchesResource && within("namespace") && within("name");
}

function notCoveredBy(grants: readonly Grant[], others: readonly Grant[]): Permission[] {
  const bySubject = groupBy(others, ({ subject }) => subject);
  const uncovered = grants.filter((grant) => !bySubject.get(grant.subject)?.some((other) => covers(other, grant)));
  const groups = groupBy(uncovered, ({ verb: _, ...target }) => JSON.stringify(Object.values(target)));
  return sortBy(groups, ([key]) => key).map(([, same]) => {
    const { subject, namespace, group, resource, name } = same[0] as Grant;
    return {
      subject,
      namespace,
      resource: group ? `${resource}.${group}` : resource,
      name,
      verbs: unique(same.map(({ verb }) => verb)).sort(),
      concerns: unique(same.flatMap(concernsOf)),
    };
  });
}

/** The permissions that Kubernetes' own guidance names as ways to gain others: group, resources and verbs. */
const ESCALATIONS = [
  [RBAC_GROUP, "roles clusterroles", "escalate bind"],
  [RBAC_GROUP, "rolebindings clusterrolebindings", "create update patch"],
  ["", "users groups serviceaccounts", "impersonate"],
  ["", "serviceaccounts/token pods/exec pods/attach", "create"],
  ["", "nodes/proxy", "get create"],
  ["certificates.k8s.io", "certificatesigningrequests/approval", "update patch"],
  [
    "admissionregistration.k8s.io",
    "mutatingwebhookconfigurations validatingwebhookconfigurations",
    "create update patch",
  ],
] as const;

function concernsOf(grant: Grant): Concern[] {
  const allows = (group: string, resources: string, verbs: string) =>
    resources
      .split(" ")
      .some((resource) => verbs.split(" ").some((verb) => covers(grant, { ...grant, group, resource, verb })));
  const concerns: Concern[] = [];
  if ([grant.group, grant.resource, grant.verb].some((part) => part?.includes("*"))) concerns.push("wildcard");
  if (allows("", "secrets", "get list watch create update patch delete deletecollection")) concerns.push("secrets");
  if (ESCALATIONS.some(([group, resources, verbs]) => allows(group, resources, verbs))) concerns.push("escalation");
  return concerns;
}
