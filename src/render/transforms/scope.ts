import { withScope } from "../../manifest/kinds.js";
import { groupKindOf } from "../../manifest/object.js";
import { identify, type RenderedObject, type Transform } from "../model.js";

/** Gives a namespaced object that has no namespace its operator's, and removes that of a cluster-scoped object. */
export const applyScope: Transform = (rendering) => {
  const namespaces = new Map(rendering.operators.map(({ name, settings }) => [name, settings.namespace]));
  const items = rendering.items.map((item): RenderedObject => {
    const kind = rendering.kinds.get(groupKindOf(item.object));
    if (!kind) return { ...item, unresolved: true };
    return { ...item, ...identify(withScope(item.object, kind, namespaces.get(item.operator) as string)) };
  });
  return { ...rendering, items };
};
