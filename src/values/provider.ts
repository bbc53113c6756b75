import type { Report } from "../base/events.js";
import type { Cluster } from "../kube/cluster.js";
import type { NamedComponent } from "../project/component.js";
import type { RenderedObject } from "../render/model.js";

/** Values by the names that placeholders have for them. */
export type Values = ReadonlyMap<string, string>;

export interface ProviderContext {
  cluster: Cluster;
  signal: AbortSignal;
  report: Report;
  /** The values that an earlier run made for this operator, and that it did not finish writing. */
  readPending(operator: string): Promise<Values>;
}

export interface Provided<Item> {
  /** The same objects in the same order, with `sensitivePaths` on each that was filled in. */
  items: Item[];
  /** Every value that was filled in. */
  values: Values;
  /** Whether some are new and exist nowhere else, so that `values` must be stored before the first write. */
  mustBeStored: boolean;
}

/** Fills in one sort of placeholder in one operator's objects. It writes nothing. */
export type ValueProvider = <Item extends RenderedObject>(
  context: ProviderContext,
  component: NamedComponent,
  items: readonly Item[],
) => Promise<Provided<Item>>;
