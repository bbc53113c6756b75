import { applyObject, CRDS } from "../../src/kube/resources.js";
import { untilEstablished } from "../support/crds.js";

/** Defines a cluster-scoped Widget with a free-form spec in `group`, waits until it is served, and gives its type. */
export async function defineWidgets(
  cluster,
  group,
  { versions = ["v1"], description, conversion, deprecationWarning } = {},
) {
  const name = `widgets.${group}`;
  const schema = { openAPIV3Schema: { type: "object", description, "x-kubernetes-preserve-unknown-fields": true } };
  const deprecation = deprecationWarning && { deprecated: true, deprecationWarning };
  const spec = {
    group,
    scope: "Cluster",
    names: { kind: "Widget", plural: "widgets" },
    versions: versions.map((version, index) => ({
      name: version,
      served: true,
      storage: index === 0,
      schema,
      ...deprecation,
    })),
    conversion,
  };
  const crd = { apiVersion: CRDS.apiVersion, kind: CRDS.kind, metadata: { name }, spec };
  await applyObject(cluster, { type: CRDS, name }, crd, { manager: "test" });
  await untilEstablished(cluster, name);
  return { apiVersion: `${group}/${versions[0]}`, kind: "Widget", plural: "widgets", namespaced: false };
}

/** Applies an object of `type` with these fields. */
export function put(cluster, { type, namespace }, name, fields = {}, options = {}) {
  const body = { apiVersion: type.apiVersion, kind: type.kind, ...fields, metadata: { name, ...fields.metadata } };
  return applyObject(cluster, { type, namespace, name }, body, { manager: "test", ...options });
}
