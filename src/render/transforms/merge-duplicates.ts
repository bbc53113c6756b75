import { groupBy, unique } from "../../base/collections.js";
import { describePlace, LadingError } from "../../base/errors.js";
import { sameJson } from "../../base/json.js";
import type { RenderedObject, Transform } from "../model.js";
import { needsFirst } from "../needs-order.js";

type Conflict = [first: RenderedObject, second: RenderedObject];

/**
 * Merges objects that have the same identity and content, and refuses those whose content differs. A merged object
 * keeps the position of its first occurrence, and its owner is decided by `needsFirst`.
 */
export const mergeDuplicates: Transform = (rendering, { components }) => {
  const order = needsFirst(components).map(({ name }) => name);
  const merged = new Map<string, RenderedObject>();
  const conflicts: Conflict[] = [];
  const inBothForms = new Set(rendering.items.flatMap((item) => (item.only ? [] : mergeKey(item))));
  for (const item of rendering.items) {
    // A chart's two forms are never applied together, so they may differ unless the object is also shipped for both.
    const isShared = inBothForms.has(mergeKey(item));
    const key = `${mergeKey(item)} ${isShared ? "" : (item.only ?? "")}`;
    const first = merged.get(key);
    if (!first) merged.set(key, isShared && item.only ? { ...item, only: undefined } : item);
    else if (!sameJson(first.object, item.object)) conflicts.push([first, item]);
    else if (order.indexOf(item.operator) < order.indexOf(first.operator)) {
      merged.set(key, { ...first, operator: item.operator, place: item.place });
    }
  }
  if (conflicts.length > 0) throw conflictError(conflicts);
  const owners = [...groupBy(rendering.items, mergeKey).values()].map((all) =>
    unique(all.map(({ operator }) => operator)),
  );
  const withSharedObjects = new Set(owners.filter(({ length }) => length > 1).flat());
  return { ...rendering, items: [...merged.values()], withSharedObjects };
};

/** Hooks for different phases may share a name. So may objects that may still get their own operator's namespace. */
function mergeKey({ id, hook, unresolved, ref, operator }: RenderedObject): string {
  return `${id} ${hook?.phases ?? ""} ${unresolved && !ref.namespace ? operator : ""}`;
}

function conflictError(conflicts: readonly Conflict[]): LadingError {
  const where = ({ operator, place }: RenderedObject) => `${operator} (${place && describePlace(place)})`;
  const isWithinOneOperator = conflicts.every(([first, second]) => first.operator === second.operator);
  return new LadingError("duplicate-object", "an object is shipped twice, with different content", {
    details: conflicts.map((pair) => `${pair[0].ref.kind} ${pair[0].ref.name}: ${pair.map(where).join(" and ")}`),
    hint: isWithinOneOperator
      ? "Leave out one of the files, or `exclude` the object and ship the one you want from a `path`."
      : `Give one of the operators \`exclude: [${selectorsFor(conflicts.map(([first]) => first)).join(", ")}]\`.`,
  });
}

/** Selectors for `exclude` that match these objects. Several CRDs of one API group get one wildcard. */
function selectorsFor(items: RenderedObject[]): string[] {
  const nameOf = ({ ref }: RenderedObject) =>
    ref.kind === "CustomResourceDefinition" ? ref.name.replace(/^[^.]*/, "*") : ref.name;
  return [...groupBy(items, (item) => `${item.ref.kind}/${nameOf(item)}`)].map(([pattern, [only, ...others]]) =>
    JSON.stringify(only && others.length === 0 ? `${only.ref.kind}/${only.ref.name}` : pattern),
  );
}
