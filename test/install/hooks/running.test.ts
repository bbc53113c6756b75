import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { beforeAll, describe, expect, it, vi } from "vitest";
import { HELMS_ON_CLUSTER, helmProgram } from "../../support/charts.js";
import { sharedSandbox } from "../../support/cluster.js";
import { folder, writeFiles } from "../../support/files.js";
import {
  api,
  changed,
  changeOf,
  configMap,
  deadlineAt,
  deployment,
  failure,
  job,
  namespace,
  widgetCrd,
  writesOf,
} from "../../support/stack.js";
import { chartFiles, chartStack, hook, object } from "./support.js";

let env;
let other;
beforeAll(async () => {
  env = await sharedSandbox();
  other = api(env.cluster);
});

const namesOf = (hooks) => hooks.map(({ phase, name, lastRun }) => [phase, name, lastRun].filter(Boolean).join(" "));
const remove = (ns, what) => env.kubectl(["delete", "-n", ns, what]);
const untilJob = (ns, name, type) =>
  vi.waitUntil(
    async () => (await other.get(job(ns, name))).status.conditions?.some((one) => one.type === type),
    60_000,
  );

describe.concurrent("order", () => {
  it.for(HELMS_ON_CLUSTER)("is that of Helm %s: by weight, name, kind and template", async (version, context) => {
    const ns = `hook-order-${version}`;
    const pre = (name, options?) => ({ name, ...hook("pre-install", options) });
    const rbac = "rbac.authorization.k8s.io/v1";
    const backend = { spec: { defaultBackend: { service: { name: "x", port: { number: 80 } } } } };
    const templates = [
      object("coordination.k8s.io/v1", "Lease", pre("same")),
      object("v1", "Endpoints", pre("same")),
      object("networking.k8s.io/v1", "Ingress", pre("same"), backend),
      object(rbac, "Role", pre("same")),
      object("v1", "ConfigMap", { ...pre("same"), namespace: `${ns}-z` }),
      object("v1", "ConfigMap", pre("same")),
      object("v1", "ServiceAccount", pre("same")),
      object("v1", "ServiceAccount", pre("z", { weight: "-1" })),
      object("v1", "ServiceAccount", pre("b9")),
      object(rbac, "Role", pre("b10")),
      object(rbac, "Role", pre("Z")),
      object("v1", "Secret", pre("a", { weight: "2" })),
    ];
    await other.apply([namespace(ns), namespace(`${ns}-z`)]);
    const stack = await chartStack(env, ns, context);
    const created = () =>
      writesOf(stack.proxy)
        .filter(({ method, path, body }) => method !== "DELETE" && path.includes(ns) && body.includes("helm.sh/hook"))
        .map(({ path, body }) => `${/namespaces\/([^/]+\/\w+)/.exec(path)?.[1]}/${JSON.parse(body).metadata.name}`);
    await stack.pinChart(templates);
    const offline = await stack.plan({ offline: true });
    expect((await stack.apply()).hooks).toEqual(offline.hooks);
    const ours = created();
    expect(ours).toHaveLength(templates.length);

    stack.proxy.requests.length = 0;
    const args = ["install", "demo", join(stack.dir, "chart"), "-n", ns, "--kubeconfig", stack.proxy.kubeconfig];
    const speed = ["--disable-openapi-validation", "--qps=1000"];
    await promisify(execFile)(await helmProgram(version), [...args, ...speed], { env: { HOME: folder() } });
    expect(ours).toEqual(created());
  });

  it("puts only crds/ and new CRDs before the hooks of an upgrade", async (context) => {
    const ns = "hook-crds";
    const crd = (plural, description) => {
      const { spec, ...rest } = widgetCrd(ns, { size: { type: "string", description } });
      const names = { plural, kind: plural.toUpperCase() };
      return { ...rest, metadata: { name: `${plural}.${spec.group}` }, spec: { ...spec, names } };
    };
    const check = job(ns, "check", undefined, hook("pre-upgrade"));
    const stack = await chartStack(env, ns, context);
    await stack.pinChart([crd("templated", "1"), check], { crds: [crd("folder", "1")] });
    await stack.apply();
    await stack.pinChart([crd("templated", "2"), crd("added", "2"), check], { crds: [crd("folder", "2")] });
    await env.setWorkloadsIn(ns, { outcome: "failed" });
    let error;
    const trace = await stack.traceOf(async () => {
      error = await failure(stack.apply());
    });
    expect(trace).toMatch(/^(\+added \+folder|\+folder \+added) \+check$/);
    expect(error.message).toMatch(/pre-upgrade hook, which --no-hooks=main skips[\s\S]*not written: \w+ templated/);
    expect(error.hint).toContain("--no-hooks=main");
    await env.setWorkloadsIn(ns);
    expect(await stack.traceOf(stack.apply)).toBe("-check +check +templated");
  });

  it("runs post hooks before the wait if the operator says so, which a timeout advises", async (context) => {
    const ns = "hook-needed";
    const workload = deployment(ns, "db");
    workload.spec.template.spec.serviceAccountName = "made-by-hook";
    const templates = [workload, object("v1", "ServiceAccount", { name: "made-by-hook", ...hook("post-install") })];
    const stack = await chartStack(env, ns, context);
    await stack.pinChart(templates);
    const error = await failure(stack.apply(deadlineAt(({ isBlocked }) => isBlocked)));
    expect(error).toMatchObject({ code: "timeout", message: expect.stringContaining("`postHooks: before-ready`") });
    await stack.pinChart(templates, { postHooks: "before-ready" });
    await stack.apply();
    expect((await other.get(workload)).status.readyReplicas).toBe(1);
  });
});

describe.concurrent("an object that hooks touch", () => {
  it.for([
    ["pre", "before-hook-creation,hook-succeeded"],
    ["pre", "before-hook-creation"],
    ["post", "before-hook-creation,hook-succeeded"],
    ["post", "hook-failed"],
  ])("is as its manifest says after a %s hook of its name with %s", async ([moment, policy], context) => {
    const ns = `hook-twin-${moment}-${policy.length}`;
    const twin = configMap(ns, "twin", { of: "hook" }, hook(`${moment}-install,${moment}-upgrade`, { policy }));
    const stack = await chartStack(env, ns, context);
    for (const version of ["1", "2"]) {
      await stack.pinChart([twin, configMap(ns, "twin", { of: "chart" }), configMap(ns, "other", { version })]);
      expect(changeOf(await stack.plan(), "ConfigMap", "twin").notes.join()).toContain("hook has the same name");
      await stack.apply();
      const { data, metadata } = await other.get(twin);
      expect([data, metadata.annotations]).toEqual([{ of: "chart" }, undefined]);
      expect(await stack.plan()).toMatchObject({ hasChanges: false });
    }
  });

  it("is applied again after a pre hook's Job, and is left as a post hook's Job changed it", async (context) => {
    const ns = "hook-touches";
    const [gone, edited, quiet] = ["gone", "edited", "quiet"].map((name) => configMap(ns, name, { a: "chart" }));
    const stack = await chartStack(env, ns, context);
    const outsider = configMap(ns, "outsider");
    const pin = (phase) =>
      stack.pinChart([gone, edited, quiet, job(ns, "work", undefined, hook(phase))], { others: { plain: [outsider] } });
    const meddle = async () => {
      await env.kubectl(["delete", "configmap", "-n", ns, "gone", "outsider"]);
      await other.patch(edited, { data: { a: "job" } });
      await other.patch(quiet, { data: { b: "job" } });
    };
    await pin("pre-delete");
    await stack.apply();

    await pin("pre-upgrade");
    stack.beforeWriteOf("work", meddle);
    const restored = ["create ConfigMap gone", "create ConfigMap outsider"];
    expect(changed(await stack.apply())).toEqual([...restored, "update ConfigMap edited"]);
    expect((await other.get(edited)).data).toEqual({ a: "chart" });

    await pin("post-upgrade");
    stack.beforeWriteOf("work", meddle);
    expect(changed(await stack.apply())).toEqual(restored);
    expect((await other.get(edited)).data).toEqual({ a: "job" });
    expect(stack.warnings()).toMatch(/edited was changed while the post-upgrade hooks ran.*data\.a.*ignoreFields/);
    expect(stack.warnings()).toMatch(/gone was deleted while hooks ran, and is made again/);
    expect(await stack.plan()).toMatchObject({ hasChanges: false });
  });

  it("is not taken over if it appeared after the plan, whatever the consent", async (context) => {
    const ns = "hook-appeared";
    const hooks = ["a", "b"].map((name) => configMap(ns, name, { whose: "ours" }, hook("pre-install")));
    const stack = await chartStack(env, ns, context);
    await stack.pinChart(hooks);
    // The first appears between the hook's read and its write, and the second before the read.
    for (const name of ["a", "b"]) {
      const theirs = configMap(ns, name, { whose: "theirs" });
      stack.beforeWriteOf("a", () => other.apply(theirs));
      const { message } = await failure(stack.apply({ adopt: true }));
      expect(message).toContain(`${ns}/${name}: someone else created it after the plan was made`);
      expect((await other.get(theirs)).data).toEqual(theirs.data);
    }
    await stack.apply({ adopt: true });
    expect((await other.get(hooks[1])).data).toEqual({ whose: "ours" });
  });
});

describe.concurrent("a hook that was not waited for", () => {
  it("is run again if it failed", async (context) => {
    const ns = "hook-unwaited";
    const stack = await chartStack(env, ns, context);
    await stack.pinChart([job(ns, "seed", undefined, hook("post-install", { policy: "hook-failed" }))]);
    await env.setWorkloadsIn(ns, { outcome: "failed" });
    await stack.apply({ wait: false });
    expect(stack.warnings()).toContain("seed is not waited for");
    await untilJob(ns, "seed", "Failed");
    expect((await stack.status()).operators[0].notReady.join()).toContain("post-install hooks failed");
    expect(await stack.traceOf(() => failure(stack.apply()))).toBe("-seed +seed -seed");
    await env.setWorkloadsIn(ns);
    expect(namesOf((await stack.apply()).hooks)).toEqual(["post-install seed failed"]);
    await remove(ns, "job/seed");
    expect(await stack.plan()).toMatchObject({ hasChanges: false, hooks: [] });
  });

  it("is waited for if it still runs, and then deleted by its policy", async (context) => {
    const ns = "hook-running";
    const stack = await chartStack(env, ns, context);
    await stack.pinChart([job(ns, "seed", undefined, hook("pre-install", { policy: "hook-succeeded" }))]);
    await env.setWorkloadsIn(ns, { outcome: "unready" });
    await stack.apply({ wait: false });
    expect(namesOf((await stack.plan()).hooks)).toEqual(["pre-install seed running"]);
    const report = ({ isBlocked }) => isBlocked && env.setWorkloadsIn(ns);
    expect(await stack.traceOf(() => stack.apply({ report }))).toBe("-seed");
    expect(await stack.plan()).toMatchObject({ hasChanges: false, hooks: [] });
  });

  it("is forgotten once it was seen to succeed", async (context) => {
    const ns = "hook-succeeded";
    const stack = await chartStack(env, ns, context);
    await stack.pinChart([job(ns, "seed", undefined, hook("pre-install"))]);
    await stack.apply({ wait: false });
    await untilJob(ns, "seed", "Complete");
    expect(await stack.apply()).toMatchObject({ hasChanges: false, hooks: [] });
    await remove(ns, "job/seed");
    expect(await stack.plan()).toMatchObject({ hasChanges: false, hooks: [] });
  });
});

describe.concurrent("skipping hooks", () => {
  const everyPhase = ["install", "upgrade", "rollback", "delete"].map((event) => `pre-${event},post-${event}`).join();

  it("holds for the named operators, in apply, rollback and uninstall", async (context) => {
    const ns = "hook-skip";
    const stack = await chartStack(env, ns, context);
    writeFiles(stack.dir, chartFiles("second", [configMap(ns, "theirs", {}, hook("pre-install"))]));
    const pin = (version) =>
      stack.pinChart([configMap(ns, "hook", {}, hook(everyPhase)), configMap(ns, "app", { version })], {
        others: { second: { namespace: ns, needs: ["main"], helm: { chart: "./second" } } },
      });
    await pin("1");
    const { stdout } = await stack.cli("plan", "--no-hooks=main");
    expect(stdout).toContain(`pre-install hook ConfigMap ${ns}/hook (skipped by --no-hooks)`);
    expect(stdout).toContain(`pre-install hook ConfigMap ${ns}/theirs\n`);
    expect(await failure(stack.apply({ noHooks: ["mian"] }))).toMatchObject({ code: "unknown-operator" });
    const expected = /Plan (\w+)/.exec(stdout)?.[1];
    expect(await failure(stack.apply({ expect: expected }))).toMatchObject({ code: "plan-changed" });
    expect(await stack.traceOf(() => stack.apply({ noHooks: ["main"], expect: expected }))).toBe("+app +theirs");
    expect(await stack.apply()).toMatchObject({ hasChanges: false, hooks: [] });
    await pin("2");
    expect(await stack.traceOf(() => stack.cli("apply", "--no-hooks", "main", "--yes"))).toBe("+app");
    expect(await stack.traceOf(() => stack.rollback({ noHooks: true }))).toBe("+app");
    expect(await stack.traceOf(() => stack.uninstall({ noHooks: true }))).toBe("-theirs -app");
  });

  it("still holds when a plain apply finishes a run that failed", async (context) => {
    const ns = "hook-skip-rerun";
    const stack = await chartStack(env, ns, context);
    await stack.pinChart([configMap(ns, "hook", {}, hook(everyPhase)), configMap(ns, "app")]);
    stack.beforeWriteOf("app", () => other.apply(configMap(ns, "app")));
    await failure(stack.apply({ noHooks: true }));
    await remove(ns, "configmap/app");
    expect(await stack.traceOf(stack.apply)).toBe("+app");
  });
});
