import { LadingError } from "../../base/errors.js";
import { plural } from "../../base/text.js";
import { STACK_LIMITS } from "./definition.js";
import type { ComponentSpec, RevisionInputs } from "./stack.js";

export function inputsFor({
  members,
  substitutions,
  unmanaged,
}: {
  members: readonly { spec: ComponentSpec }[];
  substitutions: Readonly<Record<string, string>>;
  unmanaged: readonly string[];
}): RevisionInputs {
  const within = <T>(items: readonly T[], most: number, noun: string): T[] | undefined => {
    if (items.length > most)
      throw new LadingError("too-large", `a Stack takes ${plural(most, noun)}, and this has ${items.length}`);
    return items.length > 0 ? [...items] : undefined;
  };
  const pairs = Object.keys(substitutions)
    .sort()
    .map((key) => ({ key, value: substitutions[key] ?? "" }));
  return {
    components: within(
      members.map(({ spec }) => spec),
      STACK_LIMITS.components,
      "operator",
    ),
    manifestSubstitutions: within(pairs, STACK_LIMITS.substitutions, "substitution"),
    unmanagedCustomResourceDefinitions: within(unmanaged, STACK_LIMITS.unmanaged, "unmanaged CRD"),
  };
}
