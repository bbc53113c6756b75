// Reads the content that the cluster has stored of a revision.

import { mapLimited } from "../../../base/async/concurrency.js";
import { cached } from "../../../base/collections.js";
import { LadingError } from "../../../base/errors.js";
import type { Revision, StackContext } from "../../api/stack.js";
import type { ContentBlob } from "../content/blob.js";
import { downloadContent, findMissingContent, ifContentMissing, loadContent } from "../content/chunks.js";
import {
  decodeIndex,
  decodeObjects,
  describeContent,
  type IndexEntry,
  type RevisionContent,
  type StoredObjects,
} from "./encoding.js";

export type { IndexEntry, RevisionContent } from "./encoding.js";

/** A revision's content as it was stored, without rendering anything. */
export async function loadRevision(context: StackContext, revision: Revision): Promise<RevisionContent> {
  const entries = await loadIndex(context, revision);
  const operators = await mapLimited(entries, 16, async (entry) => ({
    entry,
    ...(await loadObjects(context, entry.rendered, entry.name)),
  }));
  return { ...describeContent(operators, revision), index: revision.index ?? "", blobs: new Map() };
}

const indexCaches = new WeakMap<StackContext["cluster"], Map<string, IndexEntry[]>>();
const MAX_CACHED_INDEXES = 4096;

/** An index is immutable, so each is read once for a connection. */
export async function loadIndex(context: StackContext, { name, index }: Revision): Promise<IndexEntry[]> {
  if (!index) throw new LadingError("missing-content", `revision ${name} has no stored content`);
  const cache = indexCaches.get(context.cluster) ?? new Map<string, IndexEntry[]>();
  indexCaches.set(context.cluster, cache);
  if (cache.size > MAX_CACHED_INDEXES) cache.clear();
  const entries = cache.get(index) ?? decodeIndex(await loadContent(context, index), contentLabelOf(context));
  return cached(cache, index, () => entries);
}

/** Whether a piece of a revision's content is no longer stored. `piecesOf` chooses among each operator's. */
export async function hasLostContent(
  context: StackContext,
  revision: Revision | undefined,
  piecesOf = ({ rendered, component }: IndexEntry) => [rendered, component],
): Promise<boolean> {
  const entries = revision && (await loadIndex(context, revision).catch(ifContentMissing));
  if (!revision?.index || !entries) return true;
  // The index may have come from the cache.
  return (await findMissingContent(context, [revision.index, ...entries.flatMap(piecesOf)])).length > 0;
}

export interface IndexedRevision {
  revision: Revision;
  /** Absent if its content is lost. */
  entries: IndexEntry[] | undefined;
}

export function loadIndexes(context: StackContext, revisions: readonly Revision[]): Promise<IndexedRevision[]> {
  return mapLimited(revisions, 8, async (revision) => ({
    revision,
    entries: await loadIndex(context, revision).catch(ifContentMissing),
  }));
}

export const entryIn = (entries: readonly IndexEntry[] | undefined, operator: string) =>
  entries?.find(({ name }) => name === operator);

/** The rendered objects that are stored under `digest`. They are attributed to `operator`, since no name is stored. */
export async function loadObjects(context: StackContext, digest: string, operator: string): Promise<StoredObjects> {
  return decodeStored(context, await downloadContent(context, digest), operator);
}

export function decodeStored(context: StackContext, blob: ContentBlob, operator: string): StoredObjects {
  return decodeObjects(blob.read, operator, contentLabelOf(context));
}

const contentLabelOf = ({ name }: StackContext) => `the stored content of the Stack ${name}`;
