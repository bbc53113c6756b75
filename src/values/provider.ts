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
  /** The Stack's field manager, which tells its objects from those that are about to be adopted. */
  manager: string;
  /** The values that an earlier run made for this operator, and that it did not finish writing. */
  readPending(operator: string): Promise<Values>;
}

/** A value that was generated in this run, for objects that stay in the cluster. */
export interface NewValue {
  name: string;
  /** The ids of the objects that hold it. */
  objects: string[];
  /** Whether stored data could depend on it, as on a password or an encryption key, and unlike on a certificate. */
  mayProtectData: boolean;
}

export interface Provided<Item> {
  /** The same objects in the same order, with `sensitivePaths` on each that was filled in. */
  items: Item[];
  /** Every value that was filled in. */
  values: Values;
  /** Whether some are new and exist nowhere else, so that `values` must be stored before the first write. */
  mustBeStored: boolean;
  newValues: NewValue[];
}

/** Fills in one sort of placeholder in one operator's objects. It writes nothing. */
export type ValueProvider = <Item extends RenderedObject>(
  context: ProviderContext,
  component: NamedComponent,
  items: readonly Item[],
) => Promise<Provided<Item>>;
