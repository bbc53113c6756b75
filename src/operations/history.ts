import { warn } from "../install/object-errors.js";
import { assertEnvironment } from "../stack/api/environment.js";
import { type Revision, substitutionsOf } from "../stack/api/stack.js";
import { requireRecords } from "../stack/records/read.js";
import { ifContentMissing } from "../stack/storage/content.js";
import { loadIndex } from "../stack/storage/revision-content.js";
import { optionalConfig, type StackOptions, withStack } from "./shared/with-stack.js";

export interface HistoryEntry {
  revision: number;
  name: string;
  contentID: string;
  created: string | undefined;
  /**
   * `pending` is the desired revision until it is fully applied, and `unfinished` is one that never was. `unknown` is an
   * earlier one for which the record of that was lost.
   */
  state: "current" | "pending" | "superseded" | "unfinished" | "unknown";
  rollbackTo: number | undefined;
  operators: { name: string; version: string | undefined }[];
  substitutions: Record<string, string>;
}

export interface History {
  formatVersion: 1;
  stack: string;
  /** Oldest first. */
  revisions: HistoryEntry[];
}

export async function history(options: StackOptions = {}): Promise<History> {
  return withStack(options, optionalConfig(options), (timed) =>
    timed(async (context) => {
      const { stack, applied, uncertain } = await requireRecords(context);
      assertEnvironment(stack, options.environment);
      const { revisions = [], currentRevision, desiredRevision } = stack.status ?? {};
      if (uncertain.length > 0)
        warn(context, "the record of which revisions were fully applied was lost, so some are shown as unknown");
      async function describe(entry: Revision): Promise<HistoryEntry> {
        const { revision, name, contentID, created, rollbackTo } = entry;
        const index = (await loadIndex(context, entry).catch(ifContentMissing)) ?? [];
        const past = applied.includes(name) ? "superseded" : uncertain.includes(name) ? "unknown" : "unfinished";
        const state = name === currentRevision ? "current" : name === desiredRevision ? "pending" : past;
        const operators = index.map(({ name, version }) => ({ name, version }));
        return {
          revision,
          name,
          contentID,
          created,
          state,
          rollbackTo,
          operators,
          substitutions: substitutionsOf(entry),
        };
      }
      return { formatVersion: 1, stack: context.name, revisions: await Promise.all(revisions.map(describe)) };
    }),
  );
}
