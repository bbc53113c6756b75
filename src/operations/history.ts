import { mapLimited } from "../base/async/concurrency.js";

import { warn } from "../base/events.js";
import { CONSENTS, type Consents } from "../install/policy/consents.js";
import { assertEnvironment } from "../stack/api/environment.js";
import { type Audit, type Revision, type Stack, type StackContext, substitutionsOf } from "../stack/api/stack.js";
import { revisionCalled } from "../stack/change/specs/rollback.js";
import { compareRevisions, type RevisionDifference } from "../stack/history/compare.js";
import { requireRecords, type StackRecords } from "../stack/records/read.js";
import { type IndexedRevision, loadIndexes } from "../stack/storage/revision/load.js";
import { maskedChange } from "./shared/cluster/plan-result.js";
import { optionalConfig, type StackOptions, withStack } from "./shared/cluster/with-stack.js";

export interface HistoryEntry extends Audit {
  revision: number;
  name: string;
  contentID: string;
  created: string | undefined;
  /**
   * `pending` is the desired revision until it is fully applied, and `unfinished` is one that never was. `unknown` is
   * an earlier one for which the record of that was lost.
   */
  state: "current" | "pending" | "superseded" | "unfinished" | "unknown";
  /**
   * It was never fully applied, because a run on it failed or it was rolled back. Or it was, and then failed its soak.
   */
  failed: boolean;
  /** Why, if that was recorded. */
  failure: string | undefined;
  rollbackTo: number | undefined;
  /** An operator has `rollbackTo` if it went back while the others stayed. */
  operators: { name: string; version: string | undefined; rollbackTo?: number | undefined }[];
  substitutions: Record<string, string>;
  /**
   * What differs from the revision before it in this list, in words. Empty for the oldest, if earlier ones were
   * dropped.
   */
  changes: string[];
  /** Each consent that it used, and the operators that it was limited to. */
  consents: { consent: keyof Consents; operators: string[] | undefined }[];
}

export interface History {
  formatVersion: 1;
  stack: string;
  /** Oldest first. */
  revisions: HistoryEntry[];
}

export async function history(options: StackOptions = {}): Promise<History> {
  return withRevisions(options, async (context, records, contents) => {
    if (records.uncertain.length > 0)
      warn(context, "the record of which revisions were fully applied was lost, so some are shown as unknown");
    const revisions = await mapLimited(contents, 4, async (indexed) => {
      const at = contents.indexOf(indexed);
      const isComparable = at > 0 || indexed.revision.revision === 1;
      const difference = isComparable ? await compareRevisions(context, contents[at - 1], indexed, false) : undefined;
      return { ...describeRevision(records, indexed, contents[at + 1]?.revision), changes: difference?.summary ?? [] };
    });
    return { formatVersion: 1, stack: context.name, revisions };
  });
}

function describeRevision(
  { stack, applied, uncertain, attempts }: StackRecords & { stack: Stack },
  { revision: entry, entries = [] }: IndexedRevision,
  next: Revision | undefined,
): Omit<HistoryEntry, "changes"> {
  const { revision, name, contentID, created, rollbackTo, rollbacks } = entry;
  const { currentRevision, desiredRevision } = stack.status ?? {};
  const past = applied.includes(name) ? "superseded" : uncertain.includes(name) ? "unknown" : "unfinished";
  const state = name === currentRevision ? "current" : name === desiredRevision ? "pending" : past;
  const failure = past === "unfinished" && state !== "current" ? attempts[name]?.failure : attempts[name]?.soak?.cause;
  const { approvals = [], ...audit } = entry.audit ?? {};
  const consents = [...approvals, ...(attempts[name]?.approvals ?? [])].flatMap(({ consent, components }) =>
    (Object.keys(CONSENTS) as (keyof Consents)[]).flatMap((key) =>
      CONSENTS[key].approval === consent ? { consent: key, operators: components } : [],
    ),
  );
  return {
    revision,
    name,
    contentID,
    created,
    state,
    failed: failure !== undefined || (state === "unfinished" && (next?.rollbackTo ?? next?.rollbacks) !== undefined),
    failure,
    rollbackTo,
    operators: entries.map(({ name, version }) => {
      const own = rollbacks?.find(({ component }) => component === name);
      return { name, version, ...(own && { rollbackTo: own.revision }) };
    }),
    substitutions: substitutionsOf(entry),
    ...audit,
    consents,
  };
}

export interface RevisionDiffOptions extends StackOptions {
  /** A revision's number or name. Defaults to the one before `to`. */
  from?: string | number | undefined;
  to: string | number;
}

export interface RevisionDiff extends RevisionDifference {
  formatVersion: 1;
  stack: string;
  /** Absent if `to` is the oldest revision. */
  from: number | undefined;
  to: number;
}

/** The difference between two revisions, from what the cluster has stored. */
export async function diffRevisions(options: RevisionDiffOptions): Promise<RevisionDiff> {
  return withRevisions(options, async (context, { stack }, contents) => {
    const indexOf = (requested: string | number) => {
      const { name } = revisionCalled(stack, `${requested}`);
      return contents.findIndex(({ revision }) => revision.name === name);
    };
    const at = indexOf(options.to);
    const [before, after] = [
      contents[options.from === undefined ? at - 1 : indexOf(options.from)],
      contents[at] as IndexedRevision,
    ];
    const { summary, changes } = await compareRevisions(context, before, after, true);
    return {
      formatVersion: 1,
      stack: context.name,
      from: before?.revision.revision,
      to: after.revision.revision,
      summary,
      changes: changes.map((change) => maskedChange(context.redactor, change)),
    };
  });
}

function withRevisions<T>(
  options: StackOptions,
  work: (context: StackContext, records: StackRecords & { stack: Stack }, contents: IndexedRevision[]) => Promise<T>,
): Promise<T> {
  return withStack(options, optionalConfig(options), (timed) =>
    timed(async (context) => {
      const records = await requireRecords(context);
      assertEnvironment(records.stack, options.environment);
      return work(context, records, await loadIndexes(context, records.stack.status?.revisions ?? []));
    }),
  );
}
