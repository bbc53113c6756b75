// Runs the pipeline so that only one operator's manifests and schemas are parsed at once. The objects are the same,
// but their CRDs' schemas are lazy and read-only. So the library's results come from `renderComponents`.

import { setImmediate } from "node:timers/promises";
import { codeOf } from "../base/errors.js";
import { type Report, silent } from "../base/events.js";
import { createSchemaStore, withLazySchemas } from "../manifest/lazy-schemas.js";
import { type NamedComponent, withTextsInMemory } from "../project/component.js";
import { identify, type OwnRendering, type Rendering } from "./model.js";
import { joinOperators, type RenderOptions, renderComponents, renderOwn } from "./pipeline.js";

export async function renderOneAtATime(
  components: readonly NamedComponent[],
  options: RenderOptions,
): Promise<Rendering> {
  return joinOperators(components, await renderEach(components, options), options);
}

type Rendered = Map<string, OwnRendering & { hasWarned?: boolean }>;

/** Each component's objects before the operators are joined, by its name. */
export async function renderEach(components: readonly NamedComponent[], options: RenderOptions): Promise<Rendered> {
  const rendered: Rendered = new Map();
  const schemas = createSchemaStore();
  try {
    for (const component of components) {
      // What a weak reference holds can be collected only after a turn of the event loop.
      await setImmediate();
      let hasWarned = false;
      const report: Report = (event) => {
        hasWarned = true;
        options.report?.(event);
      };
      const { items, ...rest } = renderOwn(withTextsInMemory(component), { ...options, report });
      rendered.set(component.name, {
        ...rest,
        hasWarned,
        items: items.map((item) => ({ ...item, ...identify(withLazySchemas(item.object, schemas)) })),
      });
    }
  } catch (error) {
    // This throws the error that lists the missing variables of all operators.
    if (codeOf(error) === "substitution") renderComponents(components, { ...options, report: silent });
    throw error;
  }
  return rendered;
}
