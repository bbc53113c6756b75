import { sha256 } from "../base/digest.js";
import type { ObjectRef } from "../base/errors.js";
import { canonicalJson } from "../base/json.js";
import type { KubeObject } from "../manifest/object.js";

/** Enough of an object's metadata to tell, later, that nobody has changed it. */
export interface Fingerprint {
  uid?: string | undefined;
  resourceVersion?: string | undefined;
  /** Covers the generation and the metadata. Only a kind that counts generations has it. */
  shape?: string | undefined;
}

/** An object that we made, or may have: it is recorded before it is first written. */
export interface InventoryEntry {
  ref: ObjectRef;
  operator: string;
  /** The digest of the operator's content when this was last written or found unchanged. */
  from?: string | undefined;
  /** The digest of the manifest at that time, with the fields that were ignored. */
  applied?: string | undefined;
  seen?: Fingerprint | undefined;
  /** It was wanted in a run that got through to the end. */
  settled?: true | undefined;
  /** Why it was left in place when it was no longer wanted. */
  kept?: string | undefined;
  hook?: true | undefined;
  /** It holds values that were made at install time. */
  volatile?: true | undefined;
}

export interface OperatorRecord {
  /** The content that was last fully applied. Absent until one has been. */
  digest?: string | undefined;
  version?: string | undefined;
  needs: string[];
  /** A run has started to apply other content since, and none has finished. */
  unfinished?: true | undefined;
  /** The version that it started on. */
  attempted?: string | undefined;
  /** The hook phases that have finished on the way to another content. */
  hooksDone?: { digest: string; phases: string[] } | undefined;
}

/** What earlier runs did. Pruning goes by this and not by labels, since controllers copy labels. */
export interface Inventory {
  entries: Map<string, InventoryEntry>;
  operators: Map<string, OperatorRecord>;
}

export function emptyInventory(): Inventory {
  return { entries: new Map(), operators: new Map() };
}

export function fingerprintOf({ metadata }: KubeObject): Fingerprint {
  const { uid, resourceVersion, managedFields = [], ...rest } = metadata;
  if (!metadata.generation) return { uid, resourceVersion };
  const writers = managedFields.filter((entry) => entry.subresource !== "status");
  return { uid, shape: sha256(canonicalJson([rest, writers])).slice(0, 32) };
}

export function isApplied(record: OperatorRecord | undefined, operator: { digest: string }): boolean {
  return record?.digest === operator.digest && !record.unfinished;
}

/** An operator's record, also if the operator has only been renamed since. */
export function recordOf(
  inventory: Inventory,
  operator: { name: string; digest: string },
  wanted: readonly { name: string }[],
): OperatorRecord | undefined {
  const isFormerSelf = ([name, record]: [string, OperatorRecord]) =>
    record.digest === operator.digest && !wanted.some((other) => other.name === name);
  return inventory.operators.get(operator.name) ?? [...inventory.operators].find(isFormerSelf)?.[1];
}
