import { textAt, withValueAt } from "../base/json.js";
import type { KubeObject } from "../manifest/object.js";
import type { InventoryEntry } from "./inventory.js";
import type { Owner } from "./model.js";

/** KEP-3659's label for the members of a set. */
export const PART_OF = "applyset.kubernetes.io/part-of";

/** Each Stack's field manager is this and its name. */
export const MANAGER_PREFIX = "lading/";

export type Ownership = { by: "us" } | { by: "stack"; name: string } | { by: "others" };

/** The label alone proves nothing, since controllers copy labels. The field manager does. */
export function ownershipOf(live: KubeObject, owner: Owner, entry: InventoryEntry | undefined): Ownership {
  const managers = (live.metadata.managedFields ?? []).map(({ manager = "" }) => manager);
  const label = textAt(live.metadata.labels, PART_OF);
  const rival = managers.find((manager) => manager.startsWith(MANAGER_PREFIX) && manager !== owner.manager);
  if (rival && label !== owner.applySet) return { by: "stack", name: rival.slice(MANAGER_PREFIX.length) };
  // Someone may have replaced the object wholesale, or stripped its managedFields.
  const isRecorded = entry?.seen !== undefined && (label === owner.applySet || entry.seen.uid === live.metadata.uid);
  return managers.includes(owner.manager) || isRecorded ? { by: "us" } : { by: "others" };
}

export function isMarked(live: KubeObject, owner: Owner): boolean {
  return textAt(live.metadata.labels, PART_OF) === owner.applySet;
}

export function withMarks(object: KubeObject, owner: Owner): KubeObject {
  return withValueAt(object, ["metadata", "labels", PART_OF], owner.applySet);
}
