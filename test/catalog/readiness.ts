import { readinessCheckFor } from "../../src/install/readiness/custom.js";
import { refOf } from "../../src/manifest/object.js";

/** What `apply` would make of the object, with an entry's readiness rules. */
export async function verdictOn({ readiness }, object) {
  const operators = [{ name: "entry", settings: { readiness } }];
  return (await readinessCheckFor({ operators }, { operator: "entry", ref: refOf(object) }))(object);
}
