import { mapLimited } from "../../base/async/concurrency.js";
import { groupBy, sortBy, unique } from "../../base/collections.js";
import { describeObject, LadingError } from "../../base/errors.js";
import { valueAt } from "../../base/json.js";
import { tolerate } from "../../kube/api-error.js";
import type { Address } from "../../kube/resources.js";
import { splitApiVersion } from "../../manifest/object.js";
import { crdAddress, typeDefinedBy } from "../crds.js";
import type { Connection } from "../model.js";
import { denialOf } from "../object-errors.js";
import { hasReadiness } from "../readiness/rules.js";
import { addressOf, typeToWrite } from "../resource-types.js";
import type { InstallPlan, Step } from "./model.js";
import { needsWrite } from "./model.js";

/** Something that a run will do. Without a name it is done to any object of the type. */
export interface Access extends Omit<Address, "name"> {
  name?: string;
  verbs: string[];
}

const WATCH = ["list", "watch"];

function accessForStep(step: Step): Access[] {
  const { item, live } = step;
  if (step.kind === "unmanaged") return [{ ...crdAddress(item.ref.name), verbs: ["get", "patch", ...WATCH] }];
  if (step.kind === "shared" || !step.type) return [];
  const preparations = step.kind === "update" ? step.preparations.map(({ kind }) => kind) : [];
  const verbs = [
    "get",
    ...(step.kind === "create" || step.kind === "replace" || !live ? ["create"] : []),
    "patch",
    ...(step.kind === "replace" ? ["delete"] : []),
    ...(preparations.includes("overwrite") ? ["update"] : []),
    ...(hasReadiness(item.ref) ? WATCH : []),
  ];
  const migration = live &&
    preparations.includes("migrate") && [
      { type: typeDefinedBy(live), verbs: ["get", "list", "patch"] },
      { ...crdAddress(item.ref.name), subresource: "status", verbs: ["patch"] },
    ];
  return [{ ...addressOf(step.type, item.ref), verbs }, ...(migration || [])];
}

async function accessNeededBy(
  connection: Connection,
  { request, steps, removals, hooks }: InstallPlan,
): Promise<Access[]> {
  const hookAccess = hooks
    .flatMap(({ items }) => items)
    .map(async (item) => {
      const type = await typeToWrite(connection, request.desired, item).catch(() => undefined);
      return type ? [{ ...addressOf(type, item.ref), verbs: ["get", "create", "patch", "delete", ...WATCH] }] : [];
    });
  return [
    ...steps.filter(needsWrite).flatMap(accessForStep),
    ...removals.flatMap((removal) =>
      removal.kind === "delete" || removal.kind === "release"
        ? { ...addressOf(removal.type, removal.entry.ref), verbs: [removal.kind === "delete" ? "delete" : "patch"] }
        : [],
    ),
    ...(await Promise.all(hookAccess)).flat(),
  ];
}

/** The plan's faults, with all that lack a permission gathered into one. `extra` is what the caller itself will do. */
export async function withPermissionFaults(
  connection: Connection,
  plan: InstallPlan,
  extra: readonly Access[],
): Promise<readonly LadingError[]> {
  const own = await accessNeededBy(connection, plan);
  const escalations = plan.faults.flatMap((fault) =>
    fault.object && denialOf(fault) === "escalation"
      ? `${describeObject(fault.object)} grants more than you hold, which takes \`escalate\` or \`bind\``
      : [],
  );
  const missing = await missingPermissions(connection, own.length > 0 ? [...own, ...extra] : [], escalations);
  return missing ? [missing, ...plan.faults.filter((fault) => !denialOf(fault))] : plan.faults;
}

/** One error that lists every permission that is missing, as far as the server can tell. */
async function missingPermissions(
  { cluster, signal }: Connection,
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
