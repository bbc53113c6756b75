import { gte } from "semver";
import { beforeAll, describe, expect, it } from "vitest";
import {
  applyObject,
  builtinType,
  CRDS,
  createObject,
  getObject,
  listObjects,
  patchObject,
} from "../../src/kube/resources.js";
import { deriveKubeconfig, sharedSandbox } from "../support/cluster.js";
import { startProxy } from "../support/proxy.js";
import {
  api,
  configMap,
  deployment,
  failure,
  namespace,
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
const CONFIG_MAPS = builtinType("v1", "ConfigMap");
const widgets = (group, version = "v1") => ({
  apiVersion: `${group}.example.com/${version}`,
  kind: "Widget",
  plural: "widgets",
  namespaced: true,
});
const send = (type, object, manager = "one") =>
  applyObject(env.cluster, { type, ...object.metadata }, object, { manager });
const codeOf = (promise) =>
  promise.then(
    () => "accepted",
    ({ code }) => code,
  );
const becomes = (attempt, code) => expect.poll(() => codeOf(attempt()), { timeout: 30_000 }).toBe(code);

// The rows for webhooks, throttling and a broken aggregated API are met in webhooks, prune and kube's tests.
describe("the server's refusals are told apart", () => {
  it("for what is missing: a kind, a namespace, an object", async () => {
    expect(await codeOf(getObject(env.cluster, { type: widgets("absent"), namespace: "default", name: "a" }))).toBe(
      "not-served",
    );
    expect(await codeOf(send(CONFIG_MAPS, configMap("absent", "a")))).toBe("namespace-missing");
    expect(
      await codeOf(patchObject(env.cluster, { type: CONFIG_MAPS, namespace: "default", name: "absent" }, {})),
    ).toBe("not-found");
  });

  it("for a conflict over a field, and over a precondition", async () => {
    await send(CONFIG_MAPS, configMap("default", "fought-over", { a: "1" }));
    expect(await codeOf(send(CONFIG_MAPS, configMap("default", "fought-over", { a: "2" }), "two"))).toBe(
      "field-conflict",
    );
    expect(await codeOf(send(CONFIG_MAPS, configMap("default", "fought-over", {}, { resourceVersion: "1" })))).toBe(
      "conflict",
    );
    expect(
      await codeOf(
        createObject(env.cluster, { type: CONFIG_MAPS, namespace: "default" }, configMap("default", "fought-over")),
      ),
    ).toBe("already-exists");
  });

  it("for what does not fit a schema, as sent and as stored", async () => {
    await stackOn(env, "unfit").install([namespace("unfit"), widgetCrd("unfit")]);
    await send(widgets("unfit"), widget("unfit", "a"));
    expect(await codeOf(send(widgets("unfit"), widget("unfit", "b", { sise: 1 })))).toBe("schema-mismatch");
    await other.apply(widgetCrd("unfit", { size: { type: "integer" } }));
    await becomes(() => send(widgets("unfit"), widget("unfit", "a", { size: 1 })), "stored-object-mismatch");
  });

  it("for a removed version, in managed fields and in storage", async () => {
    const crd = widgetCrd("removed");
    const [v1] = crd.spec.versions;
    const withVersions = (...versions) => other.apply({ ...crd, spec: { ...crd.spec, versions } });
    await stackOn(env, "removed").install([namespace("removed"), crd]);
    for (const name of ["rewritten", "left"]) await send(widgets("removed"), widget("removed", name));
    await withVersions({ ...v1, storage: false }, { ...v1, name: "v2" });
    const address = { type: widgets("removed", "v2"), namespace: "removed", name: "rewritten" };
    await becomes(() => getObject(env.cluster, address), "accepted");
    await patchObject(env.cluster, address, {});
    await patchObject(
      env.cluster,
      { type: CRDS, name: crd.metadata.name, subresource: "status" },
      { status: { storedVersions: ["v2"] } },
    );
    await withVersions({ ...v1, name: "v2" });
    await becomes(() => getObject(env.cluster, { ...address, name: "left" }), "stored-object-mismatch");
    expect(
      await codeOf(
        send(address.type, { ...widget("removed", "rewritten"), apiVersion: address.type.apiVersion }, "two"),
      ),
    ).toBe("stale-managed-fields");
    await withVersions({ ...v1, storage: false }, { ...v1, name: "v2" });
    await becomes(() => listObjects(env.cluster, address), "accepted");
    await env.kubectl(["delete", "crd", crd.metadata.name]);
  });

  it("for a namespace and a CRD that are being deleted", async () => {
    const held = widget("ending", "held", undefined, { finalizers: ["example.com/hold"] });
    await stackOn(env, "ending").install([namespace("ending"), widgetCrd("ending"), held]);
    await env.kubectl(["delete", "--wait=false", "namespace/ending", "crd/widgets.ending.example.com"]);
    await becomes(() => send(CONFIG_MAPS, configMap("ending", `at-${Date.now()}`)), "terminating");
    // Kubernetes 1.31 refuses only a create, and takes an apply.
    const late = { ...widget("ending"), metadata: { generateName: "late-" } };
    await becomes(
      () => createObject(env.cluster, { type: widgets("ending"), namespace: "default" }, late),
      "terminating",
    );
    if (gte(env.sandbox.kubernetes, "1.34.0")) {
      const applied = () => ({ ...late, metadata: { namespace: "default", name: `at-${Date.now()}` } });
      await becomes(() => send(widgets("ending"), applied()), "terminating");
    }
    await other.patch(held, { metadata: { finalizers: null } });
  });
});

describe("an apply", () => {
  it("fails at once on an object that passes a dry run and is too large to store", async () => {
    const error = await failure(
      stackOn(env, "oversize").install([
        namespace("oversize"),
        widgetCrd("oversize"),
        widget("oversize", "main", { size: "x".repeat(1_700_000) }),
      ]),
    );
    expect(error).toMatchObject({ code: "too-large", object: { kind: "Widget", name: "main" } });
  });

  it("refuses an unknown field, an unserved version and a missing namespace together, before any write", async () => {
    const objects = [
      { ...configMap("default", "misspelt"), date: {} },
      { apiVersion: "policy/v1beta1", kind: "PodDisruptionBudget", metadata: { namespace: "default", name: "old" } },
      configMap("nowhere", "lost"),
    ];
    const stack = stackOn(env, "faulty");
    const { details } = await failure(stack.install(objects));
    expect(details.join("\n")).toMatch(/\.date: field not declared in schema/);
    expect(details.join("\n")).toMatch(/does not serve PodDisruptionBudget at policy\/v1beta1/);
    expect(details.join("\n")).toMatch(/namespaces "nowhere" not found/);
    expect(await stack.object()).toBeUndefined();
  });

  it("says that a token was not accepted", async () => {
    const kubeconfig = deriveKubeconfig(env.kubeconfig, { user: { token: "wrong" } });
    expect((await failure(stackOn({ ...env, kubeconfig }, "nobody").install([configMap("default", "a")]))).code).toBe(
      "unauthorized",
    );
  });
});

describe("a limited installer", () => {
  const rbac = (kind, name, rest) => ({
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind,
    metadata: { name },
    ...rest,
  });
  const binding = (name, account) =>
    rbac("ClusterRoleBinding", name, {
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name },
      subjects: [{ kind: "ServiceAccount", namespace: "default", name: account }],
    });
  const rule = (group, resources, verbs = ["*"]) => ({ apiGroups: [group], resources, verbs });
  const SYSTEM = [
    rule("lading.dev", ["*"]),
    rule("", ["secrets", "namespaces"]),
    rule("coordination.k8s.io", ["leases"]),
    rule("apiextensions.k8s.io", ["*"]),
  ];

  async function installer(name, rules) {
    await other.apply([rbac("ClusterRole", name, { rules }), binding(name, name)]);
    const kubeconfig = await env.accountKubeconfig("default", name);
    await expect
      .poll(
        () =>
          env
            .kubectl(["auth", "can-i", "get", "secrets", `--as=system:serviceaccount:default:${name}`])
            .catch(() => "no"),
        { timeout: 30_000 },
      )
      .toContain("yes");
    const proxy = await startProxy(kubeconfig);
    return { proxy, stack: stackOn({ ...env, kubeconfig: proxy.kubeconfig }, name) };
  }

  it("is told of every missing permission at once, before any write", async () => {
    const roles = rule("rbac.authorization.k8s.io", ["clusterroles"], ["get", "create", "patch"]);
    const { proxy, stack } = await installer("short", [
      rule("", ["secrets"], ["get"]),
      rule("", ["configmaps"], ["get", "patch"]),
      roles,
    ]);
    const error = await failure(
      stack.install([
        configMap("default", "short"),
        deployment("default", "short"),
        rbac("ClusterRole", "short-grants", { rules: [rule("", ["nodes"])] }),
      ]),
    );
    expect(error.details).toEqual(
      expect.arrayContaining([
        "configmaps in default: create",
        "deployments.apps in default: get, create, patch, list, watch",
        "secrets in lading-system: list, create, patch, delete",
        "stacks.lading.dev/status: patch",
        expect.stringContaining("ClusterRole short-grants grants more than you hold"),
      ]),
    );
    expect(writesOf(proxy)).toEqual([]);
    proxy.close();
  });

  it("is told what it could not check or count, and not that there is nothing", async () => {
    await stackOn(env, "blind").install([namespace("blind"), configMap("blind", "settings", { a: "1" })]);
    await other.patch(configMap("blind", "settings"), { data: { a: "edited" } });
    const { proxy, stack } = await installer("blind", [...SYSTEM, rule("", ["configmaps"], ["get", "list", "delete"])]);
    await stack.pin([]);
    // It may read the ConfigMap, which is enough to see that it was edited.
    expect((await stack.status()).operators[0]).toMatchObject({ drift: [{ name: "settings" }], unchecked: [] });
    expect((await stack.plan({ deleteData: true })).consents[0].reason).toMatch(
      /and any number of .*, which could not be listed/,
    );
    proxy.close();
  });

  it("installs a role and its binding, although a dry run of the binding says that the role is not found", async () => {
    const { proxy, stack } = await installer("modest", [
      ...SYSTEM,
      rule("rbac.authorization.k8s.io", ["*"], ["get", "create", "patch"]),
    ]);
    const { changes } = await stack.install([
      binding("modest-reader", "default"),
      rbac("ClusterRole", "modest-reader", { rules: [rule("", ["secrets"], ["get"])] }),
    ]);
    expect(changes.find(({ kind }) => kind === "ClusterRoleBinding")).toMatchObject({
      action: "create",
      outcome: "done",
      notes: [expect.stringContaining("not found")],
    });
    await env.kubectl(["delete", "clusterrolebinding/modest-reader"]);
    proxy.close();
  });
});
