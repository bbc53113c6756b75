import type { KubeObject } from "../../manifest/object.js";
import { idOf } from "../../manifest/object.js";
import type { Change } from "../change.js";
import type { ReadonlyInventory } from "../inventory.js";
import type { InstallPlan, Removal, Step } from "../plan/model.js";

/** What became of one object. */
export interface ChangeSetEntry {
  id: string;
  /** The planned change, with its `outcome` and whatever was only found out during the run. */
  change: Change;
  /** The object as the run last read or wrote it: at least its metadata. */
  live: KubeObject | undefined;
}

/** What a run did. It gives one also when it fails halfway. */
export interface ChangeSet {
  /** One for each step and removal of the plan. */
  entries: ChangeSetEntry[];
  inventory: ReadonlyInventory;
  /** Absent if the whole plan was executed. */
  failure?: { error: unknown } | undefined;
}

/** Is called each time that a run learns what becomes of a change of its plan. */
export type OnChange = (planned: Change, actual: Change) => void;

/** Collects a change set while a plan runs. */
export class ChangeRecorder {
  readonly #entries: Map<Step | Removal, ChangeSetEntry>;
  readonly #onChange: OnChange | undefined;

  constructor({ steps, removals }: InstallPlan, onChange?: OnChange) {
    this.#entries = new Map<Step | Removal, ChangeSetEntry>([
      ...steps.map((step) => [step, { id: step.item.id, change: step.change, live: step.live }] as const),
      ...removals.map((one) => [one, { id: idOf(one.entry.ref), change: one.change, live: one.live }] as const),
    ]);
    this.#onChange = onChange;
  }

  get entries(): ChangeSetEntry[] {
    return [...this.#entries.values()];
  }

  outcomeOf(planned: Step | Removal): Change["outcome"] {
    return this.#entries.get(planned)?.change.outcome;
  }

  record(planned: Step | Removal, update: Partial<ChangeSetEntry>): void {
    const entry = this.#entries.get(planned);
    if (entry) this.#entries.set(planned, { ...entry, ...update });
    if (update.change) this.#onChange?.(planned.change, update.change);
  }

  finish(planned: Step | Removal, outcome: NonNullable<Change["outcome"]>): void {
    this.record(planned, { change: { ...(this.#entries.get(planned) ?? planned).change, outcome } });
  }
}
