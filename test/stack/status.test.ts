import { join } from "node:path";
import { afterEach, beforeAll, expect, it } from "vitest";
import { drawStatus } from "../../src/cli/views/status.js";
import { readKubeconfig, sharedSandbox } from "../support/cluster.js";
import { folder } from "../support/files.js";
import { api, configMap, deployment, eventually, failure, stackOn } from "../support/stack.js";

let env;
let other;
beforeAll(async () => {
  env = await sharedSandbox();
  other = api(env.cluster);
});
afterEach(() => env.sandbox.setWorkloads([]));

const ALL_IS_WELL = "The cluster runs what this checkout pins.";
const lastLine = async (stack) => drawStatus(await stack.status()).at(-1).text;

it("says that the cluster runs what is pinned only while nothing has drifted or is missing", async () => {
  const stack = stackOn(env, "concluded");
  const map = configMap("default", "concluded", { colour: "red" });
  await stack.install([map]);
  expect(await lastLine(stack)).toBe(ALL_IS_WELL);
  await other.patch(map, { data: { colour: "black" } });
  expect(await lastLine(stack)).toContain("but 1 object has drifted");
  await env.kubectl(["delete", "configmap", "concluded"]);
  expect(await lastLine(stack)).toContain("but 1 object has drifted");
  await stack.apply();
  expect(await lastLine(stack)).toBe(ALL_IS_WELL);
});

it("does not say so after a rollout that failed, or that nobody waited for", async () => {
  await env.sandbox.setWorkloads([{ image: "stuck", outcome: "unready" }]);
  const stack = await stackOn(env, "unready").pin([deployment("default", "unready", "stuck")]);
  const stop = new AbortController();
  await failure(stack.apply({ signal: stop.signal, report: ({ isBlocked }) => isBlocked && stop.abort() }));
  expect(await lastLine(stack)).toContain("does not run what this checkout pins");
  await stack.apply({ wait: false });
  expect(await lastLine(stack)).toContain("but 1 object is not ready");
  await env.sandbox.setWorkloads([]);
  await eventually(async () => (await lastLine(stack)) === ALL_IS_WELL);
});

it("uses the environment's context also for a Stack other than the project's", async () => {
  const config = readKubeconfig(env.kubeconfig);
  config.contexts[0].name = "prod-cluster";
  config["current-context"] = "missing";
  const kubeconfig = join(folder({ kubeconfig: JSON.stringify(config) }), "kubeconfig");
  const environments = { prod: { context: "prod-cluster" } };
  const theirs = stackOn({ ...env, kubeconfig }, "theirs");
  for (const colour of ["red", "blue"])
    await theirs.install([configMap("default", "theirs", { colour })], { environment: "prod" }, { environments });
  const ours = await stackOn({ ...env, kubeconfig }, "ours").pin([configMap("default", "ours")], { environments });
  for (const command of ["status", "history", "wait", "rollback", "uninstall"])
    expect((await ours[command]({ stack: "theirs", environment: "prod" })).stack).toBe("theirs");
});

it("fails a run that only waits, if it is another run's workload that becomes ready", async () => {
  await env.sandbox.setWorkloads([{ image: "stuck", outcome: "unready" }]);
  const [waiter, overtaker] = [stackOn(env, "waiter"), stackOn(env, "waiter")];
  await waiter.install([deployment("default", "waiter", "stuck")], { wait: false });
  waiter.events.length = 0;
  const waited = failure(waiter.apply());
  await eventually(() => waiter.events.some(({ isBlocked }) => isBlocked));
  await overtaker.install([deployment("default", "waiter")]);
  expect(await waited).toMatchObject({ code: "plan-changed", message: expect.stringContaining("overtaken") });
});
