import type { Transform } from "../model.js";

/** An operator without objects is usually a mistake, and applying it prunes everything that it had installed. */
export const warnOfEmptyOperators: Transform = (rendering, { report }) => {
  const withObjects = new Set(rendering.items.map(({ operator }) => operator));
  for (const { name } of rendering.operators.filter(({ name }) => !withObjects.has(name))) {
    const message = `${name} has no objects: applying it installs nothing, and prunes whatever it installed before`;
    report({ type: "warning", message });
  }
  return rendering;
};
