import { mapLimited } from "../../../base/async/concurrency.js";
import { unique } from "../../../base/collections.js";
import type { NamedComponent } from "../../../project/component.js";
import { assertKnownOperators } from "../../../project/config/config.js";
import { rollbackOfSome } from "../../api/annotations/rollback-mark.js";
import { requireStack, type StackContext } from "../../api/stack.js";
import type { StackRecords } from "../../records/read.js";
import { lastGoodRevision } from "../../rollback/last-good.js";
import { restoreComponents } from "../../rollback/restore.js";
import { variablesAfterRollback } from "../../rollback/variables.js";
import { componentsOf, type ListedComponent, storedComponent, storedDigest } from "../../storage/components.js";
import { loadStoredComponent } from "../../storage/content/component-blobs.js";
import type { IndexEntry } from "../../storage/revision/encoding.js";
import { entryIn, loadIndex, loadIndexes, loadObjects } from "../../storage/revision/load.js";
import type { DesiredSpec } from "../model.js";
import { noRevisionError, presentRollback, revisionCalled, warnOfDelivery } from "./rollback.js";
import { nameOf, unmanagedIn } from "./running.js";

/**
 * The spec with these operators as an earlier revision had them, and the others as they are. Without `requested`, each
 * goes to its own last good content.
 */
export async function specForOperatorRollback(
  context: StackContext,
  records: StackRecords,
  names: readonly string[],
  requested: string | undefined,
): Promise<DesiredSpec> {
  const stack = records.stack ?? (await requireStack(context));
  const running = componentsOf(stack.spec);
  const contents = await loadIndexes(context, stack.status?.revisions ?? []);
  assertKnownOperators(names, [
    ...running.map(nameOf),
    ...contents.flatMap(({ entries = [] }) => entries.map(({ name }) => name)),
  ]);
  warnOfDelivery(context, stack);

  // For these the spec is already a rollback: this run finishes that one, and does not undo it.
  const marked = requested === undefined ? (presentRollback(stack)?.operators ?? {}) : {};
  const already = Object.entries(marked).filter(([name]) => names.includes(name));
  for (const [name, revision] of already)
    context.report({
      type: "note",
      message: `${name} is already set to go back to revision ${revision}. Name a revision to go elsewhere.`,
    });

  const targets = await mapLimited(
    unique(names).filter((name) => !Object.hasOwn(marked, name)),
    4,
    async (name) => {
      const revision =
        requested === undefined
          ? await lastGoodRevision(context, records, contents, name)
          : revisionCalled(stack, requested);
      if (!revision) throw noRevisionError(stack, `no earlier content of ${name} is known to have been fully applied`);
      const listed = componentsOf(revision).find((entry) => nameOf(entry) === name);
      if (!listed) throw noRevisionError(stack, `revision ${revision.revision} does not have ${name}`);
      const entry = entryIn(await loadIndex(context, revision), name) as IndexEntry;
      const [content, { items }] = await Promise.all([
        loadStoredComponent(context, entry.component),
        loadObjects(context, entry.rendered, name),
      ]);
      // An operator that it needed then may have been removed since.
      const needs = entry.needs.filter(
        (needed) => names.includes(needed) || running.some((other) => nameOf(other) === needed),
      );
      return { name, revision, listed, entry, items, old: { name, needs, content } };
    },
  );

  const old = targets.map((target) => target.old);
  const restored = await restoreComponents(
    context,
    { ...records, stack },
    running,
    old,
    targets.flatMap(({ items }) => items),
  );
  const replacements = await Promise.all(
    targets.map(async ({ listed, entry }, at): Promise<ListedComponent> => {
      const content = restored[at] as NamedComponent;
      const stored = storedComponent(content);
      // An artifact with this very content stays an artifact.
      const isAsListed = content === old[at] && (await storedDigest(context, stack, listed.spec)) === entry.component;
      return isAsListed ? { spec: { ...listed.spec, needs: stored.spec.needs }, content } : stored;
    }),
  );
  const components = [...running, ...replacements].map(
    (entry) => replacements.find((other) => nameOf(other) === nameOf(entry)) ?? entry,
  );
  return {
    components: unique(components),
    substitutions: await variablesAfterRollback(context, stack, targets),
    unmanaged: unmanagedIn(stack.spec),
    only: names,
    rollback: rollbackOfSome(
      Object.fromEntries([...already, ...targets.map(({ name, revision }) => [name, revision.revision])]),
    ),
  };
}
