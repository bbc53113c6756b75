import { setTimeout as sleep } from "node:timers/promises";
import { beforeAll, describe, expect, it } from "vitest";
import { CRD_LAG_MILLISECONDS } from "../../src/install/run/crds/tracker.js";
import { freshSandbox, sharedSandbox } from "../support/cluster.js";
import { startProxy } from "../support/proxy.js";
import {
  api,
  caseFile,
  changed,
  changeOf,
  configMap,
  deadlineAt,
  deployment,
  failure,
  namespace,
  ofKind,
  stackOn,
  widget,
  widgetCrd,
  writesOf,
} from "../support/stack.js";

let env;
let other;
beforeAll(async () => {
  env = await sharedSandbox();
  other = api(env.cluster);
});
const uidOf = async (object) => (await other.get(object))?.metadata.uid;

describe.concurrent("users' data", () => {
  it("keeps a CRD and a Namespace, and deletes them only when told to, with a count", async () => {
    const stack = stackOn(env, "prune-data");
    const [v1, theirs] = ["v1", "other"].map((file) => caseFile("prune-data", file));
    await stack.install(v1);
    await other.apply(theirs);
    const pruned = await stack.install(caseFile("prune-data", "v2"));
    expect(changed(pruned)).toEqual([
      "keep CustomResourceDefinition widgets.prune-data.example.com",
      "keep Namespace prune-data",
    ]);
    expect(await stack.plan()).toMatchObject({ hasChanges: false });
    expect(changeOf(await stack.plan({ deleteData: true }), "Namespace")).toMatchObject({
      action: "keep",
      notes: [expect.stringContaining("still needs it")],
    });

    expect((await failure(stack.uninstall())).message).toMatch(
      /main is removed while widgets.* has 1 resource: prune-data\/users-own \(--allow-breaking\)/,
    );
    await stack.uninstall({ allowBreaking: true });
    expect(await stack.object()).toBeUndefined();
    expect(await uidOf(ofKind(v1, "ConfigMap"))).toBeUndefined();
    for (const object of theirs) expect(await uidOf(object)).toBeDefined();

    const { consents } = await stack.uninstall({ deleteData: true });
    expect(consents.map(({ reason }) => reason)).toEqual([
      expect.stringMatching(/^CustomResourceDefinition .* 1 resource of users would go with it: prune-data\/users-own/),
      expect.stringMatching(/^Namespace prune-data .* 2 resources of users would go with it/),
    ]);
    expect(await uidOf(namespace("prune-data"))).toBeUndefined();
    expect(await env.kubectl(["get", "secrets,leases", "-n", "lading-system", "-o", "name"])).not.toContain(
      "prune-data",
    );
  });

  it("keeps claims, what owns claims, filled-in Secrets and what is marked, and takes them up again without consent", async () => {
    const claim = (name, metadata = {}) => ({
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: { namespace: "keeps", name, ...metadata },
      spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
    });
    const secret = (name, data = {}) => ({
      apiVersion: "v1",
      kind: "Secret",
      metadata: { namespace: "keeps", name },
      data,
    });
    const marks = {
      helm: { "helm.sh/resource-policy": "keep" },
      flux: { "kustomize.toolkit.fluxcd.io/prune": "disabled" },
      argo: { "argocd.argoproj.io/sync-options": "Replace=true,Prune=false" },
    };
    const base = [namespace("keeps"), widgetCrd("keeps")];
    const all = [
      ...base,
      claim("shipped"),
      secret("filled"),
      secret("plain", { a: "YQ==" }),
      ...["direct", "indirect", "bare"].map((name) => widget("keeps", name)),
      ...Object.entries(marks).map(([name, annotations]) => configMap("keeps", name, {}, { annotations })),
    ];
    const stack = stackOn(env, "keeps");
    await stack.install(all);
    const ownedBy = async (object) => ({
      ownerReferences: [
        { apiVersion: object.apiVersion, kind: object.kind, name: object.metadata.name, uid: await uidOf(object) },
      ],
    });
    const between = configMap("keeps", "between", {}, await ownedBy(widget("keeps", "indirect")));
    await other.apply([
      secret("filled", { key: "a2V5" }),
      between,
      claim("one", await ownedBy(widget("keeps", "direct"))),
    ]);
    await other.apply(claim("two", await ownedBy(between)));

    const kept = [
      "ConfigMap argo",
      "ConfigMap flux",
      "ConfigMap helm",
      "PersistentVolumeClaim shipped",
      "Secret filled",
      "Widget direct",
      "Widget indirect",
    ];
    expect(changed(await stack.install(base))).toEqual([
      "delete Secret plain",
      "delete Widget bare",
      ...kept.map((name) => `keep ${name}`),
    ]);
    expect(changed(await stack.rollback())).toEqual(["create Secret plain", "create Widget bare"]);
    await stack.apply();
    expect(changed(await stack.apply({ deleteData: true }))).toEqual(kept.map((name) => `delete ${name}`));
    expect(await uidOf(widget("keeps", "direct"))).toBeUndefined();
  });

  it("keeps what owns a Namespace, a CRD or a Secret, which the garbage collector would take along", async () => {
    const owner = (name) => ({ ...widget("owners", name), metadata: { name } });
    const crd = widgetCrd("owners", undefined, { scope: "Cluster" });
    const owned = {
      a: namespace("owned"),
      b: widgetCrd("owned"),
      c: { apiVersion: "v1", kind: "Secret", metadata: { namespace: "default", name: "owned" } },
    };
    const stack = stackOn(env, "owners");
    await stack.install([crd, ...["a", "b", "c", "d"].map(owner)]);
    for (const [name, object] of Object.entries(owned)) {
      const ownerReferences = [
        { apiVersion: owner(name).apiVersion, kind: "Widget", name, uid: await uidOf(owner(name)) },
      ];
      await other.apply({ ...object, metadata: { ...object.metadata, ownerReferences } });
    }
    expect(changed(await stack.install([crd]))).toEqual([
      "delete Widget d",
      "keep Widget a",
      "keep Widget b",
      "keep Widget c",
    ]);
  });

  it("keeps a Namespace that another Stack uses, whatever it is told", async () => {
    const [host, guest] = [stackOn(env, "host"), stackOn(env, "guest")];
    await host.install([namespace("lodging")]);
    await guest.install([namespace("lodging"), configMap("lodging", "settings")]);
    expect((await host.uninstall({ deleteData: true })).changes).toMatchObject([
      { action: "keep", notes: ["the Stack guest still needs it"] },
    ]);
  });

  it("leaves an object that someone has taken our marks off", async () => {
    const stack = stackOn(env, "unmarked");
    await stack.install([configMap("default", "unmarked")]);
    await other.patch(configMap("default", "unmarked"), { metadata: { labels: null, managedFields: [{}] } });
    expect(changed(await stack.uninstall())).toEqual([]);
    expect(await uidOf(configMap("default", "unmarked"))).toBeDefined();
  });

  it("prunes by its inventory: not a copy with its label, nor what someone made in an object's place", async () => {
    const stack = stackOn(env, "copied");
    await stack.install([namespace("copied"), configMap("copied", "one"), configMap("copied", "two")]);
    const { labels } = (await other.get(configMap("copied", "one"))).metadata;
    await env.kubectl(["delete", "-n", "copied", "configmap/two"]);
    await other.apply([configMap("copied", "copy", {}, { labels }), configMap("copied", "two")]);
    expect(changed(await stack.install([namespace("copied")]))).toEqual(["delete ConfigMap one"]);
    for (const name of ["copy", "two"]) expect(await uidOf(configMap("copied", name))).toBeDefined();
  });
});

describe.concurrent("identity", () => {
  it("is the same through a new API version", async () => {
    const [v1, v2] = ["v1", "v2"].map((file) => caseFile("api-version-change", file));
    const stack = stackOn(env, "api-version-change");
    await stack.install(v1);
    const uid = await uidOf(v1[1]);
    expect(changed(await stack.install(v2)).join()).not.toMatch(/delete|create/);
    expect(await uidOf(v2[1])).toBe(uid);
  });

  it("is the same when an object moves to another operator", async () => {
    const file = (name) => caseFile("move-between-packages", name);
    const stack = stackOn(env, "move-between-packages");
    await stack.install({ a: file("a-v1") });
    const uid = await uidOf(file("b-v1")[0]);
    expect(changed(await stack.install({ a: file("a-v2"), b: file("b-v1") }))).toEqual([]);
    expect(await uidOf(file("b-v1")[0])).toBe(uid);
    expect(changed(await stack.uninstall({ operators: ["b"] }))).toEqual(["delete ConfigMap moving"]);
  });

  it.each([
    ["just after", "withdrawn", 0],
    ["long after", "withdrawn-early", CRD_LAG_MILLISECONDS + 500],
  ])("deletes a resource %s its version is withdrawn, although discovery still lists that", async (_, name, delay) => {
    const crd = widgetCrd(name);
    const both = {
      ...crd,
      spec: {
        ...crd.spec,
        versions: [...crd.spec.versions, { ...crd.spec.versions[0], name: "v1beta1", storage: false }],
      },
    };
    const proxy = await startProxy(env.kubeconfig);
    const stack = stackOn({ ...env, kubeconfig: proxy.kubeconfig }, name);
    await stack.install([namespace(name), both, { ...widget(name, "old"), apiVersion: `${name}.example.com/v1beta1` }]);
    let isWithdrawn = false;
    proxy.fault = async ({ method, path, dryRun }) => {
      isWithdrawn ||= method === "PATCH" && path.endsWith(crd.metadata.name) && !dryRun;
      if (method === "PATCH" && path.endsWith("/configmaps/slow") && !dryRun) await sleep(delay);
      if (!isWithdrawn || !path.startsWith(`/apis/${name}.example.com/v1beta1`)) return undefined;
      const resources = [{ name: "widgets", kind: "Widget", namespaced: true }];
      return path.endsWith("/v1beta1")
        ? { status: 200, body: { resources } }
        : { status: 404, body: "404 page not found" };
    };
    const annotations = { "config.kubernetes.io/depends-on": `apiextensions.k8s.io/${crd.kind}/${crd.metadata.name}` };
    await stack.install([namespace(name), crd, configMap(name, "slow", {}, { annotations })], { allowBreaking: true });
    expect(await other.list(widget(name))).toEqual([]);
    proxy.close();
  });

  it("does not hold a renamed workload until its successor is ready, but holds everything else", async () => {
    const stack = stackOn(env, "renamed");
    await stack.install([
      namespace("renamed"),
      deployment("renamed", "old", "example.invalid/operator:1"),
      configMap("renamed", "stale"),
    ]);
    await env.setWorkloadsIn("renamed", { outcome: "waiting", reason: "InvalidImageName" });
    await failure(stack.install([namespace("renamed"), deployment("renamed", "new", "example.invalid/operator:2")]));
    expect(await uidOf(deployment("renamed", "old"))).toBeUndefined();
    expect(await uidOf(configMap("renamed", "stale"))).toBeDefined();
  });
});

describe.concurrent("uninstall", () => {
  it("stops at a finalizer with the operator still running, and goes on once it is gone", async () => {
    const objects = caseFile("uninstall-finalizers", "v1");
    const stack = stackOn(env, "uninstall-finalizers");
    await stack.install(objects);
    const error = await failure(stack.uninstall(deadlineAt(({ detail }) => detail?.includes("held by the finalizer"))));
    expect(error.message).toMatch(/Widget uninstall-finalizers\/main: .*finalizer example\.com\/cleanup/);
    expect(await uidOf(ofKind(objects, "Deployment"))).toBeDefined();

    await other.patch(ofKind(objects, "Widget"), { metadata: { finalizers: null } });
    await stack.uninstall();
    expect(await uidOf(ofKind(objects, "Deployment"))).toBeUndefined();
    expect(await uidOf(ofKind(objects, "CustomResourceDefinition"))).toBeDefined();
  });

  it("deletes a resource only after those that need it or depend on it", async () => {
    const dependent = widget("reversed", "a-dependent", undefined, {
      annotations: { "config.kubernetes.io/depends-on": "reversed.example.com/namespaces/reversed/Widget/provider" },
    });
    const proxy = await startProxy(env.kubeconfig);
    const stack = stackOn({ ...env, kubeconfig: proxy.kubeconfig }, "reversed");
    await stack.install({
      base: [namespace("reversed"), widgetCrd("reversed"), widget("reversed", "provider"), dependent],
      top: { needs: ["base"], objects: [widget("reversed", "user")] },
    });
    await stack.uninstall();
    const deleted = writesOf(proxy).filter(({ method, path }) => method === "DELETE" && path.includes("/widgets/"));
    expect(deleted.map(({ path }) => path.split("/").at(-1))).toEqual(["user", "a-dependent", "provider"]);
    proxy.close();
  });

  it("deletes an aggregated ClusterRole before those that it aggregates, so that Kubernetes does not bring it back", async () => {
    const role = (name, fields, into?) => ({
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "ClusterRole",
      metadata: { name: `aggregated-${name}`, labels: { "example.com/aggregate-to": into ?? "none" } },
      ...fields,
    });
    const aggregating = (name) => ({
      aggregationRule: { clusterRoleSelectors: [{ matchLabels: { "example.com/aggregate-to": name } }] },
    });
    const roles = [
      role("a-part", { rules: [{ apiGroups: [""], resources: ["pods"], verbs: ["get"] }] }, "middle"),
      role("b-middle", aggregating("middle"), "top"),
      role("c-top", aggregating("top")),
    ];
    const proxy = await startProxy(env.kubeconfig);
    const stack = stackOn({ ...env, kubeconfig: proxy.kubeconfig }, "aggregated");
    await stack.install(roles);
    await expect.poll(async () => (await other.get(roles[2])).rules, { timeout: 60_000 }).toEqual(roles[0].rules);
    await stack.uninstall();
    const deleted = writesOf(proxy).filter(
      ({ method, path }) => method === "DELETE" && path.includes("/clusterroles/"),
    );
    expect(deleted.map(({ path }) => path.split("-").at(-1))).toEqual(["top", "middle", "part"]);
    for (const one of roles) expect(await uidOf(one)).toBeUndefined();
    proxy.close();
  });

  it("ends by naming the flag that deletes what it kept", async () => {
    const marked = configMap(
      "default",
      "kept-by-uninstall",
      {},
      { annotations: { "helm.sh/resource-policy": "keep" } },
    );
    const stack = stackOn(env, "kept-by-uninstall");
    await stack.install([marked]);
    expect((await stack.cli("uninstall", "--yes")).stdout).toMatch(/1 kept\.\n.*again with --delete-data\.\n$/);
    expect((await stack.cli("uninstall", "--yes", "--delete-data")).stdout).toMatch(/1 deleted\.\n$/);
  });

  it("hands a Namespace that two operators ship to the one that stays", async () => {
    const stack = stackOn(env, "inherited");
    await stack.install({
      a: [namespace("inherited"), configMap("inherited", "a")],
      b: [namespace("inherited"), configMap("inherited", "b")],
    });
    expect(changed(await stack.uninstall({ operators: ["a"] }))).toEqual(["delete ConfigMap a"]);
    expect(await stack.status()).toMatchObject({ inForce: true });
  });

  it("goes in reverse, and reports a webhook and a CRD that still call the removed Service", async () => {
    const objects = JSON.parse(
      JSON.stringify(caseFile("webhook-own-objects", "v1")).replaceAll("webhook-own-objects", "leftover"),
    );
    const config = ofKind(objects, "ValidatingWebhookConfiguration");
    const { clientConfig } = config.webhooks[0];
    ofKind(objects, "CustomResourceDefinition").spec.conversion = {
      strategy: "Webhook",
      webhook: { conversionReviewVersions: ["v1"], clientConfig },
    };
    const account = { apiVersion: "v1", kind: "ServiceAccount", metadata: { namespace: "leftover", name: "operator" } };
    const proxy = await startProxy(env.kubeconfig);
    const stack = stackOn({ ...env, kubeconfig: proxy.kubeconfig }, "leftover");
    await stack.install({
      main: [...objects, account],
      addon: { needs: ["main"], objects: [deployment("leftover", "addon")] },
    });
    await other.apply({ ...config, metadata: { name: "leftover-made-at-run-time" } });
    expect((await failure(stack.uninstall({ operators: ["main"] }))).message).toContain("addon needs main");

    await stack.uninstall();
    const deleted = writesOf(proxy).filter(({ method, path }) => method === "DELETE" && !/lading/.test(path));
    const order = deleted.map(({ path }) =>
      path
        .split("/")
        .slice(-2)
        .join("/")
        .replace(/^(services|configmaps).*/, "rest"),
    );
    expect(order).toEqual([
      "widgets/main",
      "deployments/addon",
      "validatingwebhookconfigurations/leftover",
      "deployments/operator",
      "rest",
      "rest",
      "serviceaccounts/operator",
    ]);
    for (const { body } of deleted)
      expect(JSON.parse(body)).toMatchObject({
        propagationPolicy: "Background",
        preconditions: { uid: expect.any(String) },
      });
    expect(stack.warnings()).toMatch(
      /ValidatingWebhookConfiguration leftover-made-at-run-time stays, and calls the Service leftover\/hook/,
    );
    expect(stack.warnings()).toMatch(/widgets\.leftover\.example\.com stays.*conversion webhook/);
    proxy.close();
  });
});

describe.concurrent("objects in the way", () => {
  it("waits for a terminating Namespace, CRD and resource to go, and makes them again", async () => {
    const held = widget("terminating", "held", undefined, { finalizers: ["example.com/hold"] });
    const objects = [namespace("terminating"), widgetCrd("terminating"), held, configMap("terminating", "settings")];
    const stack = stackOn(env, "terminating");
    await stack.install(objects);
    for (const target of [
      ["-n", "terminating", "widgets.terminating.example.com/held"],
      ["namespace/terminating", "crd/widgets.terminating.example.com"],
    ]) {
      const before = await uidOf(held);
      await env.kubectl(["delete", "--wait=false", ...target]);
      let freed;
      await stack.apply({
        report: ({ detail }) =>
          detail?.includes("being deleted") && (freed ??= other.patch(held, { metadata: { finalizers: null } })),
      });
      expect(await freed).toBeDefined();
      expect(await uidOf(held)).not.toBe(before);
      for (const object of objects) expect((await other.get(object)).metadata.deletionTimestamp).toBeUndefined();
    }
  });

  it("installs beside a broken APIService, and forgets nothing that is behind one", async ({
    expect,
    onTestFinished,
  }) => {
    // Its discovery stays stale even after the repair, and no Namespace could be deleted on a shared control plane.
    const env = await freshSandbox();
    onTestFinished(env.stop);
    const other = api(env.cluster);
    const stack = stackOn(env, "broken-api-service");
    const [service] = caseFile("broken-api-service", "other");
    const base = caseFile("broken-api-service", "v1");
    await stackOn(env, "broken-api-crd").install([widgetCrd("broken-api-service")]);
    await stack.install([base[0], widget("broken-api-service", "behind")]);
    await other.apply({
      ...service,
      metadata: { ...service.metadata, labels: { "kube-aggregator.kubernetes.io/automanaged": "no" } },
    });
    await expect
      .poll(
        () =>
          env.cluster
            .request({ path: "/apis/broken-api-service.example.com/v1", once: true })
            .catch(({ status }) => status),
        { timeout: 30_000 },
      )
      .toBe(503);
    expect(changed(await stack.install(base))).toEqual(["create ConfigMap settings", "unknown Widget behind"]);
    await other.patch(service, { spec: { service: null } });
    await expect
      .poll(() => other.get(widget("broken-api-service", "behind")).catch(() => undefined), { timeout: 30_000 })
      .toBeDefined();
    expect(changed(await stack.apply())).toEqual(["delete Widget behind"]);
  });
});
