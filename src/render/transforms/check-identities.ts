import { LadingError } from "../../base/errors.js";
import { groupKindOf } from "../../manifest/object.js";
import type { Transform } from "../model.js";

/** Refuses an object that has no name, or whose kind differs from a known one only in case. */
export const checkIdentities: Transform = (rendering) => {
  const { items, kinds } = rendering;
  const byLowerCase = new Map([...kinds.keys()].map((kind) => [kind.toLowerCase(), kind]));
  for (const { object, place } of items) {
    const groupKind = groupKindOf(object);
    const intended = kinds.has(groupKind) ? undefined : byLowerCase.get(groupKind.toLowerCase());
    if (intended) {
      const hint = `Did you mean ${intended.split(".")[0]}?`;
      throw new LadingError("invalid-manifest", `there is no kind ${object.kind}`, { place, hint });
    }
    if (!object.metadata.name) {
      const cause = object.metadata.generateName
        ? "has `generateName`, but applying needs a fixed name"
        : "has no name";
      throw new LadingError("invalid-manifest", `the ${object.kind} ${cause}`, { place, hint: "Set `metadata.name`." });
    }
  }
  return rendering;
};
