import fc from "fast-check";
import { beforeAll, describe, expect, it } from "vitest";
import { Graph } from "../../src/install/order/graph.js";
import { sharedSandbox } from "../support/cluster.js";
import { startProxy } from "../support/proxy.js";
import {
  api,
  configMap,
  deployment,
  failure,
  job,
  namespace,
  stackOn,
  widget,
  widgetCrd,
  writesOf,
} from "../support/stack.js";

describe("the graph", () => {
  const edges = fc.array(fc.tuple(fc.nat(11), fc.nat(11)), { maxLength: 30 });
  const SEED = { seed: 1, numRuns: 300 };

  it("runs each node after its dependencies, and skips exactly what depends on a failure", () =>
    fc.assert(
      fc.asyncProperty(edges, fc.nat(11), fc.scheduler(), async (pairs, broken, scheduler) => {
        const graph = new Graph();
        for (const [node, dependency] of pairs) graph.prefer(`${node}`, `${dependency}`);
        expect(graph.findCycle()).toBeUndefined();
        const finished = new Set();
        const early = [];
        const results = await scheduler.waitFor(
          graph.run(graph.nodes, async (node) => {
            if (![...graph.dependenciesOf(node)].every((dependency) => finished.has(dependency))) early.push(node);
            await scheduler.schedule(Promise.resolve());
            if (node === `${broken}`) throw new Error("broken");
            finished.add(node);
          }),
        );
        expect(early).toEqual([]);
        for (const node of graph.nodes) {
          expect(results.get(node).state).toBe(
            node === `${broken}` ? "failed" : graph.closure([node]).has(`${broken}`) ? "skipped" : "done",
          );
        }
      }),
      SEED,
    ));

  it("finds a true cycle whenever there is one", () =>
    fc.assert(
      fc.property(edges, (pairs) => {
        const graph = new Graph();
        for (const [node, dependency] of pairs) graph.require(`${node}`, `${dependency}`);
        const cycle = graph.findCycle();
        expect(cycle !== undefined).toBe(
          graph.nodes.some((node) => graph.closure(graph.dependenciesOf(node)).has(node)),
        );
        for (const [index, node] of cycle?.entries() ?? [])
          expect(graph.dependenciesOf(node)).toContain(cycle[(index + 1) % cycle.length]);
      }),
      SEED,
    ));
});

describe("on a cluster", () => {
  let env;
  let other;
  beforeAll(async () => {
    env = await sharedSandbox();
    other = api(env.cluster);
  });
  const dependingOn = (address) => ({ annotations: { "config.kubernetes.io/depends-on": address } });

  it("writes what is needed first, whatever the order in the files", async () => {
    const rbac = { apiVersion: "rbac.authorization.k8s.io/v1", metadata: { namespace: "ordered", name: "operator" } };
    const objects = [
      configMap("ordered", "afterwards", {}, dependingOn("apps/namespaces/ordered/Deployment/operator")),
      deployment("ordered", "operator"),
      {
        ...rbac,
        kind: "RoleBinding",
        roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: "operator" },
        subjects: [{ kind: "ServiceAccount", name: "default" }],
      },
      { ...rbac, kind: "Role", rules: [] },
      namespace("ordered"),
    ];
    const proxy = await startProxy(env.kubeconfig);
    const stack = stackOn({ ...env, kubeconfig: proxy.kubeconfig }, "ordered");
    await stack.install({ addon: { needs: ["main"], objects: [configMap("ordered", "addon")] }, main: objects });
    const order = writesOf(proxy)
      .filter(({ query }) => query.fieldManager === "lading/ordered")
      .map(({ path }) => path.split("/").slice(-2).join("/"));
    expect(order).toEqual([
      "namespaces/ordered",
      "roles/operator",
      "rolebindings/operator",
      "deployments/operator",
      "configmaps/afterwards",
      "configmaps/addon",
    ]);
    expect((await stack.cli("plan", "--graph")).stdout).toMatch(
      /^flowchart LR\n[\s\S]*(n\d+)\["Role operator"\][\s\S]*\n {2}\1 --> n\d+\n[\s\S]*o1 ==>\|needs\| o0\n$/,
    );
    proxy.close();
  });

  it("prints a cycle, of objects or of operators", async () => {
    const stack = await stackOn(env, "cycle").pin([
      configMap("default", "a", {}, dependingOn("/namespaces/default/ConfigMap/b")),
      configMap("default", "b", {}, dependingOn("/namespaces/default/ConfigMap/a")),
    ]);
    expect((await failure(stack.plan({ offline: true }))).message).toMatch(
      /ConfigMap default\/(a|b) → ConfigMap default\/(a|b) → ConfigMap default\/\1$/,
    );
    const operators = {
      a: { needs: ["b"], objects: [configMap("default", "a")] },
      b: { needs: ["a"], objects: [configMap("default", "b")] },
    };
    expect((await failure(stack.install(operators))).message).toMatch(/operator b → operator a → operator b/);
  });

  it("fails at once on what is hopeless, stops what depends on it, and nothing else", async () => {
    await env.sandbox.setWorkloads([
      { namespace: "hopeless", name: "migrate", outcome: "failed" },
      { namespace: "hopeless", name: "typo", outcome: "waiting", reason: "InvalidImageName" },
    ]);
    let planned;
    const operators = {
      base: [namespace("hopeless"), job("hopeless", "migrate"), deployment("hopeless", "typo")],
      above: { needs: ["base"], objects: [configMap("hopeless", "above")] },
      aside: [deployment("hopeless", "aside")],
    };
    const error = await failure(stackOn(env, "hopeless").install(operators, { onPlan: (plan) => (planned = plan) }));
    await env.sandbox.setWorkloads([]);
    expect(error.code).toBe("not-ready");
    expect(error.message).toMatch(
      /Job hopeless\/migrate: it cannot become ready: Failed=True \(BackoffLimitExceeded\)[\s\S]*event BackoffLimitExceeded/,
    );
    expect(error.message).toMatch(/Deployment hopeless\/typo: it cannot become ready: pod typo-\S+ InvalidImageName/);
    expect(error.message).toContain("waiting for it, and not written: ConfigMap hopeless/above");
    expect(Object.fromEntries(planned.changes.map(({ name, outcome }) => [name, outcome]))).toEqual({
      hopeless: "done",
      migrate: "failed",
      typo: "failed",
      above: "skipped",
      aside: "done",
    });
  });

  it("does not take the old generation's conditions for the new one's, and watches instead of polling", async () => {
    const proxy = await startProxy(env.kubeconfig);
    const stack = stackOn({ ...env, kubeconfig: proxy.kubeconfig }, "generations");
    const at = (tag) => deployment("generations", "operator", `example.invalid/operator:${tag}`);
    await stack.install([namespace("generations"), at(1)]);
    await env.sandbox.setWorkloads([{ namespace: "generations", image: "*:2", delay: 1500 }]);
    proxy.requests.length = 0;
    await stack.install([namespace("generations"), at(2)]);
    await env.sandbox.setWorkloads([]);
    expect((await other.get(at(2))).status).toMatchObject({
      observedGeneration: 2,
      replicas: 1,
      updatedReplicas: 1,
      availableReplicas: 1,
    });
    const reads = proxy.requests.filter(({ method, path }) => method === "GET" && path.includes("/deployments"));
    expect(reads.map(({ watch }) => watch)).toEqual([false, false, true]);
    proxy.close();
  });

  it("waits for a custom resource by its conditions, across a watch that is cut", async () => {
    const main = widget("conditions", "main");
    const proxy = await startProxy(env.kubeconfig);
    const stack = stackOn({ ...env, kubeconfig: proxy.kubeconfig }, "conditions");
    const say = (type, status) =>
      other.patch(
        main,
        { status: { conditions: [{ type, status, message: "from its controller" }] } },
        { subresource: "status" },
      );
    await stack.install([namespace("conditions"), widgetCrd("conditions"), main]);
    await say("Ready", "False");
    expect(await stack.apply({ wait: false })).toMatchObject({ hasChanges: false });
    const waiting = stack.apply();
    await expect.poll(() => proxy.openWatches(), { timeout: 30_000 }).toBe(1);
    proxy.cutWatches();
    await say("Ready", "True");
    await waiting;
    await say("Stalled", "True");
    expect((await failure(stack.apply())).message).toContain(
      "it cannot become ready: Stalled=True: from its controller",
    );
    proxy.close();
  });

  it("with --no-wait takes workloads as done once they are written", async () => {
    await env.sandbox.setWorkloads([{ namespace: "hasty", outcome: "unready" }]);
    const stack = await stackOn(env, "hasty").pin({
      main: [namespace("hasty"), deployment("hasty", "slow"), job("hasty", "slow"), widgetCrd("hasty")],
      addon: { needs: ["main"], objects: [widget("hasty", "main")] },
    });
    expect((await stack.cli("apply", "--yes", "--no-wait")).code).toBe(0);
    expect((await stack.status()).operators.map(({ ready }) => ready)).toEqual([false, true]);
    await env.sandbox.setWorkloads([]);
  });

  it("runs a Job again that failed, and refuses an operator whose need is unfinished", async () => {
    await env.sandbox.setWorkloads([{ name: "second-chance", outcome: "failed" }]);
    const stack = stackOn(env, "second-chance");
    await failure(
      stack.install({
        a: [job("default", "second-chance")],
        b: { needs: ["a"], objects: [configMap("default", "second-chance")] },
      }),
    );
    await env.sandbox.setWorkloads([]);
    expect((await failure(stack.apply({ operators: ["b"] }))).message).toContain(
      "b needs a, which an earlier run left unfinished",
    );
    expect((await stack.apply()).changes).toMatchObject([
      { action: "replace", outcome: "done" },
      { action: "create", outcome: "done" },
    ]);
  });

  it("does not hold back the operator that issues a webhook's certificate", async () => {
    const service = {
      apiVersion: "v1",
      kind: "Service",
      metadata: { namespace: "policy", name: "hook" },
      spec: { selector: { app: "policy" }, ports: [{ port: 443 }] },
    };
    const rules = [{ apiGroups: ["apps"], apiVersions: ["v1"], resources: ["deployments"], operations: ["CREATE"] }];
    const webhooks = [
      {
        name: "policy.example.com",
        admissionReviewVersions: ["v1"],
        sideEffects: "None",
        clientConfig: { service: service.metadata },
        rules,
      },
    ];
    const config = {
      apiVersion: "admissionregistration.k8s.io/v1",
      kind: "ValidatingWebhookConfiguration",
      metadata: { name: "policy" },
      webhooks,
    };
    await env.sandbox.setWorkloads([{ namespace: "policy", outcome: "unready" }]);
    // The backend can start only once the issuer runs.
    const report = ({ object, state }) => object?.name === "issuer" && state === "done" && env.sandbox.setWorkloads([]);
    const operators = {
      policy: [
        namespace("policy"),
        service,
        config,
        deployment("policy", "policy"),
        widget("certs", "serving", undefined, { namespace: "policy" }),
      ],
      certs: [namespace("certs"), widgetCrd("certs"), deployment("certs", "issuer")],
    };
    expect(
      (await stackOn(env, "policy").install(operators, { report })).changes.every(({ outcome }) => outcome === "done"),
    ).toBe(true);
  });

  it("does not run a Job again that removed itself when it had finished", async () => {
    const once = job("default", "expiring");
    once.spec.ttlSecondsAfterFinished = 0;
    const stack = stackOn(env, "expiring");
    await stack.install([once]);
    await env.kubectl(["delete", "job/expiring", "--ignore-not-found"]);
    expect(await stack.plan()).toMatchObject({ hasChanges: false });
  });

  it("runs an upgraded Job again that failed and has since removed itself", async () => {
    const versionOf = (seconds) => {
      const one = job("default", "expired-failure");
      return { ...one, spec: { ...one.spec, ttlSecondsAfterFinished: seconds } };
    };
    const removeJob = () => env.kubectl(["delete", "job/expired-failure"]);
    const stack = stackOn(env, "expired-failure");
    await stack.install([versionOf(600)]);
    await removeJob();
    await env.sandbox.setWorkloads([{ name: "expired-failure", outcome: "failed" }]);
    await failure(stack.install([versionOf(700)]));
    await env.sandbox.setWorkloads([]);
    await removeJob();
    expect((await stack.apply()).changes).toMatchObject([{ action: "create", outcome: "done" }]);
  });
});
