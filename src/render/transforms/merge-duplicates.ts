import { groupBy } from "../../base/collections.js";
import { describePlace, LadingError } from "../../base/errors.js";
import { sameJson } from "../../base/json.js";
import type { RenderedObject } from "../model.js";

/** An object shipped twice with equal content is one object. Hooks for different phases may share a name. */
export function mergeDuplicates(shipped: readonly RenderedObject[]): RenderedObject[] {
  const items = new Map<string, RenderedObject>();
  const clashes: [RenderedObject, RenderedObject][] = [];
  for (const item of shipped) {
    const key = `${item.id} ${item.hook?.phases ?? ""} ${item.unresolved && !item.ref.namespace ? item.operator : ""}`;
    const first = items.get(key);
    if (!first) items.set(key, item);
    else if (!sameJson(first.object, item.object)) clashes.push([first, item]);
  }
  if (clashes.length === 0) return [...items.values()];
  const where = ({ operator, place }: RenderedObject) => `${operator} (${place && describePlace(place)})`;
  const isWithinOne = clashes.every(([first, second]) => first.operator === second.operator);
  throw new LadingError("duplicate-object", "an object is shipped twice, with different content", {
    details: clashes.map((pair) => `${pair[0].ref.kind} ${pair[0].ref.name}: ${pair.map(where).join(" and ")}`),
    hint: isWithinOne
      ? "Leave out one of the parts, or `exclude` the object and ship the one you want from a `path`."
      : `Give one of the operators \`exclude: [${selectorsFor(clashes.map(([first]) => first)).join(", ")}]\`.`,
  });
}

/** CRDs come and go by the group. */
function selectorsFor(items: RenderedObject[]): string[] {
  const nameOf = ({ ref }: RenderedObject) =>
    ref.kind === "CustomResourceDefinition" ? ref.name.replace(/^[^.]*/, "*") : ref.name;
  return [...groupBy(items, (item) => `${item.ref.kind}/${nameOf(item)}`)].map(([pattern, [only, ...others]]) =>
    JSON.stringify(only && others.length === 0 ? `${only.ref.kind}/${only.ref.name}` : pattern),
  );
}
