import { codeOf } from "../../base/errors.js";
import { stringifyJson } from "../../base/json.js";
import { isApiError } from "../../kube/api-error.js";
import { applyObject } from "../../kube/resources.js";
import { STACK_LIMITS } from "../api/definition.js";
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
import { renderInputs } from "../storage/components.js";
import { collectContent, storeContent } from "../storage/content.js";
import type { InventoryStore } from "../storage/inventory-store.js";
import { loadIndex, type RevisionContent } from "../storage/revision-content.js";

/** The revision step has a field manager of its own, so that no other writer's apply can drop its fields. */
const MANAGER = "lading-revision";

/** Written with a rollback's spec, as `<revision> <contentID>`. It counts only while the spec still has that content. */
export const ROLLBACK_ANNOTATION = "lading.dev/rollback";

export function rollbackIn(stack: Stack | undefined, contentID: string | undefined): number | undefined {
  const [revision, bound] = stack?.metadata.annotations?.[ROLLBACK_ANNOTATION]?.split(" ") ?? [];
  return bound !== undefined && bound === contentID ? Number(revision) : undefined;
}

/** Leaves room for the spec, and for the server's own limit of about 1.5 MB an object. */
const MOST_REVISION_BYTES = 700_000;

/**
 * Renders the spec, stores the result and, if it differs from the newest revision, appends one. The caller holds the
 * Lease. `stored` is the spec's content, if the caller has already rendered and stored it.
 */
export async function runRevisionStep(
  context: StackContext,
  found: Stack,
  ledger: InventoryStore,
  stored?: RevisionContent,
): Promise<Stack> {
  const { cluster, name, signal } = context;
  let stack = found;
  let rendered = stored;
  while (!isObserved(stack)) {
    if (!rendered) {
      rendered = await renderInputs(context, stack, inputsOf(stack.spec));
      // Content without a revision would only be collected again.
      if (rendered.contentID !== desiredRevision(stack)?.contentID)
        await storeContent(context, rendered.blobs, new Set());
    }
    const revisions = withRevision(stack, rendered, ledger.applied);
    const { generation, resourceVersion, uid } = stack.metadata;
    const status = { revisions, desiredRevision: revisions.at(-1)?.name, observedRevisionGeneration: generation };
    const body = { apiVersion: STACKS.apiVersion, kind: STACKS.kind, metadata: { name, uid, resourceVersion }, status };
    try {
      return (await applyObject(cluster, stackAddress(name, "status"), body, {
        manager: MANAGER,
        force: true,
        signal,
      })) as Stack;
    } catch (error) {
      if (!isApiError(error, "conflict")) throw error;
      stack = await requireStack(context);
      if (stack.metadata.generation !== generation) rendered = undefined;
    }
  }
  return stack;
}

function withRevision(stack: Stack, { contentID, index }: RevisionContent, applied: readonly string[]): Revision[] {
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

  // Revisions that never finished go first, so that a run of failures cannot push out what is worth going back to.
  const spare = revisions.filter(({ name }) => name !== stack.status?.currentRevision);
  const leaving = [
    ...spare.filter(({ name }) => !applied.includes(name)),
    ...spare.filter(({ name }) => applied.includes(name)),
  ];
  let kept = [...revisions, added];
  for (const old of leaving) {
    if (kept.length <= STACK_LIMITS.revisions && stringifyJson(kept).length <= MOST_REVISION_BYTES) break;
    kept = kept.filter((other) => other !== old);
  }
  return kept;
}

/** The digests of all content that the spec, a revision or the inventory refers to. */
export async function contentInUse(
  context: StackContext,
  stack: Stack | undefined,
  { inventory }: InventoryStore,
): Promise<Set<string>> {
  const revisions = stack?.status?.revisions ?? [];
  const ifThere = (error: unknown) => (codeOf(error) === "missing-content" ? [] : Promise.reject(error));
  const entries = await Promise.all(revisions.map((revision) => loadIndex(context, revision).catch(ifThere)));
  const digests = [
    ...(stack?.spec?.components ?? []).map((component) =>
      component.type === "Stored" ? component.stored.digest : undefined,
    ),
    ...revisions.map(({ index }) => index),
    ...entries.flat().flatMap(({ rendered, component }) => [rendered, component]),
    ...[...inventory.entries.values()].map(({ from }) => from),
    ...[...inventory.operators.values()].map(({ digest }) => digest),
  ];
  return new Set(digests.filter((digest) => digest !== undefined));
}

/** Deletes the content that nothing refers to any more. The caller holds the Lease. */
export async function collectGarbage(context: StackContext, ledger: InventoryStore, grace?: number): Promise<void> {
  await collectContent(context, await contentInUse(context, await requireStack(context), ledger), grace);
}
