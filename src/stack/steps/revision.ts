import { withValueAt } from "../../base/json.js";
import { tolerate } from "../../kube/api-error.js";
import { applyObject } from "../../kube/resources.js";
import { STACK_LIMITS } from "../api/definition.js";
import { rollbackIn } from "../api/rollback-mark.js";
import { sizeInEtcd } from "../api/spec.js";
import {
  desiredRevision,
  inputsOf,
  isObserved,
  type Revision,
  requireStack,
  STACKS,
  type Stack,
  type StackContext,
  stackAddress,
} from "../api/stack.js";
import type { StackRecords } from "../records/read.js";
import { withRecoveredRevisions } from "../records/revisions.js";
import { renderInputs } from "../storage/components.js";
import { storeContent } from "../storage/content.js";
import { historyOf, writeHistory } from "../storage/history.js";
import type { RevisionContent } from "../storage/revision-content.js";

/** The revision step has a field manager of its own, so that no other writer's apply can drop its fields. */
const MANAGER = "lading-revision";

/** Leaves room for the spec, and for the server's own limit of about 1.5 MB an object. */
const MOST_REVISION_BYTES = 700_000;

/**
 * Renders the spec, stores the result and, if it differs from the newest revision, appends one. The caller holds the
 * Lease. `stored` is the spec's content, if the caller has already rendered and stored it.
 */
export async function runRevisionStep(
  context: StackContext,
  found: Stack,
  records: StackRecords,
  stored?: RevisionContent,
): Promise<Stack> {
  const { cluster, name, signal } = context;
  let stack = withRevisionsOf(records, found);
  let content = stored;
  while (!isObserved(stack)) {
    if (!content) {
      content = await renderInputs(context, stack, inputsOf(stack.spec));
      // Content without a revision would only be collected again.
      if (content.contentID !== desiredRevision(stack)?.contentID)
        await storeContent(context, content.blobs, new Set());
    }
    const revisions = trimmed(stack, withRevision(stack, content), [...records.applied, ...records.uncertain]);
    await writeHistory(context, historyOf(stack, revisions, records));
    const { generation, resourceVersion, uid } = stack.metadata;
    const status = { revisions, desiredRevision: revisions.at(-1)?.name, observedRevisionGeneration: generation };
    const body = { apiVersion: STACKS.apiVersion, kind: STACKS.kind, metadata: { name, uid, resourceVersion }, status };
    const options = { manager: MANAGER, force: true, signal };
    const written = await applyObject(cluster, stackAddress(name, "status"), body, options).catch(tolerate("conflict"));
    // A recovered `currentRevision` is the install step's to write.
    if (written) return withValueAt(written as Stack, ["status", "currentRevision"], stack.status?.currentRevision);
    stack = withRevisionsOf(records, await requireStack(context));
    if (stack.metadata.generation !== generation) content = undefined;
  }
  return stack;
}

/** The Stack with the revisions that were recovered for it, if its own status lacks them. */
function withRevisionsOf({ revisions, applied }: StackRecords, stack: Stack): Stack {
  const newest = revisions.at(-1);
  if (!newest || newest.revision <= (desiredRevision(stack)?.revision ?? 0)) return stack;
  return withRecoveredRevisions(stack, revisions, applied);
}

function withRevision(stack: Stack, { contentID, index }: RevisionContent): Revision[] {
  const revisions = (stack.status?.revisions ?? []).toSorted((a, b) => a.revision - b.revision);
  const newest = revisions.at(-1);
  if (newest?.contentID === contentID && newest.index) return revisions;
  const revision = (newest?.revision ?? 0) + 1;
  const created = new Date().toISOString().replace(/\.\d+/, "");
  const added = {
    name: `${revision}-${contentID.slice(0, 10)}`,
    revision,
    contentID,
    ...inputsOf(stack.spec),
    index,
    created,
    rollbackTo: rollbackIn(stack, contentID),
  };

  return [...revisions, added];
}

/** Drops revisions over the limits. Unfinished ones go first, so that many failures cannot push out a good rollback target. */
function trimmed(stack: Stack, revisions: Revision[], maybeApplied: readonly string[]): Revision[] {
  const removable = revisions.slice(0, -1).filter(({ name }) => name !== stack.status?.currentRevision);
  const inRemovalOrder = [
    ...removable.filter(({ name }) => !maybeApplied.includes(name)),
    ...removable.filter(({ name }) => maybeApplied.includes(name)),
  ];
  let kept = revisions;
  for (const old of inRemovalOrder) {
    if (kept.length <= STACK_LIMITS.revisions && sizeInEtcd(kept) <= MOST_REVISION_BYTES) break;
    kept = kept.filter((other) => other !== old);
  }
  return kept;
}
