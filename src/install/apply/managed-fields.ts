import { isRecord, parseJson, recordAt, sameJson, setOwn, valueAt, withValueAt } from "../../base/json.js";
import { isApiError } from "../../kube/api-error.js";
import { type Address, getObject, patchObject } from "../../kube/resources.js";
import { isSecret, type KubeObject, type ManagedFieldsEntry } from "../../manifest/object.js";
import type { Owner, Session } from "../model.js";
import { isMarked, PART_OF } from "../ownership.js";

type FieldSet = Record<string, unknown>;
type Connection = Pick<Session, "cluster" | "owner" | "signal">;

/** The API server's own name for fields whose writer it does not know. */
const NOBODY = "before-first-apply";

/** The field managers of Helm, kubectl, Argo CD and Flux. Adoption takes their place, and no other manager's. */
const INSTALLERS =
  /^(helm|kubectl(-client-side-apply|-create|-replace|-last-applied|-applyset)?|(argocd|helm|kustomize)-controller)$/;

export function isInstaller({
  manager = "",
  subresource,
}: {
  manager?: string;
  subresource?: string | undefined;
}): boolean {
  return !subresource && (manager === NOBODY || INSTALLERS.test(manager));
}

const entriesOf = (object: KubeObject) => object.metadata.managedFields ?? [];

function union(sets: readonly unknown[]): FieldSet {
  const all: FieldSet = {};
  for (const set of sets) {
    for (const [key, inner] of Object.entries(recordAt(set))) setOwn(all, key, union([valueAt(all, key), inner]));
  }
  return all;
}

export function fieldsOwnedBy(object: KubeObject, test: (entry: ManagedFieldsEntry) => boolean): FieldSet {
  return union(entriesOf(object).flatMap((entry) => (test(entry) ? [entry.fieldsV1] : [])));
}

/** Reads the entries, and writes back what `rewrite` makes of them, unless the object changed in between. */
async function rewriteEntries(
  { cluster, owner, signal }: Connection,
  address: Address,
  rewrite: (live: KubeObject) => { managedFields: ManagedFieldsEntry[]; labels?: Record<string, null> } | undefined,
): Promise<void> {
  for (;;) {
    const live = await getObject(cluster, address, { signal, metadataOnly: true });
    const next = live && rewrite(live);
    if (!live || !next) return;
    // The server ignores an empty list, and takes one empty entry to mean it.
    const managedFields = next.managedFields.length > 0 ? next.managedFields : [{}];
    const metadata = { ...next, managedFields, resourceVersion: live.metadata.resourceVersion };
    try {
      await patchObject(cluster, address, { metadata }, { manager: owner.manager, signal, metadataOnly: true });
      return;
    } catch (error) {
      if (!isApiError(error, "conflict", "not-found")) throw error;
    }
  }
}

function combine(live: KubeObject, test: (entry: ManagedFieldsEntry) => boolean, as: ManagedFieldsEntry) {
  const entry = { apiVersion: live.apiVersion, fieldsType: "FieldsV1", fieldsV1: fieldsOwnedBy(live, test), ...as };
  return { entry, others: entriesOf(live).filter((other) => !test(other)) };
}

/** The set without the keys of a Secret for which `wanted` has no value. They must not become ours to wipe. */
export function withoutFilledIn(set: FieldSet, wanted: KubeObject): FieldSet {
  if (!isSecret(wanted)) return set;
  const hasValue = (key: string) =>
    ["data", "stringData"].some((field) => valueAt(wanted, field, key.slice("f:".length)));
  const ours = Object.entries(recordAt(set, "f:data")).filter(([key]) => key !== "." && hasValue(key));
  return withValueAt(set, ["f:data"], ours.length > 0 ? Object.fromEntries(ours) : undefined);
}

/**
 * Makes the known installers' fields ours, so that the next apply removes those that we do not set. Without
 * `installers` it folds in only what we set by a patch, which would otherwise conflict with our own apply.
 */
export function foldManagers(
  connection: Connection,
  address: Address,
  wanted: KubeObject,
  installers: boolean,
): Promise<void> {
  const { manager } = connection.owner;
  const isFolded = (entry: ManagedFieldsEntry) => entry.manager === manager || (installers && isInstaller(entry));
  return rewriteEntries(connection, address, (live) => {
    const { entry, others } = combine(live, isFolded, { manager, operation: "Apply" });
    const fieldsV1 = installers ? withoutFilledIn(entry.fieldsV1, wanted) : entry.fieldsV1;
    const spared = Object.keys(recordAt(entry.fieldsV1, "f:data")).filter(
      (key) => key !== "." && !valueAt(fieldsV1, "f:data", key),
    );
    const rest = { "f:data": Object.fromEntries(spared.map((key) => [key, {}])) };
    const left = spared.length > 0 ? [{ ...entry, manager: "filled-in", operation: "Update", fieldsV1: rest }] : [];
    return { managedFields: [...others, ...left, { ...entry, fieldsV1 }] };
  });
}

/** Moves every entry to the version in `address`, since one that names a version that no longer fits breaks all applies. */
export function repairVersions(connection: Connection, address: Address): Promise<void> {
  const { apiVersion } = address.type;
  return rewriteEntries(connection, address, (live) => {
    if (entriesOf(live).every((entry) => entry.apiVersion === apiVersion)) return undefined;
    // A manager has one entry for each version that it updated through, and these now fall together.
    const merged = new Map<string, ManagedFieldsEntry>();
    for (const entry of entriesOf(live)) {
      const key = `${entry.manager} ${entry.operation} ${entry.subresource}`;
      merged.set(key, { ...entry, apiVersion, fieldsV1: union([merged.get(key)?.fieldsV1, entry.fieldsV1]) });
    }
    return { managedFields: [...merged.values()] };
  });
}

export function hasMarks(live: KubeObject, owner: Owner): boolean {
  return isMarked(live, owner) || entriesOf(live).some(({ manager }) => manager === owner.manager);
}

/**
 * Takes our label and our field manager off. With `forAdoption` our fields stay listed under no name, so that whoever
 * adopts the object can remove them; without it they belong to nobody, and the next owner meets no conflict.
 */
export function release(connection: Connection, address: Address, forAdoption: boolean): Promise<void> {
  const { owner } = connection;
  const isOurs = ({ manager }: ManagedFieldsEntry) => manager === owner.manager || (forAdoption && manager === NOBODY);
  return rewriteEntries(connection, address, (live) => {
    if (!hasMarks(live, owner)) return undefined;
    const { entry, others } = combine(live, isOurs, { manager: NOBODY, operation: "Update" });
    const managedFields = forAdoption ? [...others, entry] : others;
    return isMarked(live, owner) ? { managedFields, labels: { [PART_OF]: null } } : { managedFields };
  });
}

/** `value` without the fields that are in `dropped` and not in `kept`. */
export function withoutFields(value: unknown, dropped: FieldSet, kept: FieldSet): unknown {
  const visit = (key: string | undefined, part: unknown): unknown[] => {
    if (key === undefined || !Object.hasOwn(dropped, key)) return [part];
    const inner = recordAt(dropped, key);
    const isWhole = Object.keys(inner).length === 0 || "." in inner;
    return isWhole && !Object.hasOwn(kept, key) ? [] : [withoutFields(part, inner, recordAt(kept, key))];
  };
  if (Array.isArray(value))
    return value.flatMap((item) =>
      visit(
        Object.keys(dropped).find((key) => names(key, item)),
        item,
      ),
    );
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, part]) => visit(`f:${key}`, part).map((left) => [key, left])),
  );
}

/** Only those fields of `value` that are in the set. An item of a keyed list stays or goes whole. */
export function onlyFields(value: unknown, set: FieldSet): unknown {
  const keys = Object.keys(set).filter((key) => key !== ".");
  if (keys.length === 0) return "." in set && isRecord(value) ? {} : value;
  if (Array.isArray(value)) return value.filter((item) => keys.some((key) => names(key, item)));
  const owned = Object.entries(recordAt(value)).filter(([key]) => Object.hasOwn(set, `f:${key}`));
  return Object.fromEntries(owned.map(([key, part]) => [key, onlyFields(part, recordAt(set, `f:${key}`))]));
}

/** Whether a key of a field set, such as `k:{"name":"a"}`, stands for this item of a list. */
function names(key: string, item: unknown): boolean {
  if (key.startsWith("v:")) return sameJson(parseJson(key.slice(2)), item);
  if (!key.startsWith("k:")) return false;
  return Object.entries(recordAt(parseJson(key.slice(2)))).every(([field, value]) =>
    sameJson(valueAt(item, field), value),
  );
}
