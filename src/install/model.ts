import type { LadingError, ObjectRef } from "../base/errors.js";
import type { Report } from "../base/events.js";
import type { Path } from "../base/json.js";
import type { Cluster } from "../kube/cluster.js";
import type { Discovery } from "../kube/discovery.js";
import type { ResourceType } from "../kube/resources.js";
import type { HookEvent } from "../manifest/hooks.js";
import type { KubeObject } from "../manifest/object.js";
import type { RenderedObject, RenderedOperator } from "../render/model.js";
import type { Inventory, InventoryEntry } from "./inventory.js";
import type { Graph } from "./order/graph.js";
import type { Consents, Requirement } from "./policy/consents.js";

/** An item with the digest of its object. */
export interface DesiredObject extends RenderedObject {
  digest: string;
}

export interface DesiredOperator extends RenderedOperator {
  /** Covers its objects and settings, but not its name or version. */
  digest: string;
}

/** What a cluster should hold. */
export interface DesiredState {
  operators: DesiredOperator[];
  items: DesiredObject[];
  /** Names of CRDs that someone else owns. */
  unmanaged: string[];
}

/** Who we are to the API server. */
export interface Owner {
  manager: string;
  /** The value of the ApplySet label. */
  applySet: string;
}

/** What planning and applying both work with. */
export interface Session {
  cluster: Cluster;
  discovery: Discovery;
  owner: Owner;
  target: DesiredState;
  inventory: Inventory;
  consents: Consents;
  /** The operators to touch. Without it, all of them. */
  only?: readonly string[] | undefined;
  isRollback?: boolean | undefined;
  /** The items of an operator's earlier content, by the digest that the inventory has for it. */
  recall(digest: string): Promise<DesiredObject[]>;
  /** Gives recalled items their values that are made at install time, so that a delete hook can be written. */
  complete?: ((items: DesiredObject[], digest: string) => Promise<DesiredObject[]>) | undefined;
  signal: AbortSignal;
  report: Report;
}

export type Action = "create" | "update" | "replace" | "adopt" | "delete" | "keep" | "unchanged" | "unknown";

/** One field's difference. A side is absent where the field is. */
export interface FieldChange {
  path: string;
  before?: unknown;
  after?: unknown;
}

/** What happens to one object. */
export interface Change extends ObjectRef {
  operator: string;
  action: Action;
  /** Nothing knows its kind yet, so it is shown exactly as written. */
  unresolved?: true;
  /** The manifest is as it was last applied, and someone changed or deleted the object. */
  drift?: true;
  fields?: FieldChange[];
  notes?: string[];
  /** Set by an apply. `skipped` means that something it depends on failed. */
  outcome?: "done" | "failed" | "skipped";
}

/** The plan for an object that is wanted. */
export interface Step {
  item: DesiredObject;
  change: Change;
  /** Absent while nothing serves or defines the kind. */
  type?: ResourceType | undefined;
  /** The object as it was read: at least its metadata. */
  live?: KubeObject | undefined;
  /** The object could not be read, so who owns it is settled when it is written. */
  deferred?: true;
  /** It exists, and we use it without owning it. */
  borrowed?: true;
  /** Its CRD is someone else's. `release` says that our marks are still on it. */
  unmanaged?: { release: boolean };
  /** The CRD loses these versions, and its resources are rewritten first. */
  migrate?: string[];
  /** These parts are first written whole, since an apply would merge them into something invalid. */
  overwrite?: Path[];
  /** A dry run failed in a way that an earlier write of this run may cure. */
  doubt?: LadingError;
  /** The CRD had to be dry-run, which an up-to-date inventory would have saved. */
  wasCostly?: true;
}

/** The plan for an object that is no longer wanted. */
export interface Removal {
  entry: InventoryEntry;
  change: Change;
  /** `release` takes our marks off, and `keep` leaves them on. */
  how: "delete" | "keep" | "release";
  /** Both are absent if the object could not be read. */
  type?: ResourceType | undefined;
  live?: KubeObject | undefined;
}

/** The hooks that one operator runs in one phase, in their order. */
export interface HookRun {
  operator: string;
  phase: `${"pre" | "post"}-${HookEvent}`;
  items: DesiredObject[];
}

export interface InstallPlan {
  steps: Step[];
  removals: Removal[];
  /** Entries of the inventory whose objects are gone, or are no longer ours. */
  forgotten: string[];
  hooks: HookRun[];
  graph: Graph;
  requirements: Requirement[];
  /** Why the plan cannot be applied, whatever is consented to. */
  faults: LadingError[];
}

export function isSelected({ only }: Pick<Session, "only">, operator: string): boolean {
  return only === undefined || only.includes(operator);
}

export function addNote(change: Change, note: string): void {
  change.notes = [...(change.notes ?? []), note];
}

export function needsWrite({ change, unmanaged }: Step): boolean {
  return unmanaged ? unmanaged.release : change.action !== "unchanged";
}

/** Whether applying the plan would write to any of its objects. */
export function changesCluster({ steps, removals, hooks }: InstallPlan): boolean {
  return steps.some(needsWrite) || hooks.length > 0 || removals.some(({ how }) => how !== "keep");
}

/** An unmanaged CRD shows only in the plan that lets go of it. */
export function changesOf({ steps, removals }: InstallPlan): Change[] {
  return [...steps.filter((step) => step.unmanaged?.release ?? true), ...removals].map(({ change }) => change);
}
