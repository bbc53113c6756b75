import { LadingError, type Place } from "./errors.js";

/** Refuses what a later release wrote. `what` names it in the error, and `newest` is the last version that we read. */
export function refuseNewerFormat(what: string, version: number | undefined, newest: number, place?: Place): void {
  if (version === undefined || version <= newest) return;
  throw new LadingError("newer-format", `${what} has format ${version}, and this Lading reads up to format ${newest}`, {
    place,
    hint: "Upgrade Lading. Nothing was changed.",
  });
}
