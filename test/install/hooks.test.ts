import { beforeAll, expect, it } from "vitest";
import { sharedSandbox } from "../support/cluster.js";
import { writeFiles } from "../support/files.js";
import { fixture } from "../support/paths.js";
import { startProxy } from "../support/proxy.js";
import { api, configMap, deployment, failure, job, stackOn, writesOf } from "../support/stack.js";

let env;
let other;
let proxy;
beforeAll(async () => {
  env = await sharedSandbox();
  other = api(env.cluster);
  proxy = await startProxy(env.kubeconfig);
  return proxy.close;
});

const hook = (phases, { weight, policy } = {}) => ({
  annotations: { "helm.sh/hook": phases, "helm.sh/hook-weight": weight, "helm.sh/hook-delete-policy": policy },
});

function pinChart(stack, version, objects) {
  writeFiles(stack.dir, {
    "chart/Chart.yaml": { apiVersion: "v2", name: "hooked", version },
    "chart/templates/all.yaml": objects,
  });
  return stack.pin({ main: { namespace: stack.name, helm: { chart: "./chart" } } });
}

/** What a call wrote in the Stack's namespace, in order: `+name` for an apply, and `-name` for a deletion. */
async function traceOf(stack, run) {
  const earlier = writesOf(proxy).length;
  await run();
  return writesOf(proxy)
    .slice(earlier)
    .filter(({ path }) => path.includes(`/namespaces/${stack.name}/`))
    .map(({ method, path }) => `${method === "DELETE" ? "-" : "+"}${path.split("/").at(-1)}`)
    .join(" ");
}

it.concurrent("runs hooks in their phase, by weight and delete policy, through a release's whole life", async () => {
  const stack = stackOn({ ...env, kubeconfig: proxy.kubeconfig }, "hooked");
  const release = (version) => [
    deployment("hooked", "app", `example.invalid/app:${version}`),
    job("hooked", "a-late", undefined, hook("pre-install", { weight: "10", policy: "hook-succeeded" })),
    job("hooked", "b-early", undefined, hook("pre-install,pre-upgrade", { weight: "-2" })),
    {
      apiVersion: "v1",
      kind: "ServiceAccount",
      metadata: { name: "z-account", ...hook("pre-install", { weight: "10", policy: "hook-succeeded" }) },
    },
    job("hooked", "check", undefined, hook("post-install,post-upgrade", { policy: "hook-succeeded" })),
    job("hooked", "undo", undefined, hook("pre-rollback,post-rollback", { policy: "hook-succeeded" })),
    job("hooked", "wipe", undefined, hook("pre-delete", { policy: "hook-succeeded" })),
    job("hooked", "sweep", undefined, hook("post-delete", { policy: "hook-succeeded" })),
    job("hooked", "ping", undefined, hook("test")),
  ];
  await pinChart(stack, "1.0.0", release(1));
  expect((await stack.plan()).hooks.map(({ phase, name }) => `${phase} ${name}`)).toEqual([
    "pre-install b-early",
    "pre-install a-late",
    "pre-install z-account",
    "post-install check",
  ]);
  expect(await traceOf(stack, stack.apply)).toBe("+b-early +a-late +z-account -z-account -a-late +app +check -check");
  expect(await traceOf(stack, stack.apply)).toBe("");
  await env.kubectl(["delete", "-n", "hooked", "deployment/app"]);
  expect(await traceOf(stack, stack.apply)).toBe("+app");

  await pinChart(stack, "2.0.0", release(2));
  expect(await traceOf(stack, stack.apply)).toBe("-b-early +b-early +app +check -check");
  expect(await traceOf(stack, stack.rollback)).toBe("+undo -undo +app +undo -undo");
  expect((await traceOf(stack, stack.uninstall)).replace("-b-early -app", "-app -b-early")).toBe(
    "+wipe -wipe -app -b-early +sweep -sweep",
  );
});

it.concurrent("stops at a hook that fails, keeps it for its logs, and on a rerun does not repeat a phase that is done", async () => {
  const stack = stackOn({ ...env, kubeconfig: proxy.kubeconfig }, "failing-hook");
  await pinChart(stack, "1.0.0", [
    configMap("failing-hook", "app"),
    job("failing-hook", "before", undefined, hook("pre-install")),
    job("failing-hook", "after", undefined, hook("post-install", { policy: "hook-succeeded" })),
  ]);
  await env.setWorkloadsIn(stack.name, { name: "before", outcome: "failed" });
  expect((await failure(stack.apply())).message).toMatch(
    /Job failing-hook\/before: it cannot become ready[\s\S]*not written: ConfigMap failing-hook\/app/,
  );
  expect(await other.get(job("failing-hook", "before"))).toBeDefined();

  await env.setWorkloadsIn(stack.name, { name: "after", outcome: "failed" });
  expect(await traceOf(stack, () => failure(stack.apply()))).toBe("-before +before +app +after");
  await env.setWorkloadsIn(stack.name);
  expect(await traceOf(stack, stack.apply)).toBe("-after +after -after");
});

it.concurrent("installs a chart with CRDs from three places, and runs its delete hook only at uninstall", async () => {
  const stack = stackOn({ ...env, kubeconfig: proxy.kubeconfig }, "ops");
  await stack.pin({ main: { namespace: "ops", helm: { chart: fixture("helm/crds-and-hooks") } } });
  expect(await traceOf(stack, stack.apply)).toBe("+prepare -prepare +no-namespace +check -check");
  expect(await stack.plan()).toMatchObject({ hasChanges: false, hooks: [] });
  expect(await traceOf(stack, () => stack.uninstall({ deleteData: true }))).toBe("+wipe -wipe -no-namespace");
});

it.concurrent("never runs a delete hook at install that comes in plain manifests, nor at an orphaning", async () => {
  const stack = stackOn({ ...env, kubeconfig: proxy.kubeconfig }, "rendered");
  await stack.pin({
    main: {
      namespace: "rendered",
      objects: [
        job("rendered", "wipe", undefined, hook("pre-delete")),
        job("rendered", "check", undefined, hook("post-install")),
      ],
    },
  });
  expect(await traceOf(stack, stack.apply)).toBe("+check");
  expect(await traceOf(stack, () => stack.uninstall({ orphan: true }))).toBe("+check");
});

it.concurrent("lets a hook take the place of someone else's object only with --adopt", async () => {
  const stack = stackOn(env, "grabbing");
  const theirs = configMap("default", "grabbed", { whose: "theirs" });
  await other.apply(theirs);
  await pinChart(stack, "1.0.0", [configMap("default", "grabbed", { whose: "ours" }, hook("pre-install"))]);
  expect((await failure(stack.apply())).message).toContain("ConfigMap default/grabbed exists, and is not this Stack's");
  expect((await other.get(theirs)).data).toEqual(theirs.data);
  await stack.apply({ adopt: true });
  expect((await other.get(theirs)).data).toEqual({ whose: "ours" });
});
