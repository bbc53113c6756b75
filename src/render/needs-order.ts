import { dependenciesFirst } from "../base/topological.js";
import type { NamedComponent } from "../project/component.js";

/**
 * The components, each after those that it needs. An object that several of them ship belongs to the first in this
 * order, so that it exists by the time that any of them is installed.
 */
export function needsFirst(components: readonly NamedComponent[]): NamedComponent[] {
  return dependenciesFirst(components, ({ needs }) => components.filter(({ name }) => needs.includes(name)));
}
