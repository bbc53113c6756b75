import { join } from "node:path";
import { builtinApis } from "../../src/sources/helm/apis.js";
import { KUBERNETES_PINS } from "../../src/tools/catalog.js";
import { readHelmOutput } from "../../src/tools/helm/output.js";
import { findProgram } from "../../src/tools/programs.js";
import { lastLines, runProgram } from "../../src/tools/run.js";
import type { Release } from "./scenario.js";

export const [KUBERNETES] = KUBERNETES_PINS;

let program: Promise<string> | undefined;

/** Runs the Helm that Lading renders with, in `dir`, without the user's settings. It throws if Helm fails. */
export async function helm(dir: string, args: readonly string[], kubeconfig = "none"): Promise<string> {
  program ??= findProgram("helm");
  const env = { PATH: process.env.PATH, HOME: join(dir, "home"), KUBECONFIG: kubeconfig, TZ: "UTC" };
  const { code, stdout, stderr } = await runProgram(await program, args, { cwd: dir, env });
  if (code !== 0) throw new Error(lastLines(stderr, 4).join("\n"));
  return stdout;
}

export const releaseArgs = (name: string, { chart, valuesFiles }: Release) => [
  name,
  `./${chart}`,
  `--namespace=${name}`,
  ...valuesFiles.map((file) => `--values=${file}`),
];

export async function helmTemplate(dir: string, name: string, release: Release, isUpgrade = false) {
  const apis = builtinApis(KUBERNETES).map((api) => `--api-versions=${api}`);
  const flags = ["--include-crds", `--kube-version=${KUBERNETES}`, `--is-upgrade=${isUpgrade}`, ...apis];
  return readHelmOutput(await helm(dir, ["template", ...releaseArgs(name, release), ...flags]));
}
