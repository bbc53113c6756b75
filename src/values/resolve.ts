import { cached } from "../base/collections.js";
import type { Component, NamedComponent } from "../project/component.js";
import type { RenderedObject } from "../render/model.js";
import type { NewValue, ProviderContext, ValueProvider, Values } from "./provider.js";
import type { Redactor } from "./redactor.js";

/** Each is loaded only for a component that needs it. */
const PROVIDERS: { isNeededBy(component: Component): boolean; load(): Promise<ValueProvider> }[] = [
  {
    isNeededBy: ({ chart }) => chart !== undefined,
    load: async () => (await import("./generated/provider.js")).provideGeneratedValues,
  },
];

export interface Resolution<Item> {
  items: Item[];
  /** By operator: values that exist nowhere else yet. Whoever writes the objects stores these first. */
  pending: ReadonlyMap<string, Values>;
  /** By operator: the values that this run generated. */
  newValues: ReadonlyMap<string, readonly NewValue[]>;
}

/** Fills in the placeholders in the objects of these components, and tells the redactor all that is secret in `items`. */
export async function resolveValues<Item extends RenderedObject>(
  context: ProviderContext & { redactor: Redactor },
  components: readonly NamedComponent[],
  items: readonly Item[],
): Promise<Resolution<Item>> {
  const resolved = [...items];
  const pending = new Map<string, Values>();
  const newValues = new Map<string, NewValue[]>();
  for (const component of components) {
    const positions = items.flatMap(({ operator }, position) => (operator === component.name ? position : []));
    for (const { load } of PROVIDERS.filter(({ isNeededBy }) => isNeededBy(component.content))) {
      const own = resolved.filter(({ operator }) => operator === component.name);
      const provided = await (await load())(context, component, own);
      for (const [index, item] of provided.items.entries()) resolved[positions[index] as number] = item;
      context.redactor.addValues(provided.values.values());
      for (const value of provided.newValues) cached(newValues, component.name, () => []).push(value);
      if (provided.mustBeStored)
        pending.set(component.name, new Map([...(pending.get(component.name) ?? []), ...provided.values]));
    }
  }
  for (const item of resolved) context.redactor.addObject(item);
  return { items: resolved, pending, newValues };
}
