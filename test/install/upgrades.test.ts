import { beforeAll, describe, expect, it } from "vitest";
import { sharedSandbox } from "../support/cluster.js";
import { startProxy } from "../support/proxy.js";
import {
  api,
  changed,
  changeOf,
  configMap,
  deployment,
  failure,
  namespace,
  stackOn,
  widget,
  widgetCrd,
} from "../support/stack.js";

let env;
let other;
beforeAll(async () => {
  env = await sharedSandbox();
  other = api(env.cluster);
});

const NO_WAIT = { wait: false };
const of = (apiVersion, kind) => (namespace, name, spec?) => ({
  apiVersion,
  kind,
  metadata: { namespace, name },
  spec,
});
const service = (namespace, name, spec = {}, port = {}) =>
  of("v1", "Service")(namespace, name, { ports: [{ port: 80, ...port }], ...spec });
const claim = (namespace, name, storageClassName, storage = "1Gi") =>
  of("v1", "PersistentVolumeClaim")(namespace, name, {
    storageClassName,
    accessModes: ["ReadWriteOnce"],
    resources: { requests: { storage } },
  });
const storageClass = (name, rest = {}) => ({
  ...of("storage.k8s.io/v1", "StorageClass")(undefined, name),
  provisioner: "example.test/disk",
  ...rest,
});
function withPod(workload, pod, container = {}) {
  const copy = structuredClone(workload);
  Object.assign(copy.spec.template.spec, pod);
  Object.assign(copy.spec.template.spec.containers[0], container);
  return copy;
}
const withSpec = (object, spec) => ({ ...object, spec: { ...object.spec, ...spec } });

describe.concurrent("an upgraded object that differs from a fresh install", () => {
  it("is named with each value that stays, and no other object is", async () => {
    const ns = "leftovers";
    const policy = (spec) => of("networking.k8s.io/v1", "NetworkPolicy")(ns, "egress", { podSelector: {}, ...spec });
    const app = (name, tag) => deployment(ns, name, `example.invalid/app:${tag}`);
    const stack = stackOn(env, ns);
    await stack.install(
      [
        namespace(ns),
        withPod(app("account", 1), { serviceAccountName: "old" }),
        ...["pinned", "with-sidecar"].map((name) => app(name, "latest")),
        app("plain", 1),
        service(ns, "headless", { selector: { app: "a" }, clusterIP: "None" }),
        service(ns, "fixed", { type: "NodePort" }, { nodePort: 30911 }),
        service(ns, "allocated", { type: "NodePort" }),
        policy({}),
      ],
      NO_WAIT,
    );
    const sidecar = { template: { spec: { containers: [{ name: "sidecar", image: "example.invalid/sidecar:1" }] } } };
    await other.apply({ ...app("with-sidecar"), spec: sidecar });
    await stack.pin([
      namespace(ns),
      app("account", 1),
      ...["pinned", "with-sidecar", "plain"].map((name) => app(name, 2)),
      service(ns, "headless", { selector: { app: "a" } }),
      service(ns, "fixed", { type: "NodePort" }),
      service(ns, "allocated", { type: "NodePort" }, { targetPort: 8080 }),
      policy({ egress: [{}] }),
    ]);
    const { changes } = await stack.apply(NO_WAIT);
    const notes = changes.flatMap(({ name, notes = [] }) =>
      notes.filter((note) => note.includes("fresh install")).map((note) => `${name}: ${note}`),
    );
    const pullPolicy = "spec.template.spec.containers[0].imagePullPolicy";
    expect(notes.map((note) => note.replace(", where a fresh install would have", ", not")).sort()).toEqual([
      'account: spec.template.spec.serviceAccountName stays "old", not none',
      'egress: spec.policyTypes stays ["Ingress"], not ["Ingress","Egress"]',
      "fixed: spec.ports[0].nodePort stays 30911, not a new one",
      'headless: spec.clusterIP stays "None", not a new one',
      `pinned: ${pullPolicy} stays "Always", not "IfNotPresent"`,
      `with-sidecar: ${pullPolicy} stays "Always", not "IfNotPresent"`,
    ]);
    expect(stack.warnings().match(/delete the object and apply again/g)).toHaveLength(notes.length);
  });

  it("is replaced, with consent, where the server refuses the change", async () => {
    const stack = stackOn(env, "now-headless");
    await stack.install([service("default", "now-headless")]);
    await stack.pin([service("default", "now-headless", { clusterIP: "None" })]);
    expect((await failure(stack.apply())).message).toContain("--allow-breaking");
    expect(changed(await stack.apply({ allowBreaking: true }))).toEqual(["replace Service now-headless"]);
  });

  it("is named if it keeps a default that its CRD has changed, and needs no consent for one that goes", async () => {
    const ns = "defaults";
    const integer = (byDefault?) => ({ type: "integer", default: byDefault });
    const resources = [widget(ns, "silent", {}), widget(ns, "explicit", { workers: 1, dropped: 1 })];
    const stack = stackOn(env, ns);
    const before = { workers: integer(1), dropped: integer(1), same: integer(1), legacy: integer(1) };
    await stack.install([namespace(ns), widgetCrd(ns, before), ...resources]);
    await other.apply([widget(ns, "users", {}), widget(ns, "chosen", { legacy: 1 })]);
    await env.kubectl(["apply", "-f", "-"], [widget(ns, "kubectl", {}), widget(ns, "kubectl-chosen", { legacy: 1 })]);
    await stack.pin([
      namespace(ns),
      widgetCrd(ns, { workers: integer(4), dropped: integer(), same: integer(1) }),
      ...resources,
    ]);
    expect((await stack.plan()).consents).toMatchObject([
      { reason: expect.stringMatching(/2 live resources: defaults\/chosen, defaults\/kubectl-chosen$/) },
    ]);
    await other.apply(widget(ns, "chosen", {}));
    await env.kubectl(["apply", "-f", "-"], widget(ns, "kubectl-chosen", {}));
    expect(changeOf(await stack.apply(), "CustomResourceDefinition").notes).toEqual([
      "Widget defaults/silent: spec.dropped stays 1, where a fresh install would have none",
      "Widget defaults/silent: spec.workers stays 1, where a fresh install would have 4",
    ]);
  });
});

// It runs alone, since a default PriorityClass applies to every new pod.
describe("something exclusive that a pruned object holds", () => {
  it("is freed first: a node port, a cluster IP, a host port and the default priority", async ({ onTestFinished }) => {
    const ns = "exclusive";
    const priority = (name) => ({
      ...of("scheduling.k8s.io/v1", "PriorityClass")(undefined, `${ns}-${name}`),
      value: 0,
      globalDefault: true,
    });
    const stack = stackOn(env, ns);
    onTestFinished(() => stack.uninstall().then(() => {}));
    const release = (name, clusterIP?) => [
      namespace(ns),
      service(ns, `port-${name}`, { type: "NodePort" }, { nodePort: 30912 }),
      service(ns, `ip-${name}`, { clusterIP }),
      withPod(deployment(ns, name), {}, { ports: [{ containerPort: 80, hostPort: 8080 }] }),
      priority(name),
    ];
    await stack.install(release("old"), NO_WAIT);
    const { clusterIP } = (await other.get(service(ns, "ip-old"))).spec;
    const { changes } = await stack.install(release("new", clusterIP), NO_WAIT);
    expect(
      changes.flatMap(({ notes = [] }) => notes.flatMap((note) => note.split("since it holds ")[1] ?? [])).sort(),
    ).toEqual([
      `the cluster IP ${clusterIP}`,
      "the host port 8080/TCP",
      "the node port 30912",
      "the role of default PriorityClass",
    ]);
  });
});

describe.concurrent("volume claims", () => {
  it("come after the class that the project ships, and are not waited for if only a later pod can bind them", async ({
    onTestFinished,
  }) => {
    const ns = "first-consumer";
    const proxy = await startProxy(env.kubeconfig);
    onTestFinished(proxy.close);
    const stack = stackOn({ ...env, kubeconfig: proxy.kubeconfig }, ns);
    const late = { volumeBindingMode: "WaitForFirstConsumer" };
    await other.apply(storageClass(`${ns}-theirs`, late));
    const shipped = storageClass(ns, late);
    // It is written late, so only an edge of its own puts the claim after it.
    shipped.metadata.annotations = { "config.kubernetes.io/depends-on": `/namespaces/${ns}/ConfigMap/first` };
    await stack.install([
      namespace(ns),
      claim(ns, "a", ns),
      claim(ns, "b", `${ns}-theirs`),
      configMap(ns, "first"),
      shipped,
    ]);
    const written = proxy.writes().map(({ path }) => path.split("/").slice(-2).join("/"));
    expect(written.indexOf("persistentvolumeclaims/a")).toBeGreaterThan(written.indexOf(`storageclasses/${ns}`));
    expect((await other.get(claim(ns, "a"))).status.phase).toBe("Pending");
    expect((await stack.status()).operators).toMatchObject([{ ready: true }]);
  });

  it("keep a size that someone has grown, which is no drift, and is said if the manifest's changes", async () => {
    const ns = "grown";
    const release = (storage, version) => [
      namespace(ns),
      storageClass(ns, { allowVolumeExpansion: true }),
      claim(ns, "data", ns, storage),
      configMap(ns, "settings", { version }),
    ];
    const stack = stackOn(env, ns);
    await stack.install(release("1Gi", "1"));
    await other.patch(claim(ns, "data"), { spec: { resources: { requests: { storage: "5Gi" } } } });
    await other.patch(claim(ns, "data"), { status: { capacity: { storage: "5Gi" } } }, { subresource: "status" });
    expect(changed(await stack.install(release("1Gi", "2")))).toEqual(["update ConfigMap settings"]);
    expect(await stack.plan()).toMatchObject({ hasChanges: false });
    const { notes } = changeOf(await stack.install(release("2Gi", "2")), "PersistentVolumeClaim");
    expect(notes.join()).toContain(`The manifest's new "2Gi" is not applied`);
    await stack.install(release("8Gi", "2"));
    expect((await other.get(claim(ns, "data"))).spec.resources.requests.storage).toBe("8Gi");
  });

  it("need consent when an upgrade scales down a StatefulSet that deletes them", async () => {
    const database = (replicas) => ({
      ...withSpec(deployment("default", "shrinking"), {
        replicas,
        persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" },
        volumeClaimTemplates: [{ metadata: { name: "data" }, spec: claim("default", "data").spec }],
      }),
      kind: "StatefulSet",
    });
    const stack = stackOn(env, "shrinking");
    await stack.install([database(1)], NO_WAIT);
    const { message } = await failure(stack.install([database(0)], NO_WAIT));
    expect(message).toMatch(/shrinking is scaled from 1 to 0, and .* deletes the volume claims.*--delete-data/);
    expect((await other.get(database(1))).spec.replicas).toBe(1);
    await stack.apply({ ...NO_WAIT, deleteData: true });
    expect((await other.get(database(1))).spec.replicas).toBe(0);
  });
});

it.concurrent("keeps the meaning of repeated variables and of nulls in maps of strings", async () => {
  const ns = "tidied";
  const variables = [
    { name: "NODE", value: "default" },
    { name: "ADDRESS", value: "$(NODE):80" },
    { name: "NODE", value: "custom" },
  ];
  const secret = { ...of("v1", "Secret")(ns, "login"), stringData: { empty: null } };
  const release = (proxy) => [
    namespace(ns),
    configMap(ns, "settings", { proxy }, { annotations: { note: null } }),
    secret,
    withPod(deployment(ns, "web"), { nodeSelector: { role: null } }, { env: variables }),
  ];
  const stack = stackOn(env, ns);
  await stack.install(release("set"), NO_WAIT);
  await stack.install(release(null), NO_WAIT);
  expect(await other.get(configMap(ns, "settings"))).toMatchObject({
    metadata: { annotations: { note: "" } },
    data: { proxy: "" },
  });
  expect((await other.get(secret)).data).toEqual({ empty: "" });
  const pod = (await other.get(deployment(ns, "web"))).spec.template.spec;
  expect(pod.nodeSelector).toEqual({ role: "" });
  // As the kubelet expands them.
  const seen = {};
  for (const { name, value } of pod.containers[0].env)
    seen[name] = value.replace(/\$\((\w+)\)/g, (whole, earlier) => seen[earlier] ?? whole);
  expect(seen).toMatchObject({ NODE: "custom", ADDRESS: "default:80" });
});

it.concurrent("holds back what needs a resource until its Ready condition is of the new generation", async () => {
  const ns = "stale-ready";
  const release = (size) => ({
    database: [namespace(ns), widgetCrd(ns), widget(ns, "main", { size })],
    app: { needs: ["database"], objects: [configMap(ns, "app", { size })] },
  });
  const setReady = (observedGeneration) =>
    other.patch(
      widget(ns, "main"),
      { status: { conditions: [{ type: "Ready", status: "True", observedGeneration }] } },
      { subresource: "status" },
    );
  const stack = stackOn(env, ns);
  await stack.install(release("1"));
  await setReady(1);
  let whileWaiting;
  const catchUp = () => other.get(configMap(ns, "app")).finally(() => setReady(2));
  await stack.install(release("2"), {
    report: ({ detail }) => detail?.includes("has not seen the change") && (whileWaiting ??= catchUp()),
  });
  expect((await whileWaiting).data).toEqual({ size: "1" });
  expect((await other.get(configMap(ns, "app"))).data).toEqual({ size: "2" });
});

describe.concurrent("replicas that were scaled", () => {
  it.each([0, 1])("stay at %i, and a new number in the manifest is shown until it is forced", async (scaled) => {
    const app = (replicas, tag = 1) =>
      withSpec(deployment("default", `scaled-${scaled}`, `example.invalid/app:${tag}`), { replicas });
    const liveReplicas = async () => (await other.get(app(0))).spec.replicas;
    const stack = stackOn(env, `scaled-${scaled}`);
    await stack.install([app(2)], NO_WAIT);
    await other.patch(app(0), { spec: { replicas: scaled } }, { subresource: "scale" });
    await stack.install([app(2, 2)], { ...NO_WAIT, forceConflicts: true });
    expect(await liveReplicas()).toBe(scaled);

    const note = /The manifest's new 3 is not applied, unless you give --force-conflicts/;
    expect(changeOf(await stack.install([app(3, 2)], NO_WAIT), "Deployment").notes.join()).toMatch(note);
    expect(changeOf(await stack.plan(), "Deployment").notes.join()).toMatch(note);
    expect(await liveReplicas()).toBe(scaled);
    expect(await stack.status()).toMatchObject({ matchesCheckout: false });

    await stack.apply({ ...NO_WAIT, forceConflicts: true });
    expect(await liveReplicas()).toBe(3);
    expect(await stack.status()).toMatchObject({ matchesCheckout: true });
  });

  it("stay at 0 also if that came after the plan", async ({ onTestFinished }) => {
    const ns = "scaled-late";
    const proxy = await startProxy(env.kubeconfig);
    onTestFinished(proxy.close);
    const release = (tag) => [namespace(ns), configMap(ns, "first", { tag }), deployment(ns, "app", `app:${tag}`)];
    const stack = stackOn({ ...env, kubeconfig: proxy.kubeconfig }, ns);
    await stack.install(release("1"), NO_WAIT);
    proxy.fault = async ({ method, path, dryRun }) => {
      if (method === "PATCH" && !dryRun && path.endsWith("/first"))
        await other.patch(deployment(ns, "app"), { spec: { replicas: 0 } }, { subresource: "scale" });
    };
    await stack.install(release("2"), NO_WAIT);
    expect((await other.get(deployment(ns, "app"))).spec.replicas).toBe(0);
  });
});

it.concurrent("leaves to AKS and OpenShift what they add to everyone's objects, also through an upgrade", async () => {
  const selector = (...keys) => ({ matchExpressions: keys.map((key) => ({ key, operator: "Exists" })) });
  const webhooks = (namespaceSelector, timeoutSeconds = 5) => ({
    ...of("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration")(undefined, "platforms"),
    webhooks: [
      {
        name: "a.example.com",
        admissionReviewVersions: ["v1"],
        sideEffects: "None",
        clientConfig: { service: { namespace: "default", name: "platforms" } },
        namespaceSelector,
        timeoutSeconds,
      },
    ],
  });
  const account = { ...of("v1", "ServiceAccount")("default", "platforms"), imagePullSecrets: [{ name: "ours" }] };
  const stack = stackOn(env, "platforms");
  await stack.install([webhooks(selector("ours")), account]);
  const added = { webhooks: webhooks(selector("ours", "aks")).webhooks };
  await other.patch(webhooks(), added, { manager: "admissionsenforcer" });
  const imagePullSecrets = [{ name: "ours" }, { name: "platforms-dockercfg" }];
  const manager = "openshift.io/image-registry-pull-secrets_service-account-controller";
  await other.patch(account, { imagePullSecrets }, { manager });
  expect(await stack.plan()).toMatchObject({ hasChanges: false });

  await stack.install([webhooks(selector("ours"), 6), { ...account, automountServiceAccountToken: false }]);
  expect((await other.get(webhooks())).webhooks).toMatchObject(webhooks(selector("ours", "aks"), 6).webhooks);
  expect((await other.get(account)).imagePullSecrets).toEqual(imagePullSecrets);
  await other.patch(account, { imagePullSecrets: [{ name: "edited" }] });
  expect(changed(await stack.plan())).toEqual(["update ServiceAccount platforms"]);
});

it.concurrent("takes over the fields of any program that has Helm built in, and of nobody else", async () => {
  const managers = ["terraform-provider-helm_v2.17.0_x5", "helmwave", "pulumi-resource-kubernetes"];
  const release = { annotations: { "meta.helm.sh/release-name": "app", "meta.helm.sh/release-namespace": "default" } };
  const settings = (index, data, metadata?) => configMap("default", `embedded-${index}`, data, metadata);
  for (const [index, fieldManager] of managers.entries()) {
    const body = settings(index, { kept: "1", dropped: "1" }, release);
    const path = "/api/v1/namespaces/default/configmaps";
    await env.cluster.request({ method: "POST", path, query: { fieldManager }, body });
    await other.patch(body, { data: { theirs: "1" } });
  }
  const stack = stackOn(env, "embedded");
  const all = (data) => managers.map((_, index) => settings(index, data));
  await stack.install(all({ kept: "1", dropped: "1" }), { adopt: true });
  await stack.install(all({ kept: "1" }));
  for (const object of all({})) expect((await other.get(object)).data).toEqual({ kept: "1", theirs: "1" });
});

it.concurrent("shows the server's warning once for each object, in a plan and in an apply", async () => {
  const ns = "cautioned";
  const crd = widgetCrd(ns);
  Object.assign(crd.spec.versions[0], { deprecated: true, deprecationWarning: "widgets are going away" });
  const restricted = {
    ...namespace(ns),
    metadata: { name: ns, labels: { "pod-security.kubernetes.io/warn": "restricted" } },
  };
  const release = (size) => [
    restricted,
    crd,
    deployment(ns, "app", `example.invalid/app:${size}`),
    ...["a", "b"].map((name) => widget(ns, name, { size })),
  ];
  const stack = stackOn(env, ns);
  async function expectWarnings(run) {
    stack.events.length = 0;
    await run();
    expect(stack.warnings().split("\n").sort()).toEqual([
      expect.stringMatching(/^Deployment cautioned\/app: would violate PodSecurity/),
      "Widget cautioned/a: widgets are going away",
      "Widget cautioned/b: widgets are going away",
    ]);
  }
  await expectWarnings(() => stack.install(release("1"), NO_WAIT));
  await stack.pin(release("2"));
  await expectWarnings(stack.plan);
  await expectWarnings(() => stack.apply(NO_WAIT));
});

it.concurrent("warns in the plan of a kind that nothing defines, and without waiting fails at once", async () => {
  const stack = stackOn(env, "missing-kind");
  const issuer = of("nobody.example.com/v1", "Issuer")("default", "own", {});
  await (await stack.pin([deployment("default", "missing-kind"), issuer])).plan();
  expect(stack.warnings()).toMatch(/main uses Issuer of nobody.example.com\/v1, which the cluster does not serve/);
  const error = await failure(stack.apply(NO_WAIT));
  expect(error).toMatchObject({ code: "not-served", hint: expect.stringContaining("`needs`") });
  expect(stack.events.filter(({ detail }) => detail === "waits for its kind to be served")).toEqual([]);
});

it.concurrent("leaves a custom resource's field that someone has raised, where its rule does not let it fall", async () => {
  const ns = "ratchet";
  const size = { type: "integer", "x-kubernetes-validations": [{ rule: "self >= oldSelf" }] };
  const crd = widgetCrd(ns, { size, colour: { type: "string" } });
  const release = (spec) => [namespace(ns), crd, widget(ns, "main", spec)];
  const stack = stackOn(env, ns);
  await stack.install(release({ size: 2, colour: "red" }));
  const grown = await other.patch(widget(ns, "main"), { spec: { size: 5 } });
  const result = await stack.install(release({ size: 2, colour: "blue" }));
  expect(changeOf(result, "Widget").notes.join()).toContain("the server does not let it be changed back");
  const live = await other.get(widget(ns, "main"));
  expect([live.metadata.uid, live.spec]).toEqual([grown.metadata.uid, { size: 5, colour: "blue" }]);
});

it.concurrent("takes over the fields of an installer that has no known name and leaves no annotation", async () => {
  const map = (data) => configMap("default", "unnamed-installer", data);
  await other.apply(map({ kept: "1", dropped: "2" }), "Terraform");
  await other.patch(map(), { data: { added: "3" } }, { manager: "some-operator" });
  const stack = stackOn(env, "unnamed-installer");
  await stack.install([map({ kept: "1", dropped: "2" })], { adopt: true });
  await stack.install([map({ kept: "1" })]);
  expect((await other.get(map())).data).toEqual({ kept: "1", added: "3" });
});
