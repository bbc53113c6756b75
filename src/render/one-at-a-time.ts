// Runs the pipeline so that only one operator's manifests and schemas are parsed at once. The objects are the same,
// but their CRDs' schemas are lazy and read-only. So the library's results come from `renderComponents`.

import { setImmediate } from "node:timers/promises";
import { codeOf } from "../base/errors.js";
import { type Report, silent } from "../base/events.js";
import { createSchemaStore, withLazySchemas } from "../manifest/lazy-schemas.js";
import { type NamedComponent, withTextsInMemory } from "../project/component.js";
import { identify, type OwnRendering, type Rendering } from "./model.js";
import { joinOperators, type RenderOptions, renderComponents, renderOwn } from "./pipeline.js";

/** For components that are read from files. */
export function renderOneAtATime(components: readonly NamedComponent[], options: RenderOptions): Rendering {
  return joinOperators(components, new Map(renderInTurn(components, options)), options);
}

type Rendered = OwnRendering & { hasWarned?: boolean };

/** Each component's objects before the operators are joined, by its name. They may be stored components. */
export async function renderEach(
  components: readonly NamedComponent[],
  options: RenderOptions,
): Promise<Map<string, Rendered>> {
  const rendered = new Map<string, Rendered>();
  for (const [name, own] of renderInTurn(components, options)) {
    rendered.set(name, own);
    // A stored component holds its texts by a weak reference, which is cleared only after a turn of the event loop.
    await setImmediate();
  }
  return rendered;
}

function* renderInTurn(components: readonly NamedComponent[], options: RenderOptions): Generator<[string, Rendered]> {
  const schemas = createSchemaStore();
  function renderLazily(component: NamedComponent): Rendered {
    let hasWarned = false;
    const report: Report = (event) => {
      hasWarned = true;
      options.report?.(event);
    };
    const { items, ...rest } = renderOwn(withTextsInMemory(component), { ...options, report });
    return {
      ...rest,
      hasWarned,
      items: items.map((item) => ({ ...item, ...identify(withLazySchemas(item.object, schemas)) })),
    };
  }
  try {
    for (const component of components) yield [component.name, renderLazily(component)];
  } catch (error) {
    // This throws the error that lists the missing variables of all operators.
    if (codeOf(error) === "substitution") renderComponents(components, { ...options, report: silent });
    throw error;
  }
}
