import { resolve } from "node:path";
import { groupBy } from "../base/collections.js";
import { mapLimited } from "../base/concurrency.js";
import { LadingError } from "../base/errors.js";
import { environmentNames, resolveConfig } from "../project/config/config.js";
import { readConfigFile } from "../project/config/file.js";

/**
 * The environments to go through: those named, or else all, in the order of `lading.yaml`. Unless the run is `offline`,
 * each needs a context of its own, or one environment's pins would go to whichever cluster happens to be current.
 */
export function fleetOf(dir: string, names: readonly string[] | undefined, offline = false): string[] {
  const file = readConfigFile(resolve(dir));
  const environments = [...(names ?? environmentNames(file))];
  if (environments.length === 0) throw new LadingError("usage", "lading.yaml has no `environments`");
  const twice = environments.find((name, index) => environments.indexOf(name) !== index);
  if (twice !== undefined) throw new LadingError("usage", `the environment ${twice} is named twice`);
  const byContext = groupBy(environments, (name) => resolveConfig(file, name).context);
  for (const [context, [first = "", second]] of offline ? [] : byContext) {
    if (context && second === undefined) continue;
    const cause = context
      ? `the environments ${first} and ${second} both have the context ${context}`
      : `the environment ${first} has no context`;
    throw new LadingError("usage", cause, {
      place: file.placeOf(["environments", context ? (second ?? first) : first]),
      hint: "To go through several environments, give each a `context` of its own.",
    });
  }
  return environments;
}

export interface Visit {
  environment: string;
  /** `skipped` means that another failed before its turn. */
  outcome: "done" | "failed" | "skipped";
  error?: unknown;
}

/** Starts on the environments in order, `width` at a time. After a failure it starts no more, and lets the others end. */
export async function visitFleet(
  environments: readonly string[],
  width: number,
  work: (environment: string) => Promise<void>,
): Promise<Visit[]> {
  const visits = environments.map((environment): Visit => ({ environment, outcome: "skipped" }));
  await mapLimited(visits, width, async (visit) => {
    try {
      await work(visit.environment);
      visit.outcome = "done";
    } catch (error) {
      Object.assign(visit, { outcome: "failed", error });
      throw error;
    }
  }).catch(() => {});
  return visits;
}
