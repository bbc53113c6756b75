import { unique } from "../../base/collections.js";
import { identify, type RenderedObject, type Transform } from "../model.js";
import { needsFirst } from "../needs-order.js";

const BUILTIN_NAMESPACES = ["default", "kube-system", "kube-public"];

/** Adds, before all other objects, each Namespace that a `namespace` setting names and no manifest has. */
export const addImpliedNamespaces: Transform = (rendering, { components }) => {
  const shipped = new Set(rendering.items.filter(({ hook }) => !hook).map(({ id }) => id));
  const ordered = needsFirst(components);
  const implied = unique(components.map(({ content }) => content.namespace)).flatMap((name): RenderedObject[] => {
    const owner = ordered.find(({ content }) => content.namespace === name);
    if (!owner || name === undefined || BUILTIN_NAMESPACES.includes(name)) return [];
    const namespace = identify({ apiVersion: "v1", kind: "Namespace", metadata: { name } });
    return shipped.has(namespace.id) ? [] : [{ ...namespace, operator: owner.name, implied: true }];
  });
  return { ...rendering, items: [...implied, ...rendering.items] };
};
