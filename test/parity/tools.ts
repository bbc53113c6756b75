import { join } from "node:path";
import { codeOf, describeObject, messageOf } from "../../src/base/errors.js";
import type { Cluster } from "../../src/kube/cluster.js";
import { Discovery } from "../../src/kube/discovery.js";
import { applyObject } from "../../src/kube/resources.js";
import { idOf } from "../../src/manifest/object.js";
import { apply } from "../../src/operations/apply.js";
import { plan } from "../../src/operations/plan.js";
import { pull } from "../../src/operations/pull.js";
import { rollback } from "../../src/operations/rollback.js";
import { uninstall } from "../../src/operations/uninstall.js";
import { runProgram } from "../../src/tools/run.js";
import { writeFiles } from "../support/files.js";
import { helm, KUBERNETES, releaseArgs } from "./helm.js";
import type { Release, Scenario } from "./scenario.js";

export const STAGES = ["install", "change", "upgrade", "rollback", "uninstall"] as const;

export type Stage = (typeof STAGES)[number];

/** What a tool says of a stage. What it did is read from the server. */
export interface Outcome {
  error?: string;
  /** The flags that Lading refused to go on without. */
  consents?: string[];
  /** The ids of the objects that Lading said it keeps. */
  kept?: string[];
  /** What a plan would change right afterwards. */
  planned?: string[];
}

export interface Target {
  kubeconfig: string;
  cluster: Cluster;
  /** For each command. */
  seconds: number;
}

/** Takes one scenario through the stages, which are given in their order. */
export type Tool = (scenario: Scenario, target: Target) => (stage: Stage) => Promise<Outcome>;

export const helmTool: Tool = ({ name, dir, releases, needs, settings }, { kubeconfig, cluster, seconds }) => {
  // With this setting, an operator asks for the order that Helm has without --wait.
  const waits = settings.postHooks !== "before-ready";
  const common = [`--namespace=${name}`, `--timeout=${seconds}s`, ...(waits ? ["--wait"] : [])];
  let revision = 0;
  let rollbackTarget = 0;
  async function run(stage: Stage): Promise<void> {
    for (const object of stage === "install" ? needs : []) {
      const address = { type: await new Discovery(cluster).exact(object), ...object.metadata };
      await applyObject(cluster, address, object, { manager: "parity" });
    }
    if (stage === "uninstall") await helm(dir, [stage, name, ...common], kubeconfig);
    else if (stage === "rollback") await helm(dir, [stage, name, `${rollbackTarget}`, ...common], kubeconfig);
    else {
      revision++;
      const args = ["upgrade", "--install", "--create-namespace", ...releaseArgs(name, releases[stage]), ...common];
      await helm(dir, args, kubeconfig);
      if (stage !== "upgrade") rollbackTarget = revision;
    }
  }
  return (stage) =>
    run(stage).then(
      () => ({}),
      (error) => ({ error: messageOf(error) }),
    );
};

type Command = "pull" | "plan" | "apply" | "rollback" | "uninstall";

interface Call extends Omit<Target, "cluster"> {
  dir: string;
  names: string[];
  /** Such as `--delete-data`. */
  flags: string[];
}

/** Runs a command, and gives the changes of its plan. It throws an error with a `code`, whose message has the hint. */
export type Lading = (command: Command, call: Call) => Promise<{ changes?: object[] }>;

/** The sources, in this process. It saves the time that Node takes to start. */
export const ladingLibrary: Lading = async (command, { dir, kubeconfig, seconds, names, flags }) => {
  const camelCase = (flag: string) => flag.slice(2).replace(/-(.)/g, (_, letter) => letter.toUpperCase());
  const consents = Object.fromEntries(flags.map((flag) => [camelCase(flag), true]));
  const options = { dir, kubeconfig, timeout: seconds * 1000, ...(names.length > 0 && { names }), ...consents };
  return { pull, plan, apply, rollback, uninstall }[command](options).catch((error) => {
    throw Object.assign(new Error(`${messageOf(error)}\n${error.hint ?? ""}`), { code: codeOf(error) });
  });
};

/** A built CLI, of this release or of another. It prints no error codes, so they are told by the flags that it advises. */
export const ladingProgram =
  (cli: string): Lading =>
  async (command, { dir, kubeconfig, seconds, names, flags }) => {
    const writing = command === "plan" ? [] : ["--yes", `--timeout=${seconds}s`];
    const args =
      command === "pull" ? [] : [...names, `--kubeconfig=${kubeconfig}`, "--output=json", ...writing, ...flags];
    const env = { ...process.env, KUBECONFIG: kubeconfig };
    const { code, stdout, stderr } = await runProgram(process.execPath, [cli, command, ...args], { cwd: dir, env });
    if (code === 0) return command === "pull" ? {} : JSON.parse(stdout);
    const message = stderr.slice(Math.max(0, stderr.search(/^error: /m))).trim();
    const advice = { "volatile-chart": "`volatile: true`", "consent-needed": "needs your consent" };
    throw Object.assign(new Error(message), { code: Object.keys(advice).find((key) => message.includes(advice[key])) });
  };

/** Uses Lading as a user would: it sets `volatile`, or gives a consent, only when an error asks for that. */
export const ladingTool =
  (lading: Lading): Tool =>
  ({ name, dir: root, releases, needs, settings }, { kubeconfig, seconds }) => {
    const dir = join(root, "project");
    const call = { dir, kubeconfig, seconds, names: [], flags: [] };
    let volatile = false;

    async function pin(release: Release): Promise<void> {
      const helm = { chart: `../${release.chart}`, valuesFiles: release.valuesFiles.map((file) => `../${file}`) };
      const operators = {
        ...(needs.length > 0 && { needed: { path: "needed.yaml" } }),
        [name]: {
          version: release.version,
          namespace: name,
          volatile,
          needs: needs.length > 0 ? ["needed"] : [],
          helm,
          ...settings,
        },
      };
      writeFiles(dir, { "lading.yaml": { name, kubernetes: KUBERNETES, operators }, "needed.yaml": needs });
      await lading("pull", call).catch((error) => {
        if (volatile || error.code !== "volatile-chart") throw error;
        volatile = true;
        return pin(release);
      });
    }

    async function run(stage: Stage, outcome: Outcome): Promise<void> {
      const command = stage === "rollback" || stage === "uninstall" ? stage : "apply";
      const names = command === "uninstall" && needs.length > 0 ? [name] : [];
      if (command === "apply") await pin(releases[stage]);
      const { changes } = await lading(command, { ...call, names }).catch((error) => {
        if (error.code !== "consent-needed") throw error;
        outcome.consents = [...new Set(error.message.match(/--(adopt|force-conflicts|allow-breaking|delete-data)/g))];
        return lading(command, { ...call, names, flags: outcome.consents });
      });
      outcome.kept = changes.filter(({ action }) => action === "keep").map(idOf);
      if (command !== "apply") return;
      const planned = (await lading("plan", call)).changes.filter(({ action }) => !/^(unchanged|keep)$/.test(action));
      outcome.planned = planned.map((change) => `${change.action} ${describeObject(change)}`);
    }

    return async (stage) => {
      const outcome: Outcome = {};
      await run(stage, outcome).catch((error) => (outcome.error = messageOf(error)));
      return outcome;
    };
  };
