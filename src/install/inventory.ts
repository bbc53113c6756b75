import { cached } from "../base/collections.js";
import { sha256 } from "../base/digest.js";
import type { ObjectRef } from "../base/errors.js";
import { canonicalJson, sameJson, withValueAt } from "../base/json.js";
import type { KubeObject } from "../manifest/object.js";
import type { ReleaseForm } from "../manifest/release-forms.js";

/** Enough of an object's metadata to tell, later, that nobody has changed it. */
export interface Fingerprint {
  uid?: string | undefined;
  resourceVersion?: string | undefined;
  /** A digest of the metadata, which a write to the status does not change. Only objects with a generation have it. */
  shape?: string | undefined;
}

/** An object that we made, or may have: it is recorded before it is first written. These fields are a stored format. */
export interface InventoryEntry {
  readonly ref: ObjectRef;
  readonly operator: string;
  /** The digest of the operator's content when this was last written or found unchanged. */
  readonly from?: string | undefined;
  /** The digest of the manifest at that time, with the fields that were ignored. */
  readonly applied?: string | undefined;
  readonly seen?: Fingerprint | undefined;
  /** Fields that the manifest has changed, and that were left to another manager all the same. */
  readonly unapplied?: readonly string[] | undefined;
  /** A run that succeeded has installed it. A CRD or a Job loses this if a later run finds it not ready. */
  readonly settled?: true | undefined;
  /** Why it was left in place when it was no longer desired. */
  readonly kept?: string | undefined;
  readonly hook?: true | undefined;
  /** It holds values that were filled in at install time. */
  readonly volatile?: true | undefined;
}

/** Enough to tell that an operator's secrets have changed, and nothing to tell what they are. */
export interface SecretsRecord {
  readonly salt: string;
  /** Their scrypt hash. Absent until they have been fully applied. */
  readonly hash?: string | undefined;
  /** How often they have changed while the content stayed. */
  readonly rotations?: number | undefined;
}

export interface OperatorRecord {
  /** The content that was last fully applied. Absent until one has been. */
  readonly digest?: string | undefined;
  readonly version?: string | undefined;
  readonly needs: readonly string[];
  /** The form that was last applied, or started on, if its chart has two. */
  readonly form?: ReleaseForm | undefined;
  readonly secrets?: SecretsRecord | undefined;
  /** The Helm releases that its objects were adopted from, each as `namespace/name`. */
  readonly adoptedFrom?: readonly string[] | undefined;
  /** A run has started to apply other content since, and none has finished. */
  readonly unfinished?: true | undefined;
  /** The version that the unfinished run was installing. */
  readonly attempted?: string | undefined;
  /** The hook phases that were run or skipped on the way to the content with this digest. */
  readonly hooksDone?: { digest: string; phases: readonly string[] } | undefined;
  /**
   * The hook phases of the content with this digest that a run did not wait for, and that nobody has seen succeed
   * since.
   */
  readonly hooksUnconfirmed?: { digest: string; phases: Readonly<Record<string, "started" | "failed">> } | undefined;
}

/** What earlier runs did. Pruning goes by this and not by labels, since controllers copy labels. */
export interface ReadonlyInventory {
  /** By the object's id. */
  readonly entries: ReadonlyMap<string, InventoryEntry>;
  readonly operators: ReadonlyMap<string, OperatorRecord>;
}

export interface Inventory extends ReadonlyInventory {
  readonly entries: Map<string, InventoryEntry>;
  readonly operators: Map<string, OperatorRecord>;
}

export const EMPTY_INVENTORY: ReadonlyInventory = { entries: new Map(), operators: new Map() };

export function copyInventory({ entries, operators }: ReadonlyInventory): Inventory {
  return { entries: new Map(entries), operators: new Map(operators) };
}

/** The Deployment controller sets this a moment after each rollout starts, with a write to the status. */
const ROLLOUT_NUMBER = ["metadata", "annotations", "deployment.kubernetes.io/revision"];

const fingerprints = new WeakMap<KubeObject, Fingerprint>();

export function fingerprintOf(object: KubeObject): Fingerprint {
  return cached(fingerprints, object, () => {
    const { metadata } = withValueAt(object, ROLLOUT_NUMBER, undefined);
    const isEmpty = Object.keys(metadata.annotations ?? {}).length === 0;
    return fingerprintOfMetadata(isEmpty ? withValueAt(metadata, ["annotations"], undefined) : metadata);
  });
}

/**
 * Whether nobody has changed the object since `seen` was taken. Release 1 left the rollout's number in its
 * fingerprints.
 */
export function hasFingerprint(object: KubeObject, seen: Fingerprint | undefined): boolean {
  return sameJson(fingerprintOf(object), seen) || sameJson(fingerprintOfMetadata(object.metadata), seen);
}

function fingerprintOfMetadata(metadata: KubeObject["metadata"]): Fingerprint {
  const { uid, resourceVersion, managedFields = [], ...rest } = metadata;
  if (!metadata.generation) return { uid, resourceVersion };
  const writers = managedFields.filter((entry) => entry.subresource !== "status");
  return { uid, shape: sha256(canonicalJson([rest, writers])).slice(0, 32) };
}

type Content = { digest: string; secrets?: SecretsRecord | undefined };

export function isApplied(record: OperatorRecord | undefined, operator: Content): boolean {
  return record?.digest === operator.digest && !record.unfinished && !isRotated(record, operator);
}

/** Whether the operator's secrets are known to differ from those that were last applied. */
export function isRotated(record: OperatorRecord | undefined, { secrets }: Content): boolean {
  return Boolean(record?.secrets?.hash && secrets?.hash && record.secrets.hash !== secrets.hash);
}

/** What `hooksDone` has as its digest. Hooks that ran with other secrets must run again. */
export const hooksKeyOf = ({ digest, secrets }: Content) => (secrets?.hash ? `${digest} ${secrets.hash}` : digest);

/** An operator's record, also if the operator has only been renamed since. */
export function recordOf(
  inventory: ReadonlyInventory,
  operator: { name: string; digest: string },
  desired: readonly { name: string }[],
): OperatorRecord | undefined {
  const isUnderOldName = ([name, record]: [string, OperatorRecord]) =>
    record.digest === operator.digest && !desired.some((other) => other.name === name);
  return inventory.operators.get(operator.name) ?? [...inventory.operators].find(isUnderOldName)?.[1];
}

/** The digest in `hooksDone` of an operator that is being removed. */
export const REMOVED = "removed";
