import type { Path } from "../../../base/json.js";
import { isRecord, sameJson, valueAt, withValueAt } from "../../../base/json.js";
import type { KubeObject } from "../../../manifest/object.js";
import { splitApiVersion } from "../../../manifest/object.js";
import { entriesOf, fieldsOwnedBy, ownsField } from "../../apply/field-sets.js";
import { crdVersion } from "../../crds.js";

// The server stores a CRD's defaults in each resource, where they stay when the CRD changes.

function schemaFor({ apiVersion }: Pick<KubeObject, "apiVersion">, crd: KubeObject): unknown {
  return valueAt(crdVersion(crd, splitApiVersion(apiVersion).version), "schema", "openAPIV3Schema");
}

function childSchema(schema: unknown, step: Path[number]): unknown {
  if (typeof step === "number") return valueAt(schema, "items");
  return valueAt(schema, "properties", step) ?? valueAt(schema, "additionalProperties");
}

/** The schema of a resource's field, if the CRD has that field. */
export function fieldSchema(resource: KubeObject, crd: KubeObject, path: Path): unknown {
  return path.reduce(childSchema, schemaFor(resource, crd));
}

/** The fields that only the CRD's defaults set, inner ones first: they equal the default, and no manager owns them. */
export function defaultedPaths(resource: KubeObject, crd: KubeObject): Path[] {
  if (entriesOf(resource).length === 0) return [];
  const owned = fieldsOwnedBy(resource, () => true);
  const found: Path[] = [];
  /** Gives the value without its defaulted fields. */
  function visit(value: unknown, schema: unknown, path: Path): unknown {
    if (Array.isArray(value))
      return value.map((item, index) => visit(item, childSchema(schema, index), [...path, index]));
    if (!isRecord(value) || !schema) return value;
    const entries = Object.entries(value).flatMap(([key, part]) => {
      const [field, at] = [childSchema(schema, key), [...path, key]];
      const [rest, byDefault] = [visit(part, field, at), valueAt(field, "default")];
      const isDefault = byDefault !== undefined && (sameJson(part, byDefault) || sameJson(rest, byDefault));
      if (!isDefault || ownsField(owned, resource, at)) return [[key, rest]];
      found.push(at);
      return [];
    });
    return Object.fromEntries(entries);
  }
  visit(resource, schemaFor(resource, crd), []);
  return found;
}

export function withoutDefaults(resource: KubeObject, crd: KubeObject): KubeObject {
  return defaultedPaths(resource, crd).reduce((rest, path) => withValueAt(rest, path, undefined), resource);
}
