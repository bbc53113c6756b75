import { mapLimited } from "../../base/async/concurrency.js";
import { groupBy, sortBy, unique } from "../../base/collections.js";
import { describeObject, LadingError } from "../../base/errors.js";
import type { Address } from "../../kube/resources.js";
import { type AccessCheck, attributesOf } from "../../kube/self-review.js";
import { crdAddress, typeDefinedBy } from "../crds.js";
import type { Connection, DesiredState } from "../model.js";
import { denialOf } from "../object-errors.js";
import { isWaitedFor } from "../readiness/custom.js";
import { addressOf, typeToWrite } from "../resource-types.js";
import type { PlanContext } from "./context.js";
import type { InstallPlan, Step } from "./model.js";
import { needsWrite } from "./model.js";

/** Something that a run will do. Without a name it is done to any object of the type. */
export interface Access extends Omit<Address, "name"> {
  name?: string;
  verbs: string[];
}

const WATCH = ["list", "watch"];

function accessForStep(desired: DesiredState, step: Step): Access[] {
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
    ...(isWaitedFor(desired, item) ? WATCH : []),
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
    ...steps.filter(needsWrite).flatMap((step) => accessForStep(request.desired, step)),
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
  { connection, may }: PlanContext,
  plan: InstallPlan,
  extra: readonly Access[],
): Promise<readonly LadingError[]> {
  // Such a plan shows what could not be read as `unknown`.
  if (plan.request.isReadOnly) return plan.faults.filter((fault) => !denialOf(fault));
  const own = await accessNeededBy(connection, plan);
  const escalations = plan.faults.flatMap((fault) =>
    fault.object && denialOf(fault) === "escalation"
      ? `${describeObject(fault.object)} grants more than you hold, which takes \`escalate\` or \`bind\``
      : [],
  );
  const missing = await missingPermissions(may, own.length > 0 ? [...own, ...extra] : [], escalations);
  return missing ? [missing, ...plan.faults.filter((fault) => !denialOf(fault))] : plan.faults;
}

/** One error that lists every permission that is missing, as far as the server can tell. */
async function missingPermissions(may: AccessCheck, needed: readonly Access[], known: readonly string[]) {
  const questions = needed.flatMap(({ verbs, ...target }) =>
    verbs.map((verb) => {
      const attributes = attributesOf(verb, target);
      const { resource, group, subresource, namespace } = attributes;
      const what = `${resource}${group && `.${group}`}${subresource ? `/${subresource}` : ""}${namespace ? ` in ${namespace}` : ""}`;
      return { what, attributes };
    }),
  );
  const groups = [...groupBy(questions, ({ what, attributes }) => `${attributes.verb} ${what}`).values()];
  const denied = await mapLimited(groups, 8, async (group) => {
    for (const question of group) if (!(await may(question.attributes))) return [question];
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
