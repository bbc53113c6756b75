import { groupBy } from "../../../base/collections.js";
import type { Path } from "../../../base/json.js";
import { isRecord, sameJson, valueAt } from "../../../base/json.js";
import { isApiError } from "../../../kube/api-error.js";
import { listPages } from "../../../kube/resources.js";
import type { KubeObject } from "../../../manifest/object.js";
import { idOf, refOf, splitApiVersion } from "../../../manifest/object.js";
import type { CrdChange } from "../../../schema/compare/crds.js";
import { entriesOf, fieldsOwnedBy, ownsField, withoutFields } from "../../apply/field-sets.js";
import { crdVersion, typeDefinedBy, versionNames } from "../../crds.js";
import type { Owner } from "../../model.js";
import { qualifiedName } from "../../policy/contents.js";
import type { PlanContext } from "../context.js";

/** It brings a CEL evaluator and a pattern engine, which a plan that changes no CRD should not wait for. */
export const loadComparison = () => import("../../../schema/compare/crds.js");

/** The names of the live resources that each change touches, or `undefined` where they cannot be read. */
export async function findTouched(
  { connection, request }: PlanContext,
  crd: KubeObject,
  changes: readonly CrdChange[],
): Promise<Map<CrdChange, string[] | undefined>> {
  const { cluster, owner, signal } = connection;
  const { touches } = await loadComparison();
  const touched = new Map<CrdChange, string[] | undefined>();
  const served = versionNames(crd, "served");
  const desired = new Set(request.desired.items.map(({ id }) => id));
  // A version that is withdrawn as a whole shows in any other, which may spare a conversion.
  const readAt = ({ version = "", path }: CrdChange) =>
    path !== undefined && served.includes(version) ? version : undefined;

  function isTouched(change: CrdChange, resource: KubeObject): boolean {
    const isRewritten = desired.has(idOf(refOf(resource)));
    if (change.type === "field-removed") {
      const chosen = withoutDefaults(resource, crd);
      return touches(change, isRewritten ? withoutOurFields(chosen, owner) : chosen);
    }
    // This run rewrites its own resources, but it cannot apply over a value of the wrong type.
    const isMended = isRewritten && change.path !== undefined && change.type !== "type-changed";
    return !isMended && touches(change, resource);
  }

  for (const [version, group] of served.length > 0 ? groupBy(changes, readAt) : []) {
    try {
      for await (const { items } of listPages(cluster, { type: typeDefinedBy(crd, version) }, { signal })) {
        for (const change of group) {
          const names = items.filter((resource) => isTouched(change, resource)).map(qualifiedName);
          if (names.length > 0) touched.set(change, [...(touched.get(change) ?? []), ...names]);
        }
      }
    } catch (error) {
      if (!isApiError(error, "webhook-unreachable", "forbidden", "stored-object-mismatch", "not-served")) throw error;
      for (const change of group) touched.set(change, undefined);
    }
  }
  return touched;
}

function withoutOurFields(resource: KubeObject, { manager }: Owner): KubeObject {
  const ours = fieldsOwnedBy(resource, (entry) => entry.manager === manager);
  const others = fieldsOwnedBy(resource, (entry) => entry.manager !== manager);
  return withoutFields(resource, ours, others) as KubeObject;
}

/** The resource without the values that only the CRD's defaults set: they equal the default, and no manager owns them. */
function withoutDefaults(resource: KubeObject, crd: KubeObject): KubeObject {
  if (entriesOf(resource).length === 0) return resource;
  const owned = fieldsOwnedBy(resource, () => true);
  function visit(value: unknown, schema: unknown, path: Path): unknown {
    if (Array.isArray(value))
      return value.map((item, index) => visit(item, valueAt(schema, "items"), [...path, index]));
    if (!isRecord(value) || !schema) return value;
    const entries = Object.entries(value).flatMap(([key, part]) => {
      const field = valueAt(schema, "properties", key) ?? valueAt(schema, "additionalProperties");
      const [at, byDefault] = [[...path, key], valueAt(field, "default")];
      const rest = visit(part, field, at);
      const isDefault = byDefault !== undefined && (sameJson(part, byDefault) || sameJson(rest, byDefault));
      return isDefault && !ownsField(owned, resource, at) ? [] : [[key, rest]];
    });
    return Object.fromEntries(entries);
  }
  const version = crdVersion(crd, splitApiVersion(resource.apiVersion).version);
  return visit(resource, valueAt(version, "schema", "openAPIV3Schema"), []) as KubeObject;
}
