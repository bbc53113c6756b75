import type { Topic as DiffTopic } from "../../../inspect/diff/summary.js";
import type { InstallOrder } from "../../../install/order/stages.js";
import type { Line } from "../../terminal.js";

export type Tone = "good" | "warn" | "bad" | "plain";

export type Topic = DiffTopic | "consents" | "resources" | "restarts";

/** What every page is made of. All text in it is shown as text. */
export interface Page {
  /** Such as `Route`. */
  kind: string;
  /** Such as the Stack, the environment and the cluster. */
  subject: string[];
  verdict: { tone: Tone; headline: string; details: string[] };
  /** If it is set, the cards are steps in their order, and a timeline with this title leads to them. */
  timeline?: string | undefined;
  cards: Card[];
  order?: InstallOrder | undefined;
  notes: { title: string; lines: readonly string[] }[];
}

/** One operator, or one step. */
export interface Card {
  title: string;
  /** Such as `v1.2.0 → v1.3.0`. */
  change?: string | undefined;
  tone: Tone;
  /** Such as `2 to create, 14 to update`. */
  counts?: string | undefined;
  /** A few words on how it went. */
  status?: string | undefined;
  /** The number that a timeline gives it. */
  step?: number | undefined;
  isKubernetes?: boolean | undefined;
  groups: Group[];
  remark?: string | undefined;
}

export interface Group {
  topic: Topic;
  title: string;
  entries: Entry[];
}

export interface Entry {
  /** `!` calls for attention, `+` is new, `-` is gone and `~` is changed. */
  mark: "!" | "+" | "-" | "~";
  text: string;
  /** Live resources that it is about. */
  resources?: readonly string[] | undefined;
  /** Shown below it. */
  details?: readonly string[] | undefined;
  /** Changed fields, which fold. */
  lines?: readonly Line[] | undefined;
}
