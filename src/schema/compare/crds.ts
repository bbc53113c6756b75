import { listAt, textAt } from "../../base/json.js";
import { joinApiVersion, type KubeObject } from "../../manifest/object.js";
import { asResource, type CrdVersion, versionsOf } from "../crd.js";
import { unknownFields } from "../validate/decode.js";
import type { SchemaChangeType } from "./change.js";
import { compareSchemas } from "./fields.js";

export type CrdChangeType =
  | SchemaChangeType
  | "scope-changed"
  | "kind-renamed"
  | "conversion-changed"
  | "storage-changed"
  | "version-added"
  | "version-removed"
  | "version-unserved"
  | "version-deprecated"
  | "subresource-changed";

export interface CrdChange {
  type: CrdChangeType;
  /** Whether some resource or client that worked before may stop working, or behave differently. */
  breaking: boolean;
  version?: string;
  /** As in `spec.ports[*].name`, where `[*]` is every item of a list or value of a map. */
  path?: string;
  /** One line that names the field, but neither the CRD nor the version of a field. */
  message: string;
  /** The test that `touches` runs. Only breaking changes have one. */
  affects?: (resource: KubeObject) => boolean;
}

/** What differs between two releases of one CRD. `old` may be the live one, with its status and defaults. */
export function compareCrds(old: KubeObject, next: KubeObject): CrdChange[] {
  const [before, after] = [versionsOf(old), versionsOf(next)];
  const changes = [...compareIdentity(old, next), ...compareStorage(before, after, next)];
  for (const was of before) {
    const is = after.find(({ name }) => name === was.name);
    if (!is || (was.served && !is.served)) changes.push(versionRemoval(old, was, is !== undefined));
    if (is && ((was.served && is.served) || (was.storage && is.storage))) changes.push(...compareVersions(was, is));
  }
  for (const { name, served } of after) {
    if (!served || before.some((was) => was.name === name && was.served)) continue;
    changes.push({ type: "version-added", breaking: false, version: name, message: `version ${name} is added` });
  }
  return changes;
}

/** Whether this live resource, read at `change.version`, would lose data or be refused because of the change. */
export function touches(change: CrdChange, resource: KubeObject): boolean {
  return change.affects?.(resource) ?? false;
}

const conversionOf = (crd: KubeObject) => textAt(crd, "spec", "conversion", "strategy") ?? "None";

function* compareIdentity(old: KubeObject, next: KubeObject): Iterable<CrdChange> {
  const properties = [
    { type: "scope-changed", noun: "scope", read: (crd: KubeObject) => textAt(crd, "spec", "scope") },
    { type: "kind-renamed", noun: "kind", read: (crd: KubeObject) => textAt(crd, "spec", "names", "kind") },
    { type: "conversion-changed", noun: "conversion", read: conversionOf },
  ] as const;
  for (const { type, noun, read } of properties) {
    if (read(old) === read(next)) continue;
    const message = `the ${noun} changes from ${read(old)} to ${read(next)}`;
    yield type === "conversion-changed"
      ? { type, breaking: false, message }
      : { type, breaking: true, message, affects: () => true };
  }
}

function* compareStorage(before: CrdVersion[], after: CrdVersion[], next: KubeObject): Iterable<CrdChange> {
  const [was, is] = [before, after].map((versions) => versions.find(({ storage }) => storage));
  if (!was || !is || was.name === is.name) return;
  // Without a webhook, conversion only relabels an object, and what the new version lacks is dropped at the next write.
  const affects = (resource: KubeObject) =>
    conversionOf(next) === "None" && unknownFields(resource, asResource(is.schema)).length > 0;
  const message = `the storage version changes from ${was.name} to ${is.name}`;
  yield { type: "storage-changed", breaking: true, version: was.name, message, affects };
}

function versionRemoval(old: KubeObject, { name, served, storage }: CrdVersion, isStillListed: boolean): CrdChange {
  const hasStoredObjects = !isStillListed && (storage || listAt(old, "status", "storedVersions").includes(name));
  const apiVersion = joinApiVersion({ group: textAt(old, "spec", "group") ?? "", version: name });
  return {
    type: isStillListed ? "version-unserved" : "version-removed",
    breaking: served || hasStoredObjects,
    version: name,
    message: `version ${name} is ${isStillListed ? "no longer served" : "removed"}`,
    // Every resource can be read at every version: only its managed fields tell who still writes at this one.
    affects: ({ metadata }) =>
      hasStoredObjects ||
      (served && (metadata.managedFields?.some((entry) => entry.apiVersion === apiVersion) ?? true)),
  };
}

function* compareVersions(was: CrdVersion, is: CrdVersion): Iterable<CrdChange> {
  const version = is.name;
  if (is.deprecated && !was.deprecated) {
    yield { type: "version-deprecated", breaking: false, version, message: `version ${version} is deprecated` };
  }
  for (const name of ["status", "scale"]) {
    const has = is.subresources.includes(name);
    if (has === was.subresources.includes(name)) continue;
    // Once status is a subresource, a status that is written with the object is dropped.
    const breaking = !has || name === "status";
    yield {
      type: "subresource-changed",
      breaking,
      version,
      message: `the ${name} subresource is ${has ? "added" : "removed"}`,
    };
  }
  for (const change of compareSchemas(asResource(was.schema), asResource(is.schema))) yield { ...change, version };
}
