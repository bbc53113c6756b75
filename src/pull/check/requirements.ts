import { describeObject } from "../../base/errors.js";
import { apisDefinedBy } from "../../manifest/defined-apis.js";
import { describeRemoval, removedApiOf } from "../../manifest/removed-apis.js";
import type { NamedComponent } from "../../project/component.js";
import type { Rendering } from "../../render/model.js";
import { describeUnmet, isProviderOf, unmetRequirements } from "../../upgrade/requirements.js";

/** A warning for each requirement that the pins do not meet together, and for each object whose API `kubernetes` has removed. */
export function requirementWarnings(
  components: readonly NamedComponent[],
  { items }: Rendering,
  kubernetes: string | undefined,
): string[] {
  const defined = apisDefinedBy(items.map(({ object }) => object));
  const surroundings = {
    kubernetes,
    versionOf: (name: string) => components.find((one) => one.name === name)?.content.version,
    isServed: (api: string) => defined.includes(api) || !isProviderOf(api, defined),
  };
  return [
    ...components.flatMap(({ name, content: { version, upgrade } }) =>
      unmetRequirements({ name, version, upgrade }, surroundings).map(describeUnmet),
    ),
    ...items.flatMap(({ operator, ref }) => {
      const removed = kubernetes && removedApiOf(ref, kubernetes);
      return removed ? `${operator}: ${describeObject(ref)} is ${describeRemoval(removed)}` : [];
    }),
  ];
}
