import { LadingError } from "../base/errors.js";
import { textAt, withValueAt } from "../base/json.js";
import type { KubeObject } from "../manifest/object.js";
import { isNamespace } from "../manifest/object.js";
import type { InventoryEntry } from "./inventory.js";
import type { Owner } from "./model.js";

/** KEP-3659's label for the members of a set. */
export const PART_OF = "applyset.kubernetes.io/part-of";

/** Each Stack's field manager is this and its name. */
export const MANAGER_PREFIX = "lading/";

/** Holds every Stack's content, inventory and Lease. */
export const SYSTEM_NAMESPACE = "lading-system";

export type Ownership = { by: "us" } | { by: "stack"; name: string } | { by: "others" };

/** The label alone proves nothing, since controllers copy labels. The field manager does. */
export function ownershipOf(live: KubeObject, owner: Owner, entry: InventoryEntry | undefined): Ownership {
  const managers = (live.metadata.managedFields ?? []).map(({ manager = "" }) => manager);
  const label = textAt(live.metadata.labels, PART_OF);
  const otherStack = managers.find((manager) => manager.startsWith(MANAGER_PREFIX) && manager !== owner.manager);
  if (otherStack && label !== owner.applySet) return { by: "stack", name: otherStack.slice(MANAGER_PREFIX.length) };
  // Someone may have replaced the object wholesale, or stripped its managedFields.
  const isRecorded = entry?.seen !== undefined && (label === owner.applySet || entry.seen.uid === live.metadata.uid);
  return managers.includes(owner.manager) || isRecorded ? { by: "us" } : { by: "others" };
}

export function isMarked(live: KubeObject, owner: Owner): boolean {
  return textAt(live.metadata.labels, PART_OF) === owner.applySet;
}

/** Whether our field manager has fields in it. */
export function isManaged(live: KubeObject, owner: Owner): boolean {
  return live.metadata.managedFields?.some(({ manager }) => manager === owner.manager) ?? false;
}

export const hasMarks = (live: KubeObject, owner: Owner) => isMarked(live, owner) || isManaged(live, owner);

export function otherStackError(name: string): LadingError {
  return new LadingError("other-stack", `it belongs to the Stack ${name}`);
}

/**
 * How a live object may be written. A Namespace that is not ours is `shared`, and any other such object is `adopted`,
 * which takes consent. It throws for an object of another Stack.
 */
export function claimOf(live: KubeObject, owner: Owner, entry: InventoryEntry | undefined) {
  const ownership = ownershipOf(live, owner, entry);
  if (ownership.by === "us") return "ours";
  if (isNamespace(live)) return "shared";
  if (ownership.by === "stack") throw otherStackError(ownership.name);
  return "adopted";
}

export function withMarks(object: KubeObject, owner: Owner): KubeObject {
  return withValueAt(object, ["metadata", "labels", PART_OF], owner.applySet);
}
