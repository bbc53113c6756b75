import { retry } from "../../base/async/retry.js";
import { warn } from "../../base/events.js";
import { withValueAt } from "../../base/json.js";
import { isApiError, tolerate } from "../../kube/api-error.js";
import { applyObject } from "../../kube/resources.js";
import type { KubeObject } from "../../manifest/object.js";
import { auditIn, lastManagerOf } from "../api/annotations/audit.js";
import { recordedAs, rollbackIn } from "../api/annotations/rollback-mark.js";
import { timestamp } from "../api/conditions.js";
import { STACK_LIMITS } from "../api/definition.js";
import { hasCurrentCrd } from "../api/setup.js";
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
import { markRollback, renderSpec } from "../rollback/revert.js";
import { storeContent } from "../storage/content/chunks.js";
import { historyOf, writeHistory } from "../storage/history.js";
import type { RevisionContent } from "../storage/revision/load.js";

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
  let stack = withRevisionsOf(records, found);
  let content = stored;
  while (!isObserved(stack)) {
    if (!content) {
      const rendered = await renderSpec(context, stack, records);
      content = rendered.content;
      if (rendered.rollback) {
        const marked = await markRollback(context, stack, rendered.rollback, content.contentID);
        if (marked.metadata.generation !== stack.metadata.generation) content = undefined;
        stack = withRevisionsOf(records, marked);
        if (!content) continue;
      }
      // Content without a revision would only be collected again.
      if (content.contentID !== desiredRevision(stack)?.contentID)
        await storeContent(context, content.blobs, new Set());
    }
    const revisions = trimmed(stack, withRevision(stack, content), [...records.applied, ...records.uncertain]);
    await writeHistory(context, historyOf(stack, revisions, records));
    const { generation } = stack.metadata;
    const written = await writeRevisions(context, stack, revisions).catch(tolerate("conflict"));
    // A recovered `currentRevision` is the install step's to write.
    if (written) return withValueAt(written as Stack, ["status", "currentRevision"], stack.status?.currentRevision);
    stack = withRevisionsOf(records, await requireStack(context));
    if (stack.metadata.generation !== generation) content = undefined;
  }
  return stack;
}

/** Writes the revision step's part of the status. It is a `conflict` if the Stack has changed. */
async function writeRevisions(
  context: StackContext,
  stack: Stack,
  revisions: readonly Revision[],
): Promise<KubeObject> {
  const { cluster, name, signal } = context;
  const { generation, resourceVersion, uid } = stack.metadata;
  function write(listed: readonly Revision[]): Promise<KubeObject> {
    const status = { revisions: listed, desiredRevision: listed.at(-1)?.name, observedRevisionGeneration: generation };
    const body = { apiVersion: STACKS.apiVersion, kind: STACKS.kind, metadata: { name, uid, resourceVersion }, status };
    return applyObject(cluster, stackAddress(name, "status"), body, { manager: MANAGER, force: true, signal });
  }
  const written = await write(revisions).catch(tolerate("schema-mismatch"));
  if (written) return written;
  // Just after the CRD was upgraded, the server may still go by the old schema.
  const when = (error: unknown, failures: number) => isApiError(error, "schema-mismatch") && failures < 10;
  if (await hasCurrentCrd(context)) return retry(() => write(revisions), { when, signal });
  warn(
    context,
    "the revision does not record who made it: the Stack's CRD is too old for that, and you may not upgrade it",
  );
  return write(revisions.map(({ audit: _, rollbacks: __, ...rest }) => rest));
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
  const created = timestamp();
  const added = {
    name: `${revision}-${contentID.slice(0, 10)}`,
    revision,
    contentID,
    ...inputsOf(stack.spec),
    index,
    created,
    ...recordedAs(rollbackIn(stack, contentID)),
    audit: auditFor(stack, revision, contentID),
  };
  return [...revisions, added];
}

function auditFor(stack: Stack, revision: number, contentID: string): Revision["audit"] {
  const approvals = (stack.spec?.approvals ?? []).flatMap(({ contentID: own, ...rest }) =>
    own === contentID ? rest : [],
  );
  const writer = auditIn(stack, revision, contentID) ?? { manager: lastManagerOf(stack) };
  return { ...writer, approvals: approvals.length > 0 ? approvals : undefined };
}

/**
 * Drops revisions over the limits. Unfinished ones go first, so that many failures cannot push out a good rollback
 * target.
 */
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
