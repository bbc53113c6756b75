import { groupBy, sortBy, unique } from "../../base/collections.js";
import { mapLimited } from "../../base/concurrency.js";
import { LadingError } from "../../base/errors.js";
import { valueAt } from "../../base/json.js";
import { tolerate } from "../../kube/api-error.js";
import type { Address } from "../../kube/resources.js";
import { splitApiVersion } from "../../manifest/object.js";
import { crdAddress, typeDefinedBy } from "../crds.js";
import { type Action, type InstallPlan, needsWrite, type Session } from "../model.js";
import { hasReadiness } from "../readiness/rules.js";
import { addressOf, typeToWrite } from "../resource-types.js";

/** Something that a run will do. Without a name it is done to any object of the type. */
export interface Access extends Omit<Address, "name"> {
  name?: string;
  verbs: string[];
}

const VERBS: Partial<Record<Action, string[]>> = {
  create: ["create", "patch"],
  replace: ["create", "patch", "delete"],
};

export async function accessNeededBy(session: Session, { steps, removals, hooks }: InstallPlan): Promise<Access[]> {
  const watching = ["list", "watch"];
  const hookAccess = hooks
    .flatMap(({ items }) => items)
    .map(async (item) => {
      const type = await typeToWrite(session, item).catch(() => undefined);
      return type ? [{ ...addressOf(type, item.ref), verbs: ["get", "create", "patch", "delete", ...watching] }] : [];
    });
  return [
    ...steps.filter(needsWrite).flatMap(({ type, item, live, change, overwrite }) => {
      const verbs = [
        "get",
        ...(VERBS[change.action === "unknown" && !live ? "create" : change.action] ?? ["patch"]),
        ...(overwrite ? ["update"] : []),
        ...(hasReadiness(item.ref) ? watching : []),
      ];
      return type ? [{ ...addressOf(type, item.ref), verbs }] : [];
    }),
    ...steps.flatMap(({ item, live, migrate }) =>
      migrate && live
        ? [
            { type: typeDefinedBy(live), verbs: ["get", "list", "patch"] },
            { ...crdAddress(item.ref.name), subresource: "status", verbs: ["patch"] },
          ]
        : [],
    ),
    ...removals.flatMap(({ type, entry, how }) =>
      type && how !== "keep" ? [{ ...addressOf(type, entry.ref), verbs: [how === "delete" ? "delete" : "patch"] }] : [],
    ),
    ...(await Promise.all(hookAccess)).flat(),
  ];
}

/** One error that lists every permission that is missing, as far as the server can tell. */
export async function missingPermissions(
  { cluster, signal }: Session,
  needed: readonly Access[],
  known: readonly string[],
) {
  async function may(resourceAttributes: Record<string, string | undefined>): Promise<boolean> {
    const apiVersion = "authorization.k8s.io/v1";
    const body = { apiVersion, kind: "SelfSubjectAccessReview", spec: { resourceAttributes } };
    const path = `/apis/${apiVersion}/selfsubjectaccessreviews`;
    const review = await cluster
      .request({ method: "POST", path, body, signal })
      .catch(tolerate("forbidden", "not-served"));
    return review === undefined || valueAt(review, "status", "allowed") === true;
  }
  const isAdmin = needed.length === 0 || (await may({ verb: "*", group: "*", resource: "*" }));
  const questions = (isAdmin ? [] : needed).flatMap(({ type, namespace, name, subresource, verbs }) => {
    const { group } = splitApiVersion(type.apiVersion);
    const where = type.namespaced ? namespace : undefined;
    const what = `${type.plural}${group && `.${group}`}${subresource ? `/${subresource}` : ""}${where ? ` in ${where}` : ""}`;
    return verbs.map((verb) => ({
      what,
      name,
      attributes: { verb, group, resource: type.plural, subresource, namespace: where },
    }));
  });
  const groups = [...groupBy(questions, ({ what, attributes }) => `${attributes.verb} ${what}`).values()];
  const denied = await mapLimited(groups, 8, async (group) => {
    const [first] = group;
    if (!first || (await may(first.attributes))) return [];
    // A role may be limited to certain names.
    for (const { name, attributes } of group)
      if (name === undefined || !(await may({ ...attributes, name }))) return [first];
    return [];
  });
  const lines = sortBy(
    groupBy(denied.flat(), ({ what }) => what),
    ([what]) => what,
  ).map(([what, group]) => `${what}: ${unique(group.map(({ attributes }) => attributes.verb)).join(", ")}`);
  const details = [...lines, ...known];
  const hint = "Ask for these permissions, or use an account that has them.";
  return details.length > 0 ? new LadingError("forbidden", "permissions are missing", { details, hint }) : undefined;
}
