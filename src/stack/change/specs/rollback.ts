import { LadingError } from "../../../base/errors.js";

import { warn } from "../../../base/events.js";
import { type Rollback, rollbackIn, rollbackMarkOn } from "../../api/annotations/rollback-mark.js";
import { deliveredBy } from "../../api/delivery.js";
import {
  currentRevision,
  desiredRevision,
  isObserved,
  type Revision,
  requireStack,
  type Stack,
  type StackContext,
  substitutionsOf,
} from "../../api/stack.js";
import type { StackRecords } from "../../records/read.js";
import { withoutRotations } from "../../rollback/keep-secrets.js";
import { restoreComponents } from "../../rollback/restore.js";
import { componentsOf, type ListedComponent, loadSpecComponents, storedComponent } from "../../storage/components.js";
import { loadRevision } from "../../storage/revision/load.js";
import type { DesiredSpec } from "../model.js";
import { unmanagedIn } from "./running.js";

/** An old revision's components and values, with the secrets, the CRDs and the unmanaged list as they are now. */
export async function specForRollback(
  context: StackContext,
  records: StackRecords,
  requested: string | undefined,
): Promise<DesiredSpec> {
  const stack = records.stack ?? (await requireStack(context));
  const unmanaged = unmanagedIn(stack.spec);
  warnOfDelivery(context, stack);
  // The spec is already a rollback: this run finishes that one, and does not go a step further or undo it.
  const present = presentRollback(stack);
  const marked = present?.operators ? undefined : present;
  const revision =
    requested === undefined && marked ? undefined : await chooseRevision(context, stack, records, requested);
  if (!revision || revision.revision === marked?.revision) {
    context.report({
      type: "note",
      message: `The Stack is already set to go back to revision ${marked?.revision}. Name a revision to go elsewhere.`,
    });
    return {
      components: componentsOf(stack.spec),
      substitutions: substitutionsOf(stack.spec),
      unmanaged,
      rollback: marked,
    };
  }

  const listed = componentsOf(revision);
  const [old, { desired }] = await Promise.all([
    loadSpecComponents(context, stack, listed),
    loadRevision(context, revision),
  ]);
  const components = await restoreComponents(
    context,
    { ...records, stack },
    componentsOf(stack.spec),
    old,
    desired.items,
  );
  return {
    components: components.map((content, index) =>
      content === old[index] ? { ...(listed[index] as ListedComponent), content } : storedComponent(content),
    ),
    substitutions: substitutionsOf(revision),
    unmanaged,
    rollback: { revision: revision.revision },
  };
}

/** The rollback that the spec is, if it is one. */
export function presentRollback(stack: Stack): Rollback | undefined {
  return isObserved(stack) ? rollbackIn(stack, desiredRevision(stack)?.contentID) : rollbackMarkOn(stack)?.rollback;
}

export function warnOfDelivery(context: StackContext, stack: Stack): void {
  const tool = deliveredBy(stack);
  if (!tool) return;
  warn(
    context,
    `${tool} delivers this Stack, so its next sync will undo this rollback. Revert the Stack in git too, which is a rollback as well, or suspend the sync first`,
  );
}

/**
 * By default the last revision that was fully applied: the current one after a failed upgrade, or else the one before
 * it.
 */
async function chooseRevision(
  context: StackContext,
  stack: Stack,
  { applied, uncertain, attempts }: StackRecords,
  requested: string | undefined,
): Promise<Revision> {
  const revisions = stack.status?.revisions ?? [];
  const current = currentRevision(stack);
  const fallback =
    current !== desiredRevision(stack)
      ? current
      : (await withoutRotations(context, revisions, current)).findLast(
          (other) =>
            other !== current && [...applied, ...uncertain].includes(other.name) && !attempts[other.name]?.soak,
        );
  if (requested === undefined && fallback && uncertain.includes(fallback.name)) {
    throw new LadingError(
      "no-revision",
      `it is not known whether revision ${fallback.revision} was fully applied, since the record of that was lost`,
      {
        hint: `Name the revision to go back to, as in \`lading rollback ${fallback.revision}\`. \`lading history\` lists them.`,
      },
    );
  }
  if (requested !== undefined) return revisionCalled(stack, requested);
  if (fallback) return fallback;
  throw noRevisionError(stack, "there is no earlier revision that was fully applied");
}

/** The revision with this number or name. */
export function revisionCalled(stack: Stack, requested: string): Revision {
  const found = stack.status?.revisions?.find(
    ({ name, revision }) => name === requested || `${revision}` === requested,
  );
  if (found) return found;
  throw noRevisionError(stack, `there is no revision ${requested}`);
}

export function noRevisionError({ status }: Stack, cause: string): LadingError {
  const numbers = status?.revisions?.map(({ revision }) => revision).join(", ") || "none";
  return new LadingError("no-revision", `${cause}: the Stack's revisions are ${numbers}`, {
    hint: "`lading history` lists them.",
  });
}
