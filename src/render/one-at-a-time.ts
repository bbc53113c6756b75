// Runs the pipeline so that only one operator's manifests and schemas are parsed at once. The objects are the same,
// but their CRDs' schemas are lazy and read-only. So the library's results come from `renderComponents`.

import { throwIfInterrupted } from "../base/async/deadline.js";
import { codeOf } from "../base/errors.js";
import { type Report, silent } from "../base/events.js";
import { createSchemaStore, withLazySchemas } from "../manifest/lazy-schemas.js";
import { type NamedComponent, withTextsInMemory } from "../project/component.js";
import { identify, type OwnRendering, type Rendering } from "./model.js";
import { joinOperators, type RenderOptions, renderComponents, renderOwn } from "./pipeline.js";

type Options = RenderOptions & { signal?: AbortSignal | undefined };

export async function renderOneAtATime(components: readonly NamedComponent[], options: Options): Promise<Rendering> {
  return joinOperators(components, await renderEach(components, options), options);
}

/** The same, but it cannot be interrupted, and does not free the texts of components that are stored in a cluster. */
export function renderOneAtATimeSync(components: readonly NamedComponent[], options: RenderOptions): Rendering {
  return joinOperators(components, new Map(renderingsOf(components, options)), options);
}

type Rendered = OwnRendering & { hasWarned?: boolean };

/** Each component's objects before the operators are joined, by its name. */
export async function renderEach(
  components: readonly NamedComponent[],
  options: Options,
): Promise<Map<string, Rendered>> {
  const rendered = new Map<string, Rendered>();
  for (const [name, own] of renderingsOf(components, options)) {
    rendered.set(name, own);
    // This turn of the event loop also frees a stored component's texts, which a weak reference holds until then.
    await throwIfInterrupted(options.signal);
  }
  return rendered;
}

function* renderingsOf(components: readonly NamedComponent[], options: RenderOptions): Generator<[string, Rendered]> {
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
