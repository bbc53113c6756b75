import { schemaFiller } from "../../schema/repair/fill.js";
import { repairCrd } from "../../schema/repair/repair.js";
import type { Transform } from "../model.js";

/** Fills the gaps in an operator's CRDs from upstream's JSON Schema, if it has `schemas`. */
export const repairCrds: Transform = (rendering, { components, report }) => {
  const fillers = new Map(
    components.map(({ name, folder = name, content: { schemas } }) => [
      name,
      schemas === undefined ? undefined : schemaFiller(schemas, { file: folder }),
    ]),
  );
  const items = rendering.items.map((item) => {
    const fill = fillers.get(item.operator);
    return fill ? { ...item, object: repairCrd(item.object, fill, report) } : item;
  });
  return { ...rendering, items };
};
