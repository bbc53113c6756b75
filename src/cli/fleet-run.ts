import { type Command, InvalidArgumentError, Option } from "commander";
import { codeOf, LadingError, messageOf } from "../base/errors.js";
import type { Report } from "../base/events.js";
import type { Visit } from "../operations/fleet.js";
import { errorJson, type WriteFlags } from "./cluster-run.js";
import type { Run } from "./run.js";
import { printJson } from "./terminal.js";

export type FleetFlags<Flags> = Omit<Flags, "env"> & { env?: string[]; allEnvs?: boolean; parallel?: number };

/** Lets a command that has `--env` take several environments. */
export function withFleetOptions(command: Command): Command {
  const env = command.options.find(({ long }) => long === "--env");
  if (env) {
    env.description += "; repeat it for several, in order";
    env.argParser((name: string, earlier: string[] = []) => [...earlier, name]);
  }
  return command
    .addOption(new Option("--all-envs", "go through every environment, in the order of lading.yaml").conflicts("env"))
    .option("--parallel <count>", "work on this many environments at once", (text) => {
      if (/^[1-9]\d*$/.test(text)) return Number(text);
      throw new InvalidArgumentError("Expected a whole number, from 1.");
    });
}

export const isFleet = ({ env = [], allEnvs }: FleetFlags<unknown>) => allEnvs === true || env.length > 1;

/**
 * Runs `work` for each environment that was asked for. With `-o json`, what it gives to `emit` is printed: as it is for
 * one environment, and in one document for a fleet. `summarise` is called for a fleet otherwise, also after a failure.
 */
export async function forEachEnvironment<Flags extends WriteFlags & { offline?: boolean }>(
  run: Run<FleetFlags<Flags>>,
  work: (run: Run<Flags>, emit: (result: unknown) => void) => Promise<void>,
  summarise?: (visits: Visit[]) => void,
): Promise<void> {
  const flags = run.flags as FleetFlags<WriteFlags & { offline?: boolean }>;
  const runFor = (env: string | undefined) => ({ ...run, flags: { ...flags, env } as Flags });
  if (!isFleet(flags)) return work(runFor(flags.env?.[0]), printJson);
  const single = (["context", "sandbox", "expect", "stack"] as const).find((name) => flags[name] !== undefined);
  if (single) throw new LadingError("usage", `--${single} is for one environment, and cannot go with several`);

  const { fleetOf, visitFleet } = await import("../operations/fleet.js");
  const results = new Map<string, unknown>();
  const visits = await visitFleet(fleetOf(run.dir, flags.env, flags.offline), flags.parallel ?? 1, (name) =>
    work({ ...runFor(name), report: labelled(run.report, name) }, (result) => results.set(name, result)),
  );
  run.settle();
  const environments = visits.map(({ environment, outcome, error }) => ({
    environment,
    outcome,
    result: results.get(environment),
    error: outcome === "failed" ? errorJson(error) : undefined,
  }));
  if (flags.output === "json") printJson({ formatVersion: 1, environments });
  else summarise?.(visits);
  const failure = failureOf(visits);
  if (failure) throw failure;
}

function labelled(report: Report, environment: string): Report {
  return (event) => {
    if (event.type === "object") report({ ...event, operator: `${environment}/${event.operator}` });
    else if (event.type === "progress") report({ ...event, task: `${environment}: ${event.task}` });
    else report({ ...event, message: `${environment}: ${event.message}` });
  };
}

function failureOf(visits: readonly Visit[]): LadingError | undefined {
  const having = (wanted: Visit["outcome"]) => visits.filter(({ outcome }) => outcome === wanted);
  const [first, ...others] = having("failed");
  if (!first) return undefined;
  const describe = ({ environment, error }: Visit) => `environment ${environment}: ${messageOf(error)}`;
  const list = (label: string, some: Visit[]) =>
    some.length > 0 ? [`${label}: ${some.map(({ environment }) => environment).join(", ")}`] : [];
  return new LadingError(codeOf(first.error) ?? "internal", describe(first), {
    details: [...others.map(describe), ...list("done", having("done")), ...list("not started", having("skipped"))],
    hint: first.error instanceof LadingError ? first.error.hint : undefined,
    cause: first.error,
  });
}
