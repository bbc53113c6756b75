import { LadingError } from "../../base/errors.js";
import { LIMITS } from "../../base/limits.js";
import type { Transform } from "../model.js";

export const checkObjectCount: Transform = (rendering) => {
  const count = rendering.items.length;
  if (count <= LIMITS.objects) return rendering;
  throw new LadingError("too-large", `the operators hold ${count} objects; the limit is ${LIMITS.objects}`, {
    hint: "Split the project in two, each with its own `name`.",
  });
};
