import { beforeAll, describe, expect, it } from "vitest";
import { findProgram } from "../../src/tools/programs.js";
import { runProgram } from "../../src/tools/run.js";
import { sharedSandbox } from "../support/cluster.js";
import { folder } from "../support/files.js";
import { startProxy } from "../support/proxy.js";
import {
  api,
  caseFile,
  changed,
  changeOf,
  configMap,
  deployment,
  eventually,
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
const base64 = (text) => Buffer.from(text).toString("base64");
const secret = (namespace, fields) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { namespace, name: "login" },
  ...fields,
});

it("shows the entries that a list gains and loses, and a reordered list whole", async () => {
  const rule = (resource) => ({ apiGroups: [""], resources: [resource], verbs: ["get"] });
  const role = (...resources) => [
    {
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "ClusterRole",
      metadata: { name: "lists" },
      rules: resources.map(rule),
    },
  ];
  const stack = stackOn(env, "lists");
  await stack.install(role("pods", "nodes", "events"));
  const fieldsOf = async (objects) => changeOf(await (await stack.pin(objects)).plan(), "ClusterRole").fields;
  expect(await fieldsOf(role("secrets", "pods", "events", "services"))).toEqual([
    { path: "rules[1]", before: rule("nodes") },
    { path: "rules[0]", after: rule("secrets") },
    { path: "rules[3]", after: rule("services") },
  ]);
  expect((await fieldsOf(role("events", "pods"))).map(({ path }) => path)).toEqual(["rules"]);
});

describe.concurrent("what is sent", () => {
  it("removes a Secret's key that was set through stringData, and shows no value", async () => {
    const stack = stackOn(env, "secret-string-data");
    await stack.install(caseFile("secret-string-data", "v1"));
    const v2 = caseFile("secret-string-data", "v2");
    v2[1].stringData.user = "hunter2-new";
    await stack.pin(v2);
    expect(changeOf(await stack.plan(), "Secret").fields).toEqual([
      { path: "data.retired", before: "***" },
      { path: "data.user", before: "***", after: "***" },
    ]);
    const { stdout, stderr } = await stack.cli("apply", "--yes", "-o", "json");
    for (const value of ["hunter2", base64("hunter2-new"), base64("demo"), base64("old")])
      expect(stdout + stderr).not.toContain(value);
    expect((await other.get(v2[1])).data).toEqual({ user: base64("hunter2-new") });
  });

  it("masks a Secret's value that the server quotes in a refusal", async () => {
    const proxy = await startProxy(env.kubeconfig, {
      fault: ({ method, path }) =>
        path.endsWith("/secrets/login") && method === "PATCH"
          ? {
              status: 400,
              body: { message: `admission webhook "x" denied the request: hunter2 is weak (${base64("hunter2")})` },
            }
          : undefined,
    });
    const error = await failure(
      stackOn({ ...env, kubeconfig: proxy.kubeconfig }, "quoted").install([
        secret("default", { stringData: { password: "hunter2" } }),
      ]),
    );
    expect(error.message).toContain("denied the request: *** is weak (***)");
    proxy.close();
  });

  it("keeps the last of two variables with a warning, and refuses two equal ports before any write", async () => {
    const objects = caseFile("duplicate-keys", "v1");
    const stack = stackOn(env, "duplicate-keys");
    expect((await failure(stack.install(objects))).message).toMatch(
      /main\.yaml:\d+: Deployment .*containers\[0\]\.ports has port 8080\/TCP twice/,
    );
    expect(await other.get(objects[0])).toBeUndefined();

    objects[1].spec.template.spec.containers[0].ports[1].protocol = "UDP";
    await stack.install(objects);
    expect(stack.warnings()).toContain("sets LEVEL twice");
    expect((await other.get(objects[1])).spec.template.spec.containers[0].env).toEqual([
      { name: "LEVEL", value: "debug" },
    ]);
  });

  it("gets odd characters and 64-bit integers to the server unchanged, also from a stored revision", async () => {
    const big = widget("odd-characters", "big", { count: 9223372036854775807n });
    const objects = [
      ...caseFile("odd-characters", "v1"),
      widgetCrd("odd-characters", { count: { type: "integer", format: "int64" } }),
      big,
    ];
    const stack = stackOn(env, "odd-characters");
    await stack.install(objects);
    await stack.install(objects.filter(({ kind }) => kind !== "ConfigMap" && kind !== "Widget"));
    await stack.rollback();
    expect((await other.get(objects[1])).data).toEqual({ del: "a\u007Fb", nel: "a\u0085b", separator: "a\u2028 b" });
    expect(
      await env.kubectl([
        "get",
        "widgets.odd-characters.example.com/big",
        "-n",
        "odd-characters",
        "-o",
        "jsonpath={.spec.count}",
      ]),
    ).toBe("9223372036854775807");
  });

  it("drops a null only where the schema would not keep it", async () => {
    const properties = {
      typed: { type: "string" },
      nullable: { type: "string", nullable: true },
      free: { type: "object", "x-kubernetes-preserve-unknown-fields": true },
    };
    const main = widget(
      "nulls",
      "main",
      { typed: null, nullable: null, free: { a: null } },
      { labels: { empty: null } },
    );
    await stackOn(env, "nulls").install([namespace("nulls"), widgetCrd("nulls", properties), main]);
    const live = await other.get(main);
    expect(live.spec).toEqual({ nullable: null, free: { a: null } });
    const byKubectl = ["apply", "--server-side", "--dry-run=server", "-o", "json", "-f", "-"];
    const { labels } = JSON.parse(
      await env.kubectl(byKubectl, widget("nulls", "theirs", {}, { labels: main.metadata.labels })),
    ).metadata;
    expect([live.metadata.labels.empty, labels.empty]).toEqual(["", ""]);
  });

  it.each([
    [secret("default", { stringData: "pw:hunter22" }), "stringData is not a map"],
    [{ ...configMap("default", "listed"), data: [{ a: "1" }] }, "data is not a map"],
  ])("refuses data that is not a map, and does not take it for none", async (object, cause) => {
    const { message } = await failure(stackOn(env, "malformed").install([object]));
    expect([message.includes(cause), message.includes("hunter22")]).toEqual([true, false]);
  });

  it("refuses generateName before any write", async () => {
    const stack = stackOn(env, "generate-name");
    const error = await failure(
      stack.install([namespace("generate-name"), { ...configMap("generate-name"), metadata: { generateName: "x-" } }]),
    );
    expect(error.message).toMatch(/main\.yaml:\d+: .*generateName/);
    expect(await other.get(namespace("generate-name"))).toBeUndefined();
  });

  it("writes nothing the second time, with or without its record of the first", async () => {
    const proxy = await startProxy(env.kubeconfig);
    const stack = stackOn({ ...env, kubeconfig: proxy.kubeconfig }, "no-op");
    await stack.install(caseFile("no-op", "v1"));
    proxy.requests.length = 0;
    expect(await stack.apply()).toMatchObject({ hasChanges: false, revision: 1 });
    expect(writesOf(proxy)).toEqual([]);
    expect(proxy.requests.filter(({ path, dryRun }) => dryRun && path.includes("customresourcedefinitions"))).toEqual(
      [],
    );

    await env.kubectl(["delete", "secret", "-n", "lading-system", "no-op.inventory"]);
    expect(changed(await stack.apply())).toEqual([]);
    expect(writesOf(proxy).filter(({ query }) => query.fieldManager === "lading/no-op")).toEqual([]);
    proxy.close();
  });
});

describe.concurrent("fields that others have", () => {
  it("leaves placeholders to the controllers that filled them in", async () => {
    const objects = caseFile("filled-in-fields", "v1");
    const stack = stackOn(env, "filled-in-fields");
    await stack.install(objects);
    await other.apply(caseFile("filled-in-fields", "other"));
    await eventually(async () => (await other.get(objects[1])).rules?.length === 1);
    expect(changed(await stack.apply())).toEqual([]);

    for (const object of objects) object.metadata.labels = { ...object.metadata.labels, release: "2" };
    await stack.install(objects, { forceConflicts: true });
    expect((await other.get(objects[1])).rules).toHaveLength(1);
    expect((await other.get(ofKind(objects, "Secret"))).data).toEqual({ "tls.crt": "Y2VydA==", "tls.key": "a2V5" });
    const { metadata, webhooks } = await other.get(ofKind(objects, "ValidatingWebhookConfiguration"));
    expect(metadata.labels.release).toBe("2");
    expect(webhooks[0]).toMatchObject({ clientConfig: { caBundle: "Y2VydA==" }, rules: [{ resources: ["widgets"] }] });
  });

  it("leaves replicas alone once they were scaled, and says so", async () => {
    const stack = stackOn(env, "scaled-replicas");
    await stack.install(caseFile("scaled-replicas", "v1"));
    await env.kubectl(["scale", "-n", "scaled-replicas", "deployment/operator", "--replicas=4"]);
    const v2 = caseFile("scaled-replicas", "v2");
    const { fields, notes } = changeOf(await stack.install(v2), "Deployment");
    expect(fields).toEqual([
      {
        path: "spec.template.spec.containers[manager].image",
        before: "example.invalid/operator:1",
        after: "example.invalid/operator:2",
      },
    ]);
    expect(notes).toEqual([expect.stringMatching(/\.spec\.replicas is left to kubectl: it was scaled/)]);
    expect((await other.get(v2[1])).spec.replicas).toBe(4);
  });

  it("needs consent for a field that it never applied, and leaves one that is in ignoreFields", async () => {
    const stack = stackOn(env, "contested");
    const settings = (data) => configMap("contested", "settings", data);
    await stack.install([namespace("contested"), settings({ a: "1" })]);
    await other.patch(settings(), { data: { "b.c": "theirs", a: "edited" } }, { manager: "rival" });
    const error = await failure(stack.install([namespace("contested"), settings({ a: "1", "b.c": "ours" })]));
    expect(error.details).toEqual([
      "main: ConfigMap contested/settings: .data.b.c is managed by rival (--force-conflicts)",
    ]);

    const objects = [namespace("contested"), settings({ a: "1", "b.c": "ours" })];
    await stack.install({ main: { objects, ignoreFields: [{ kind: "ConfigMap", fields: ['data["b.c"]'] }] } });
    expect((await other.get(settings())).data).toEqual({ a: "1", "b.c": "theirs" });
    await stack.install(objects, { forceConflicts: true });
    expect((await other.get(settings())).data).toEqual({ a: "1", "b.c": "ours" });
  });
});

// These share one Stack, so they run one after another, beside the other groups.
describe.concurrent("drift", () => {
  const main = widget("drift", "main");
  const objects = [
    namespace("drift"),
    widgetCrd("drift"),
    main,
    configMap("drift", "settings", { a: "1", empty: "" }, { labels: { tier: "one" }, annotations: { note: "kept" } }),
    deployment("drift", "operator"),
    secret("drift", { stringData: { key: "right" } }),
  ];
  const kubectl = (line, input?) => env.kubectl(["-n", "drift", ...line.split(" ")], input);
  let stack;
  beforeAll(async () => {
    stack = stackOn(env, "drift");
    await stack.install(objects);
  });

  it.sequential.each([
    [
      "an edited value",
      "ConfigMap settings",
      () => other.patch(objects[3], { data: { a: "2" } }, { manager: "kubectl-edit" }),
    ],
    [
      "an empty value that was edited by hand",
      "ConfigMap settings",
      () => other.patch(objects[3], { data: { empty: "x" } }, { manager: "kubectl-edit" }),
    ],
    ["a removed key", "ConfigMap settings", () => other.patch(objects[3], { data: { a: null } })],
    ["a changed label", "ConfigMap settings", () => kubectl("label configmap/settings tier=two --overwrite")],
    ["a removed annotation", "ConfigMap settings", () => kubectl("annotate configmap/settings note-")],
    [
      "a removed ownership label",
      "ConfigMap settings",
      () => kubectl("label configmap/settings applyset.kubernetes.io/part-of-"),
    ],
    [
      "a replaced object",
      "ConfigMap settings",
      () => kubectl("replace -f -", configMap("drift", "settings", { a: "3" })),
    ],
    ["a deleted object", "ConfigMap settings", () => kubectl("delete configmap/settings")],
    [
      "a write under our own manager's name",
      "ConfigMap settings",
      () => other.apply({ ...objects[3], data: { a: "4" } }, "lading/drift"),
    ],
    [
      "a Secret changed through stringData",
      "Secret login",
      () => other.apply(secret("drift", { stringData: { key: "wrong" } })),
    ],
    ["a new image", "Deployment operator", () => kubectl("set image deployment/operator main=example.invalid/other:1")],
    [
      "replicas that were edited, not scaled",
      "Deployment operator",
      () => other.patch(objects[4], { spec: { replicas: 2 } }, { manager: "kubectl-edit" }),
    ],
    ["a custom resource's spec", "Widget main", () => other.patch(main, { spec: { size: "huge" } })],
    [
      "a CRD's schema",
      "CustomResourceDefinition widgets.drift.example.com",
      () => other.apply(widgetCrd("drift", { size: { type: "string", description: "x" } })),
    ],
  ])("is found and taken back after %s", async (_, object, edit) => {
    await edit();
    const [{ drift }] = (await stack.status()).operators;
    expect(drift.map(({ kind, name }) => `${kind} ${name}`)).toEqual([object]);
    expect(await stack.apply()).toMatchObject({ hasChanges: true, revision: 1 });
    expect(await stack.plan()).toMatchObject({ hasChanges: false });
    expect((await other.get(objects[3])).data).toEqual({ a: "1", empty: "" });
  });

  it.sequential("is not what others add beside our fields", async () => {
    await kubectl("label configmap/settings theirs=1");
    await other.patch(main, { status: { seen: true } }, { subresource: "status" });
    expect(await stack.plan()).toMatchObject({ hasChanges: false });
  });
});

describe.concurrent("adoption", () => {
  it("refuses what kubectl made before any write, and with consent takes it over in place", async () => {
    const [, settings] = caseFile("adopt", "other");
    await env.kubectl(["apply", "-f", "-"], [...caseFile("adopt", "other"), deployment("adopt", "operator")]);
    await other.patch(settings, { data: { injected: "stays" } }, { manager: "some-controller" });
    const before = await Promise.all([other.get(settings), other.get(deployment("adopt", "operator"))]);
    const proxy = await startProxy(env.kubeconfig);
    const stack = stackOn({ ...env, kubeconfig: proxy.kubeconfig }, "adopt");
    expect(
      (await failure(stack.install([...caseFile("adopt", "v1"), deployment("adopt", "operator")]))).message,
    ).toMatch(/ConfigMap adopt\/settings exists, and is not this Stack's \(--adopt\)/);
    expect(writesOf(proxy)).toEqual([]);

    const adopted = await stack.apply({ adopt: true });
    expect(changed(adopted)).toEqual(["adopt ConfigMap settings", "adopt Deployment operator"]);
    expect(changeOf(adopted, "ConfigMap").fields).toEqual([{ path: "data.legacy", before: "on" }]);
    expect(changeOf(adopted, "Deployment").fields).toBeUndefined();
    const after = await Promise.all([other.get(settings), other.get(deployment("adopt", "operator"))]);
    expect(after.map(({ metadata }) => metadata.uid)).toEqual(before.map(({ metadata }) => metadata.uid));
    expect(after[0].data).toEqual({ level: "info", injected: "stays" });
    expect(after[1].spec).toEqual(before[1].spec);
    expect((await other.get(namespace("adopt"))).metadata.labels).not.toHaveProperty([
      "applyset.kubernetes.io/part-of",
    ]);
    expect(await stack.plan()).toMatchObject({ hasChanges: false });
    proxy.close();
  });

  it.each(["3", "4"])("takes over from Helm %s, and warns against its uninstall", async (version) => {
    const name = `helm-${version}`;
    const old = [
      configMap(name, "settings", { level: "debug", legacy: "on" }),
      secret(name, { data: { key: base64("made") } }),
    ];
    const chart = folder({
      "Chart.yaml": { apiVersion: "v2", name: "old", version: "1.0.0" },
      "templates/all.yaml": old,
    });
    const args = ["install", "old", chart, "-n", name, "--create-namespace", "--kubeconfig", env.kubeconfig];
    expect(await runProgram(await findProgram("helm", { version }), args, { env: { HOME: folder() } })).toMatchObject({
      code: 0,
    });
    const stack = stackOn(env, name);
    await stack.install([configMap(name, "settings", { level: "info" }), secret(name, { data: { key: "" } })], {
      adopt: ["main"],
    });
    expect((await other.get(old[0])).data).toEqual({ level: "info" });
    expect((await other.get(old[1])).data).toEqual({ key: base64("made") });
    expect(stack.warnings()).toContain(`Do not run \`helm uninstall\` for ${name}/old after adopting`);
    expect(await stack.plan()).toMatchObject({ hasChanges: false });
  });

  it.each(["argocd-controller", "kustomize-controller", "helm-controller"])("takes the place of %s", async (name) => {
    const old = configMap(name, "settings", { level: "debug", legacy: "on" });
    await other.apply([namespace(name), old], name);
    await stackOn(env, name).install([configMap(name, "settings", { level: "info" })], { adopt: true });
    const { data, metadata } = await other.get(old);
    expect(data).toEqual({ level: "info" });
    expect(metadata.managedFields.map(({ manager }) => manager)).toEqual([`lading/${name}`]);
  });

  it("spares the keys that were put in a Secret which is shipped empty", async () => {
    await env.kubectl(["create", "namespace", "spared"]);
    await env.kubectl(["create", "secret", "generic", "login", "-n", "spared", "--from-literal=key=made"]);
    const stack = stackOn(env, "spared");
    expect(changeOf(await stack.install([secret("spared", {})], { adopt: true }), "Secret").fields).toBeUndefined();
    expect(changed(await stack.uninstall())).toEqual(["keep Secret login"]);
    expect((await other.get(secret("spared"))).data).toEqual({ key: base64("made") });
  });

  it("never takes another Stack's object, and moves one by orphan and adopt without recreating it", async () => {
    const objects = (data) => [namespace("moved"), widgetCrd("moved"), configMap("moved", "settings", data)];
    const [from, to] = [stackOn(env, "moved-from"), stackOn(env, "moved-to")];
    await from.install({ main: objects({ a: "1", old: "x" }), stays: [configMap("default", "moved-stays")] });
    const { uid } = (await other.get(objects()[2])).metadata;
    const error = await failure(to.install(objects({ a: "1" }), { adopt: true, forceConflicts: true }));
    expect(error).toMatchObject({
      code: "other-stack",
      message: expect.stringContaining("belongs to the Stack moved-from"),
    });

    expect(
      changed(await from.uninstall({ operators: ["main"], orphan: true })).every((line) => line.startsWith("keep")),
    ).toBe(true);
    expect((await failure(to.apply())).code).toBe("consent-needed");
    await to.apply({ adopt: true });
    await from.uninstall({ deleteData: true });
    expect(await other.get(objects()[2])).toMatchObject({ metadata: { uid } });
    expect((await other.get(objects()[2])).data).toEqual({ a: "1" });
  });
});

describe.concurrent("immutable fields", () => {
  it("replaces Jobs and bindings freely, and other objects only with consent", async () => {
    const stack = stackOn(env, "immutable-fields");
    const [v1, v2] = ["v1", "v2"].map((version) => caseFile("immutable-fields", version));
    await stack.install(v1);
    const error = await failure(stack.install(v2));
    expect(error.details.map((line) => line.split(" ")[1])).toEqual(["Deployment", "Service"]);
    expect(changed(await stack.apply({ allowBreaking: true }))).toEqual([
      "create ClusterRole immutable-fields-b",
      "delete ClusterRole immutable-fields-a",
      "replace ClusterRoleBinding immutable-fields",
      "replace Deployment operator",
      "replace Job migrate",
      "replace Service hook",
    ]);
    for (const object of v2) expect(await other.get(object)).toMatchObject(object);
    await eventually(
      async () => !(await env.kubectl(["get", "pods", "-n", "immutable-fields", "-o", "json"])).includes("migrate:1"),
    );
  });

  it("are not assumed where our fields merely clash with an edit or a default", async () => {
    const service = {
      apiVersion: "v1",
      kind: "Service",
      metadata: { namespace: "default", name: "clashing" },
      spec: { ports: [{ name: "web", port: 80 }] },
    };
    const operator = deployment("default", "clashing");
    const stack = stackOn(env, "clashing");
    await stack.install([service, operator]);
    const { uid } = (await other.get(service)).metadata;
    await other.patch(service, { spec: { ports: [{ name: "web", port: 81 }] } }, { manager: "kubectl-edit" });
    operator.spec.strategy = { type: "Recreate" };
    expect(changed(await stack.install([service, operator]))).toEqual([
      "update Deployment clashing",
      "update Service clashing",
    ]);
    expect(await other.get(service)).toMatchObject({ metadata: { uid }, spec: service.spec });
    expect((await other.get(operator)).spec.strategy).toEqual({ type: "Recreate" });
    expect(await stack.plan()).toMatchObject({ hasChanges: false });
  });

  it("replaces what is marked to be kept only with --delete-data", async () => {
    const frozen = (a) => ({
      ...configMap("default", "marked-immutable", { a }, { annotations: { "helm.sh/resource-policy": "keep" } }),
      immutable: true,
    });
    const stack = stackOn(env, "marked-immutable");
    await stack.install([frozen("1")]);
    expect((await failure(stack.install([frozen("2")], { allowBreaking: true }))).hint).toContain("--delete-data=main");
  });

  it("never replaces a volume claim", async () => {
    const claim = (mode) => ({
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: { namespace: "default", name: "fixed" },
      spec: { accessModes: [mode], resources: { requests: { storage: "1Gi" } } },
    });
    const stack = stackOn(env, "fixed-claim");
    await stack.install([claim("ReadWriteOnce")]);
    const error = await failure(stack.install([claim("ReadWriteMany")], { allowBreaking: true, deleteData: true }));
    expect(error.hint).toContain("never replaces a PersistentVolumeClaim");
  });
});
