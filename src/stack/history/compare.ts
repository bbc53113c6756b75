import { mapLimited } from "../../base/async/concurrency.js";
import { groupBy, sortBy, unique } from "../../base/collections.js";
import { sameJson, textAt, valueAt } from "../../base/json.js";
import { isOlder } from "../../base/semver.js";
import { listSome, shorten } from "../../base/text.js";
import type { Action, Change } from "../../install/change.js";
import { diffObjects } from "../../install/plan/object/diff.js";
import { UNVERSIONED } from "../../project/copies.js";
import { type Revision, type StackContext, substitutionsOf } from "../api/stack.js";
import { ifContentMissing } from "../storage/content/chunks.js";
import type { IndexEntry, StoredObjects } from "../storage/revision/encoding.js";
import { entryIn, type IndexedRevision, loadObjects } from "../storage/revision/load.js";

/** What differs between two revisions. */
export interface RevisionDifference {
  /** Each difference in words, such as `cert-manager upgraded from v1.17.0 to v1.18.0`. */
  summary: string[];
  /** The objects that differ, as they were stored: with placeholders, and without the server's defaults. */
  changes: Change[];
}

/**
 * Compares stored content. Without `before`, everything is new. Unless `withAllObjects` is given, objects are compared
 * only for the operators whose version is the same.
 */
export async function compareRevisions(
  context: StackContext,
  before: IndexedRevision | undefined,
  after: IndexedRevision,
  withAllObjects: boolean,
): Promise<RevisionDifference> {
  if (!after.entries || (before && !before.entries))
    return { summary: ["not known, since stored content is lost"], changes: [] };
  const names = unique([...after.entries, ...(before?.entries ?? [])].map(({ name }) => name));
  const operators = await mapLimited(names, 2, async (name) => {
    const [old, next] = [before, after].map((side) => entryIn(side?.entries, name));
    const isCompared =
      old?.rendered !== next?.rendered && (withAllObjects || (old && next && old.version === next.version));
    const objects = isCompared ? await compareObjects(context, name, old, next).catch(ifContentMissing) : undefined;
    return { summary: describeOperator(name, old, next, objects), changes: objects?.changes ?? [] };
  });
  return {
    summary: [
      ...operators.flatMap(({ summary }) => summary),
      ...(before ? describeInputs(before.revision, after.revision) : []),
    ],
    changes: operators.flatMap(({ changes }) => changes),
  };
}

interface ObjectsDifference {
  changes: Change[];
  /** The names of the settings that differ. */
  settings: string[];
}

async function compareObjects(
  context: StackContext,
  operator: string,
  ...sides: (IndexEntry | undefined)[]
): Promise<ObjectsDifference> {
  const [old, next] = await Promise.all(sides.map((entry) => entry && loadObjects(context, entry.rendered, operator)));
  const byId = (stored: StoredObjects | undefined) => {
    for (const item of stored?.items ?? []) context.redactor.addObject(item);
    // Of a chart's two forms, the upgrade is what a later revision applies.
    return new Map(sortBy(stored?.items ?? [], ({ only }) => `${only === "upgrade"}`).map((item) => [item.id, item]));
  };
  const [before, after] = [byId(old), byId(next)];
  const changes = unique([...after.keys(), ...before.keys()]).flatMap((id): Change | [] => {
    const [was, is] = [before.get(id), after.get(id)];
    if (!is) return was ? { operator, action: "delete", ...was.ref } : [];
    if (!was) return { operator, action: "create", ...is.ref };
    return was.digest === is.digest
      ? []
      : { operator, action: "update", ...is.ref, fields: diffObjects(was.object, is.object, is) };
  });
  const keys = old && next ? unique([old, next].flatMap(({ settings }) => Object.keys(settings))) : [];
  return {
    changes,
    settings: keys.filter((key) => !sameJson(valueAt(old?.settings, key), valueAt(next?.settings, key))),
  };
}

function describeOperator(
  name: string,
  old: IndexEntry | undefined,
  next: IndexEntry | undefined,
  objects: ObjectsDifference | undefined,
): string[] {
  if (!next) return [`${name} removed`];
  if (!old) return [`${name}${next.version ? ` ${next.version}` : ""} added`];
  const [from = UNVERSIONED, to = UNVERSIONED] = [old.version, next.version];
  const verb = isOlder(from, to) ? "upgraded" : isOlder(to, from) ? "downgraded" : "moved";
  if (from !== to) return [`${name} ${verb} from ${from} to ${to}`];
  const verbs: Partial<Record<Action, string>> = { create: "added", delete: "removed" };
  const parts = [
    ...[...groupBy(objects?.changes ?? [], ({ action }) => verbs[action] ?? "changed")].map(
      ([done, changes]) =>
        `${listSome(
          changes.map(({ kind, name }) => `${kind} ${name}`),
          3,
        )} ${done}`,
    ),
    ...(objects?.settings ?? []).map((key) => `${key} changed`),
    !objects && old.rendered !== next.rendered && "objects changed",
    old.secrets !== next.secrets && "secrets changed",
    !sameJson(old.needs, next.needs) && "needs changed",
  ].filter(Boolean);
  return parts.length > 0 ? [`${name}: ${parts.join(", ")}`] : [];
}

function describeInputs(before: Revision, after: Revision): string[] {
  const [old, next] = [before, after].map(substitutionsOf);
  const show = (value: string | undefined) => (value === undefined ? "unset" : JSON.stringify(shorten(value, 60)));
  const variables = unique([old, next].flatMap((side) => Object.keys(side ?? {}))).flatMap((key) => {
    const [was, is] = [old, next].map((side) => textAt(side, key));
    return was === is ? [] : `${key} changed from ${show(was)} to ${show(is)}`;
  });
  const handedOver = (after.unmanagedCustomResourceDefinitions ?? []).filter(
    (name) => !before.unmanagedCustomResourceDefinitions?.includes(name),
  );
  return [...variables, ...(handedOver.length > 0 ? [`${listSome(handedOver)} no longer managed`] : [])];
}
