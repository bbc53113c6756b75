import { dirname } from "node:path";
import { LadingError } from "../base/errors.js";
import type { Report } from "../base/events.js";
import { shorten } from "../base/text.js";
import { findProgram } from "./programs.js";
import { lastLines, runProgram } from "./run.js";

export interface HelmfileRun {
  /** An absolute path. */
  file: string;
  environment: string | undefined;
  signal: AbortSignal;
  report: Report;
}

/** Runs the real helmfile with the user's own settings, plugins and keys. Gives what it printed. */
export async function runHelmfile(
  { file, environment, signal, report }: HelmfileRun,
  args: readonly string[],
): Promise<string> {
  const [helmfile, helm] = await Promise.all([
    findProgram("helmfile", { signal, report }),
    findProgram("helm", { signal, report }),
  ]);
  const global = [
    `--file=${file}`,
    `--helm-binary=${helm}`,
    ...(environment ? [`--environment=${environment}`] : []),
    "--no-color",
  ];
  // Without this variable, helmfile asks GitHub for its newest version.
  const env = { ...process.env, HELMFILE_UPGRADE_NOTICE_DISABLED: "1" };
  const { code, stdout, stderr } = await runProgram(helmfile, [...global, ...args], {
    cwd: dirname(file),
    env,
    signal,
  });
  if (code === 0) return stdout;
  // What follows its first line may quote rendered values.
  const cause = stderr.split("\n").find((line) => /^(in |err|failed)/i.test(line)) ?? lastLines(stderr, 1).join();
  throw new LadingError(
    "helmfile-failed",
    `helmfile ${args[0]} failed${environment ? ` for the environment ${environment}` : ""}`,
    {
      place: { file },
      details: [shorten(cause, 500)],
      hint: `\`helmfile ${environment ? `--environment ${environment} ` : ""}${args[0]}\` shows the whole message.`,
    },
  );
}
