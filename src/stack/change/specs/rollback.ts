import { LadingError } from "../../../base/errors.js";
import { ROLLBACK_ANNOTATION, rollbackIn } from "../../api/rollback-mark.js";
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
import { withoutRotations, withTodaysSecrets } from "../../rollback/keep-secrets.js";
import { componentsOf, type ListedComponent, loadSpecComponent, storedComponent } from "../../storage/components.js";
import { loadRevision } from "../../storage/revision-content.js";
import type { DesiredSpec } from "../model.js";
import { unmanagedIn } from "./running.js";

/** An old revision's components and values, with the secrets, the CRDs and the unmanaged list as they are now. */
export async function specForRollback(
  context: StackContext,
  records: StackRecords,
  requested: string | undefined,
): Promise<DesiredSpec> {
  const { stack: found, inventory } = records;
  const stack = found ?? (await requireStack(context));
  const unmanaged = unmanagedIn(stack.spec);
  // The spec is already a rollback: this run finishes that one, and does not go a step further or undo it.
  const marked = isObserved(stack)
    ? rollbackIn(stack, desiredRevision(stack)?.contentID)
    : Number(stack.metadata.annotations?.[ROLLBACK_ANNOTATION]?.split(" ")[0]);
  const revision =
    requested === undefined && marked ? undefined : await chooseRevision(context, stack, records, requested);
  if (!revision || revision.revision === marked) {
    context.report({
      type: "note",
      message: `The Stack is already set to go back to revision ${marked}. Name a revision to go elsewhere.`,
    });
    return {
      components: componentsOf(stack.spec),
      substitutions: substitutionsOf(stack.spec),
      unmanaged,
      rollbackTo: marked,
    };
  }

  const listed = componentsOf(revision);
  const load = (list: ListedComponent[]) => Promise.all(list.map((entry) => loadSpecComponent(context, stack, entry)));
  const [old, { desired }] = await Promise.all([load(listed), loadRevision(context, revision)]);
  const running = await load(componentsOf(stack.spec)).catch(() => []);
  const liveVersion = (operator: string) => {
    const content = running.find(({ name }) => name === operator)?.content;
    return content?.rolledBack?.crdsOf ?? content?.version;
  };
  const { withLiveCrds } = await import("../../rollback/keep-crds.js");
  const rekeyed = await withTodaysSecrets(context, records.revisions, running, old);
  const components = await withLiveCrds(context, inventory, rekeyed, desired.items, unmanaged, liveVersion);
  if (components.some((component, index) => component !== rekeyed[index])) {
    context.report({
      type: "note",
      message: "A rollback leaves CRDs as they are, since an older schema could lose stored fields.",
    });
  }
  return {
    components: components.map((content, index) =>
      content === old[index] ? { ...(listed[index] as ListedComponent), content } : storedComponent(content),
    ),
    substitutions: substitutionsOf(revision),
    unmanaged,
    rollbackTo: revision.revision,
  };
}

/** By default the last revision that was fully applied: the current one after a failed upgrade, or else the one before it. */
async function chooseRevision(
  context: StackContext,
  stack: Stack,
  { applied, uncertain }: StackRecords,
  requested: string | undefined,
): Promise<Revision> {
  const revisions = stack.status?.revisions ?? [];
  const current = currentRevision(stack);
  const fallback =
    current !== desiredRevision(stack)
      ? current
      : (await withoutRotations(context, revisions, current)).findLast(
          (other) => other !== current && [...applied, ...uncertain].includes(other.name),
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
  const chosen =
    requested === undefined
      ? fallback
      : revisions.find(({ name, revision }) => name === requested || `${revision}` === requested);
  if (chosen) return chosen;
  const cause =
    requested === undefined
      ? "there is no earlier revision that was fully applied"
      : `there is no revision ${requested}`;
  throw new LadingError(
    "no-revision",
    `${cause}: the Stack has ${revisions.map(({ revision }) => revision).join(", ") || "none"}`,
    {
      hint: "`lading history` lists them.",
    },
  );
}
