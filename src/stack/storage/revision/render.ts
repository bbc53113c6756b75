import { LadingError } from "../../../base/errors.js";
import type { LadingEvent, Report } from "../../../base/events.js";
import type { NamedComponent } from "../../../project/component.js";
import type { Rendering } from "../../../render/model.js";
import { assertWithinLimits } from "../../api/spec.js";
import { type RevisionInputs, substitutionsOf } from "../../api/stack.js";
import { encodeRevision, type RevisionContent, type StoredRenders } from "./encoding.js";
import { isAsStored, ownObjectsOf, sourceOfRender } from "./stored-renders.js";

/**
 * Runs the render pipeline and encodes its result. It reads nothing from the cluster. `stored` only saves work: the
 * result is the same without it.
 */
export async function renderRevision(
  components: readonly NamedComponent[],
  inputs: RevisionInputs,
  report: Report,
  stored: StoredRenders = new Map(),
): Promise<RevisionContent> {
  // A Stack that was written with kubectl has not been through `inputsFor`.
  assertWithinLimits(inputs);
  // Imported here, since an apply that changes nothing reads the stored objects and never renders.
  const { joinOperators } = await import("../../../render/pipeline.js");
  const { renderEach } = await import("../../../render/one-at-a-time.js");
  const options = { substitutions: substitutionsOf(inputs), report };
  const own = await renderEach(
    components.filter(({ name }) => !stored.has(name)),
    options,
  );
  for (const [name, one] of stored) own.set(name, { items: ownObjectsOf(one) });
  const join = (reportTo: Report) => joinOperators(components, own, { ...options, report: reportTo });
  const withStored = stored.size > 0 ? joinIfAsStored(stored, join, report) : undefined;
  const again = withStored ? [] : components.filter(({ name }) => stored.has(name));
  for (const [name, one] of await renderEach(again, options)) own.set(name, one);
  const rendering = withStored ?? join(report);

  // Stored objects cannot stand for an operator's own if another operator had a part in them, and repeat no warning.
  const hasKeptCrds = components.some(({ content }) => content.rolledBack);
  const isReusable = ({ name }: NamedComponent) =>
    !hasKeptCrds && !rendering.withSharedObjects.has(name) && !own.get(name)?.hasWarned;
  return encodeRevision(components, rendering, inputs, {
    stored: withStored ? stored : new Map(),
    sourceOf: (component) => (isReusable(component) ? sourceOfRender(component, inputs) : undefined),
  });
}

/**
 * The joined operators, or nothing if joining would change a stored object. A failure gives nothing too: stored objects
 * do not know their files, which its message should name.
 */
function joinIfAsStored(stored: StoredRenders, join: (report: Report) => Rendering, report: Report) {
  const events: LadingEvent[] = [];
  let rendering: Rendering;
  try {
    rendering = join((event) => events.push(event));
  } catch (error) {
    if (error instanceof LadingError) return undefined;
    throw error;
  }
  const joined = [...rendering.items, ...rendering.upgradeItems];
  if (![...stored.values()].every((one) => isAsStored(one, joined))) return undefined;
  for (const event of events) report(event);
  return rendering;
}
