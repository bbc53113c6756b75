import { BUILTIN_KINDS, kindsDefinedBy } from "../../manifest/kinds.js";
import type { Transform } from "../model.js";
import { needsFirst } from "../needs-order.js";

/** Builds the table of kinds. A shipped CRD overrides a captured kind, which overrides a built-in one. */
export const collectKinds: Transform = (rendering, { components, otherKinds = [] }) => {
  const ordered = needsFirst(components);
  const shipped = ordered.flatMap(({ name }) => rendering.items.filter(({ operator }) => operator === name));
  const kinds = new Map([
    ...BUILTIN_KINDS,
    ...ordered.flatMap(({ content }) => Object.entries(content.kinds ?? {})),
    ...otherKinds,
    ...kindsDefinedBy(shipped.map(({ object }) => object)),
  ]);
  return { ...rendering, kinds };
};
