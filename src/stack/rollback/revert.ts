import { mapLimited } from "../../base/async/concurrency.js";
import { loadRunning, withCrdsKept } from "./restore.js";
import { withoutSupersededSecrets } from "./superseded-secrets.js";

// When a spec that someone else writes, such as Argo CD or Flux, goes back to content that was applied before, that is
// a rollback as `lading rollback` would make it.

import { isRolledBack } from "../../install/model.js";
import { patchObject } from "../../kube/resources.js";
import { auditIn } from "../api/annotations/audit.js";
import { requestOn } from "../api/annotations/request.js";
import {
  encodeRollback,
  ROLLBACK_ANNOTATION,
  type Rollback,
  rollbackOfSome,
  rolledBackBy,
} from "../api/annotations/rollback-mark.js";
import { consentsIn } from "../api/approvals.js";
import {
  desiredRevision,
  inputsOf,
  RECORDS_MANAGER,
  type Stack,
  type StackContext,
  stackAddress,
} from "../api/stack.js";
import { wasApplied } from "../records/attempts.js";
import type { StackRecords } from "../records/read.js";
import { componentsOf, loadSpecComponent, renderInputs } from "../storage/components.js";
import type { IndexEntry, RevisionContent } from "../storage/revision/encoding.js";
import { entryIn, type IndexedRevision, loadIndexes } from "../storage/revision/load.js";
import { renderRevision } from "../storage/revision/render.js";

/** The spec's content. Operators that it reverts keep the live CRDs, and none goes back to a secret's earlier value. */
export async function renderSpec(
  context: StackContext,
  stack: Stack,
  records: StackRecords,
): Promise<{ content: RevisionContent; rollback?: Rollback }> {
  const inputs = inputsOf(stack.spec);
  const content = await renderInputs(context, stack, inputs);
  const desired = desiredRevision(stack);
  if (!desired || content.contentID === desired.contentID) return { content };
  // The CLI has planned exactly this content. So has someone who approves it as it is.
  const isPlanned =
    auditIn(stack, desired.revision + 1, content.contentID) !== undefined ||
    requestOn(stack)?.by !== undefined ||
    consentsIn(stack, content.contentID).allowBreaking !== undefined;
  if (isPlanned) return { content };

  const contents = await loadIndexes(context, stack.status?.revisions ?? []);
  const rollback = findRevert(records, contents, content);
  const goesBack = (operator: string) => isRolledBack({ isRollback: rolledBackBy(rollback) }, operator);
  const hasOtherSecrets = ({ name, secrets }: IndexEntry) =>
    secrets !== undefined && secrets !== entryIn(contents.at(-1)?.entries, name)?.secrets;
  if (!rollback && !content.entries.some(hasOtherSecrets)) return { content };

  const all = await mapLimited(componentsOf(inputs), 4, async (listed) => {
    const component = await loadSpecComponent(context, stack, listed);
    // A rotation that failed can be reverted by itself. One that came with a failed upgrade outlasts the rollback.
    const counted = contents.flatMap(({ revision }) =>
      goesBack(component.name) || wasApplied(records, revision, component.name) ? [revision] : [],
    );
    return withoutSupersededSecrets(context, counted, component);
  });
  if (!rollback) return { content: await renderRevision(all, inputs, context.report) };

  const old = all.filter(({ name }) => goesBack(name));
  const running = await loadRunning(context, stack, componentsOf(desired));
  const restored = await withCrdsKept(context, { ...records, stack }, running, old, content.desired.items);
  const components = all.map((component) => restored[old.indexOf(component)] ?? component);
  return { content: await renderRevision(components, inputs, context.report), rollback };
}

/** The operators whose new content was applied before their present content first was. */
function findRevert(
  records: StackRecords,
  contents: readonly IndexedRevision[],
  content: RevisionContent,
): Rollback | undefined {
  const targets = content.entries.flatMap(({ name, rendered }) => {
    const target = contents.findLast(
      ({ revision, entries }) => entryIn(entries, name)?.rendered === rendered && wasApplied(records, revision, name),
    );
    const present = contents.at(-1);
    const isBack =
      target &&
      present &&
      entryIn(present.entries, name) &&
      firstRevisionOf(contents, target, name) < firstRevisionOf(contents, present, name);
    return isBack ? [[name, target.revision.revision] as const] : [];
  });
  if (targets.length === 0) return undefined;
  const whole = contents.findLast(
    ({ revision }) => revision.contentID === content.contentID && records.applied.includes(revision.name),
  );
  return whole ? { revision: whole.revision.revision } : rollbackOfSome(Object.fromEntries(targets));
}

/** The number of the revision that brought in an operator's content. A rollback brings in nothing of its own. */
function firstRevisionOf(contents: readonly IndexedRevision[], at: IndexedRevision, operator: string): number {
  const { revision, rollbackTo, rollbacks } = at.revision;
  const target = rollbacks?.find(({ component }) => component === operator)?.revision ?? rollbackTo;
  const earlier = contents.slice(0, contents.indexOf(at));
  const source = target === undefined ? earlier.at(-1) : earlier.find((other) => other.revision.revision === target);
  const isInherited =
    target !== undefined || entryIn(source?.entries, operator)?.rendered === entryIn(at.entries, operator)?.rendered;
  return source && isInherited ? firstRevisionOf(contents, source, operator) : (target ?? revision);
}

/** Puts the mark on that the CLI writes with its own rollbacks. Gives the Stack as it then is. */
export async function markRollback(
  { cluster, name, signal }: StackContext,
  stack: Stack,
  rollback: Rollback,
  contentID: string,
): Promise<Stack> {
  const metadata = {
    uid: stack.metadata.uid,
    annotations: { [ROLLBACK_ANNOTATION]: encodeRollback(rollback, contentID) },
  };
  return (await patchObject(cluster, stackAddress(name), { metadata }, { manager: RECORDS_MANAGER, signal })) as Stack;
}
