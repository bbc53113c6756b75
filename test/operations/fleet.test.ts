import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { deleteObject, getObject } from "../../src/kube/resources.js";
import { lading, startLading } from "../support/cli.js";
import { freshSandbox, readKubeconfig, sharedSandbox } from "../support/cluster.js";
import { configMapAt, deployment, eventually } from "../support/controller.js";
import { folder } from "../support/files.js";
import { configMap } from "../support/objects.js";
import { pulledProject } from "../support/project.js";

let boxes;
let env;
beforeAll(async () => {
  const [one, two] = await Promise.all([sharedSandbox(), freshSandbox()]);
  boxes = { one, two };
  const entries = (section, read) =>
    Object.entries(boxes).map(([name, box]) => ({ name, [section]: read(name, readKubeconfig(box.kubeconfig)) }));
  const kubeconfig = {
    clusters: entries("cluster", (_, { clusters }) => clusters[0].cluster),
    users: entries("user", (_, { users }) => users[0].user),
    contexts: entries("context", (name) => ({ cluster: name, user: name })),
  };
  env = { KUBECONFIG: join(folder({ kubeconfig: JSON.stringify(kubeconfig) }), "kubeconfig") };
});
afterAll(() => boxes?.two.stop());

const ENVIRONMENTS = { staging: { context: "one", operators: { app: { version: "v2" } } }, prod: { context: "two" } };

async function fleet(name, environments = ENVIRONMENTS) {
  const operators = { app: { version: "v1", path: "{version}.yaml", namespace: name } };
  const files = Object.fromEntries(["v1", "v2"].map((version) => [`${version}.yaml`, configMap("app", { version })]));
  const cwd = await pulledProject({ name, operators, environments }, files);
  return (...args) => lading(args, { cwd, env });
}
const versions = (name) =>
  Promise.all(
    Object.values(boxes).map(async ({ cluster }) => (await getObject(cluster, configMapAt(name, "app")))?.data.version),
  );
const outcomes = ({ stdout }) =>
  JSON.parse(stdout).environments.map(({ environment, outcome }) => `${environment} ${outcome}`);

it("plans and applies each environment on its own cluster, in the order listed, and shows them in one table", async () => {
  const run = await fleet("fleet");
  const planned = await run("plan", "--env", "prod", "--env", "staging", "--exit-code");
  expect([planned.code, planned.stdout.match(/environment \w+, on \w+/g)]).toEqual([
    3,
    ["environment prod, on two", "environment staging, on one"],
  ]);

  const applied = await run("apply", "--all-envs", "--parallel", "2", "--yes", "-o", "json");
  expect([applied.code, outcomes(applied)]).toEqual([0, ["staging done", "prod done"]]);
  expect(await versions("fleet")).toEqual(["v2", "v1"]);
  const [single, all] = await Promise.all([
    run("plan", "--env", "prod", "-o", "json"),
    run("plan", "--all-envs", "--exit-code", "-o", "json"),
  ]);
  expect([all.code, JSON.parse(all.stdout).environments[1].result]).toEqual([0, JSON.parse(single.stdout)]);

  await deleteObject(boxes.two.cluster, configMapAt("fleet", "app"));
  expect((await run("status", "--all-envs")).stdout.split("\n")).toEqual([
    "ENVIRONMENT  CLUSTER  REVISION  app",
    "staging      one      1         v2",
    "prod         two      1         v1 (not ready, drift)",
    "",
  ]);
});

it("stops at the first failure, and says how far it got", async () => {
  const { staging, prod } = ENVIRONMENTS;
  const run = await fleet("halted", { staging, canary: { context: "missing" }, prod });
  const applied = await run("apply", "--all-envs", "--yes", "-o", "json");
  expect([applied.code, outcomes(applied)]).toEqual([1, ["staging done", "canary failed", "prod skipped"]]);
  expect(applied.stderr).toMatch(
    /environment canary: there is no context named missing.*\n {2}done: staging\n {2}not started: prod/,
  );
  expect(await versions("halted")).toEqual(["v2", undefined]);
  await run("apply", "--env", "prod", "--yes");
  const status = await run("status", "--all-envs");
  expect([status.code, status.stdout]).toEqual([
    1,
    expect.stringMatching(/staging .*v2\ncanary +no answer\nprod .*v1/),
  ]);
  const comment = await run("plan", "--all-envs", "-o", "markdown");
  expect([comment.code, comment.stdout.match(/^### [\w ]+/gm)]).toEqual([
    1,
    ["### Plan for staging", "### No plan for canary", "### Plan for prod"],
  ]);
});

it("applies a fleet's plan only if every environment's is as expected, and soaks all but the last", async () => {
  const run = await fleet("expected");
  const { id } = JSON.parse((await run("plan", "--all-envs", "-o", "json")).stdout);
  expect((await run("plan", "--all-envs")).stdout).toContain(`--expect ${id}\n`);
  const stale = await run("apply", "--all-envs", "--yes", "--expect", id.replace(/prod=.*/, "prod=0123456789abcdef"));
  expect([stale.code, stale.stderr]).toEqual([1, expect.stringContaining("environment prod: the plan is now")]);
  expect(await versions("expected")).toEqual([undefined, undefined]);

  const applied = await run("apply", "--all-envs", "--yes", "--expect", id, "--soak", "100ms");
  expect([applied.code, applied.stderr.match(/\w+: Soaking/g)]).toEqual([0, ["staging: Soaking"]]);
  expect(await versions("expected")).toEqual(["v2", "v1"]);
});

it("starts no further environment if one does not stay ready", async () => {
  const operators = { app: { path: "app.yaml", namespace: "soaked" } };
  const environments = { staging: { context: "one" }, prod: { context: "two" } };
  const cwd = await pulledProject({ name: "soaked", operators, environments }, { "app.yaml": deployment("app") });
  const { output, done } = startLading(["apply", "--all-envs", "--yes", "--soak", "10m"], { cwd, env });
  await eventually(() => output.stderr).toContain("Soaking");
  await boxes.one.setWorkloadsIn("soaked", { outcome: "unready" });
  expect(await done).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/did not stay ready.*not started: prod/s),
  });
});

it.each([
  ["apply --all-envs --yes", { a: { context: "one" }, b: {} }, "the environment b has no context"],
  ["apply --all-envs --yes", { a: { context: "one" }, b: { context: "one" } }, "a and b both have the context one"],
  ["apply --env staging --env prud --yes", undefined, "prud"],
  ["apply --env prod --env prod --yes", undefined, "named twice"],
  ["apply --all-envs --context one --yes", undefined, "--context is for one environment"],
  ["apply --all-envs --parallel 2", undefined, "needs --yes"],
  ["apply --all-envs --yes --expect 0123456789abcdef", undefined, "staging=ID,prod=ID"],
  ["apply --all-envs --yes --soak 1m --no-wait", undefined, "cannot go with --no-wait"],
  ["apply --env prod --yes --made-up-secrets", undefined, "only for the sandbox"],
  ["plan --all-envs", {}, "no `environments`"],
  ["rollback --env staging --env prod", undefined, "Only plan, apply and status"],
])("refuses %s before it writes anything", async (command, environments, cause) => {
  const run = await fleet("refused", environments);
  expect(await run(...command.split(" "))).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
  expect(await versions("refused")).toEqual([undefined, undefined]);
});
