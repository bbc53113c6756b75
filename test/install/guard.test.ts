import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { sharedSandbox } from "../support/cluster.js";
import { writeFiles } from "../support/files.js";
import { startProxy } from "../support/proxy.js";
import {
  api,
  changed,
  changeOf,
  configMap,
  deployment,
  eventually,
  failure,
  job,
  namespace,
  stackOn,
  widget,
  widgetCrd,
} from "../support/stack.js";

let env;
let other;
const proxies = [];
beforeAll(async () => {
  env = await sharedSandbox();
  other = api(env.cluster);
  await stackOn(env, "guard-kinds").install([widgetCrd("backups")]);
});
afterAll(() => {
  for (const proxy of proxies) proxy.close();
});

const KEEP = { annotations: { "helm.sh/resource-policy": "keep" } };
const core = (kind, namespace, name, rest = {}) => ({ apiVersion: "v1", kind, metadata: { namespace, name }, ...rest });
const secret = (namespace, name, ...keys) =>
  core("Secret", namespace, name, { data: Object.fromEntries(keys.map((key) => [key, "eA=="])) });
const CLAIM_SPEC = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
const claim = (namespace, name) => core("PersistentVolumeClaim", namespace, name, { spec: CLAIM_SPEC });
const backup = (namespace, name) => widget("backups", name, undefined, { namespace });
const role = (name) => ({ apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole", metadata: { name } });

const uidOf = async (object) => (await other.get(object))?.metadata.uid;

/** A Stack behind a `proxy` of its own. */
async function proxied(name) {
  const proxy = await startProxy(env.kubeconfig);
  proxies.push(proxy);
  return Object.assign(stackOn({ ...env, kubeconfig: proxy.kubeconfig }, name), { proxy });
}

/** Creates `dependent` as someone else, with these owners. */
async function own(dependent, ...owners) {
  const ownerReferences = await Promise.all(
    owners.map(async (owner) => {
      const { apiVersion, kind, metadata } = owner;
      return { apiVersion, kind, name: metadata.name, uid: await uidOf(owner) };
    }),
  );
  await other.apply({ ...dependent, metadata: { ...dependent.metadata, ownerReferences } });
  return dependent;
}

/** Holds back the first write whose method and path match, until `edit` is done. */
function holdUntil({ proxy }, request, edit) {
  let done;
  proxy.fault = async ({ method, path, dryRun }) => {
    if (!dryRun && request.test(`${method} ${path}`)) await (done ??= edit());
  };
}

/** An object whose write comes after the plan and before the prune. */
const trigger = (namespace) => configMap(namespace, "trigger");
const afterPlan = (stack, edit) => holdUntil(stack, /^PATCH .*\/trigger$/, edit);

// These keep the processor busy, so side by side they would only come nearer their deadlines.
describe("what changes after the plan", () => {
  it("holds back each object that has become data or owns some, reports it, and goes on", async () => {
    const ns = "late";
    const maps = ["marked", "claims", "resources", "deep", "secrets", "harmless"].map((name) => configMap(ns, name));
    const [marked, claims, resources, deep, secrets, harmless] = maps;
    const stack = await proxied(ns);
    await stack.install([namespace(ns), ...maps, secret(ns, "filled"), secret(ns, "as-text"), role("late")]);
    afterPlan(stack, async () => {
      await other.patch(marked, { metadata: KEEP });
      await other.patch(secret(ns, "filled"), { data: { password: "eA==" } });
      await other.apply(core("Secret", ns, "as-text", { stringData: { password: "x" } }));
      await own(claim(ns, "data"), claims);
      await own(backup(ns, "nightly"), resources);
      await own(secret(ns, "password", "password"), secrets);
      await own(configMap(ns, "cache"), harmless);
      await own(backup("default", "late"), role("late"));
      await own(configMap(ns, "leaf", {}, KEEP), await own(configMap(ns, "b"), await own(configMap(ns, "a"), deep)));
    });
    const kept = [
      "ClusterRole late",
      ...["claims", "deep", "marked", "resources", "secrets"].map((name) => `ConfigMap ${name}`),
      "Secret as-text",
      "Secret filled",
    ];
    const result = await stack.install([namespace(ns), trigger(ns)]);
    const keeps = kept.map((name) => `keep ${name}`);
    expect(changed(result)).toEqual(["create ConfigMap trigger", "delete ConfigMap harmless", ...keeps]);
    expect(stack.warnings().match(/is kept, and not deleted as planned/g)).toHaveLength(kept.length);
    expect(changeOf(result, "ConfigMap", "deep").notes.join()).toContain("ConfigMap late/leaf");
    expect(await uidOf(marked)).toBeDefined();
    expect(await stack.plan()).toMatchObject({ hasChanges: false });
    expect(changed(await stack.apply({ deleteData: true }))).toEqual(kept.map((name) => `delete ${name}`));
  });

  it("holds back the owner of a Pod or a Lease that is marked to be kept", async () => {
    const ns = "by-hand";
    const [ofPod, ofLease, ofPlain] = ["of-pod", "of-lease", "of-plain"].map((name) => configMap(ns, name));
    const stack = await proxied(ns);
    await stack.install([namespace(ns), ofPod, ofLease, ofPlain]);
    await eventually(async () => Boolean(await uidOf(core("ServiceAccount", ns, "default"))));
    const spec = { containers: [{ name: "main", image: "example.invalid/main" }] };
    const marked = { metadata: { namespace: ns, name: "marked", ...KEEP } };
    await own(core("Pod", ns, "marked", { ...marked, spec }), ofPod);
    await own({ apiVersion: "coordination.k8s.io/v1", kind: "Lease", ...marked }, ofLease);
    await own(core("Pod", ns, "plain", { spec }), ofPlain);
    expect(changed(await stack.install([namespace(ns)]))).toEqual([
      "delete ConfigMap of-plain",
      "keep ConfigMap of-lease",
      "keep ConfigMap of-pod",
    ]);
  });

  it("decides again when the object changes between the guard's read and its request", async () => {
    const ns = "racing";
    const [marked, touched, replaced, owner] = ["marked", "touched", "replaced", "owner"].map((name) =>
      configMap(ns, name),
    );
    const stack = await proxied(ns);
    await stack.install([namespace(ns), marked, touched, replaced, owner]);
    holdUntil(stack, /^DELETE .*\/racing\/configmaps\//, async () => {
      await other.patch(marked, { metadata: KEEP });
      await own(claim(ns, "data"), owner);
      for (const object of [touched, owner]) await other.patch(object, { data: { a: "b" } });
      await env.cluster.request({ method: "DELETE", path: `/api/v1/namespaces/${ns}/configmaps/replaced` });
      await other.apply(replaced);
    });
    expect(changed(await stack.install([namespace(ns)]))).toEqual([
      "delete ConfigMap touched",
      "keep ConfigMap marked",
      "keep ConfigMap owner",
      "keep ConfigMap replaced",
    ]);
    for (const object of [marked, replaced, owner]) expect(await uidOf(object)).toBeDefined();
  });

  it("lets a consent cover the resources and the contents that the plan showed, and no later ones", async () => {
    const names = ["gains-map", "gains-owned", "gains-lease", "gains-nothing"];
    const leases = widgetCrd("consented");
    leases.metadata.name = "leases.consented.example.com";
    leases.spec.names = { kind: "Lease", plural: "leases" };
    const stack = await proxied("consented");
    await other.apply(role("consented"));
    await stack.install([...names.map(namespace), widgetCrd("consented"), leases]);
    await other.apply(configMap("gains-nothing", "shown"));
    await stack.pin([leases, trigger("default")]);
    const plan = await stack.plan({ deleteData: true });
    expect(changeOf(plan, "CustomResourceDefinition", "widgets.consented.example.com").notes.join()).toMatch(/^0 res/);
    afterPlan(stack, async () => {
      await other.apply([widget("consented", "new", undefined, { namespace: "default" }), configMap("gains-map", "a")]);
      await other.apply({ ...widget("consented", "a", {}, { namespace: "gains-lease" }), kind: "Lease" });
      await own(secret("gains-owned", "password", "password"), role("consented"));
    });
    expect(changed(await stack.apply({ deleteData: true, expect: plan.id }))).toEqual([
      "create ConfigMap trigger",
      "delete Namespace gains-nothing",
      "keep CustomResourceDefinition widgets.consented.example.com",
      "keep Namespace gains-lease",
      "keep Namespace gains-map",
      "keep Namespace gains-owned",
    ]);
  });

  it("refuses an expected plan once another resource has taken the place of one that it showed", async () => {
    const stack = stackOn(env, "swapped");
    const resource = widget("swapped", "same-name", undefined, { namespace: "default" });
    await stack.install([widgetCrd("swapped")]);
    await other.apply(resource);
    const { id } = await (await stack.pin([configMap("default", "swapped")])).plan({ deleteData: true });
    const path = "/apis/swapped.example.com/v1/namespaces/default/widgets/same-name";
    await env.cluster.request({ method: "DELETE", path });
    await other.apply(resource);
    expect((await failure(stack.apply({ deleteData: true, expect: id }))).message).toContain(id);
    expect(await uidOf(resource)).toBeDefined();
  });

  it("does not replace an object that has come to own data, and says how to go on", async () => {
    const ns = "late-replace";
    const frozen = (value) => ({ ...configMap(ns, "frozen", { value }), immutable: true });
    const stack = await proxied(ns);
    await stack.install([namespace(ns), frozen("1")]);
    afterPlan(stack, () => own(claim(ns, "data"), frozen("1")));
    await stack.pin({ first: [namespace(ns), trigger(ns)], main: { needs: ["first"], objects: [frozen("2")] } });
    const consents = { allowBreaking: true, deleteData: true };
    expect((await failure(stack.apply(consents))).message).toMatch(/data, which is more than the plan showed/);
    expect((await failure(stack.apply({ allowBreaking: true }))).message).toContain("--delete-data");
    expect(changed(await stack.apply(consents))).toEqual(["replace ConfigMap frozen"]);
  });

  it("keeps what it could not check for Secrets at the moment of deletion", async () => {
    const ns = "unlisted";
    const stack = await proxied(ns);
    await stack.install([namespace(ns), configMap(ns, "owner")]);
    let isLate = false;
    stack.proxy.fault = ({ method, path, dryRun }) => {
      isLate ||= method === "PATCH" && !dryRun && path.endsWith("/trigger");
      if (isLate && path.endsWith(`/${ns}/secrets`)) return { status: 400, body: { kind: "Status", message: "no" } };
    };
    const result = await stack.install([namespace(ns), trigger(ns)]);
    expect(changeOf(result, "ConfigMap", "owner")).toMatchObject({
      action: "keep",
      notes: [expect.stringMatching(/could not be listed/)],
    });
  });
});

describe.concurrent("what the garbage collector would take along", () => {
  it("holds an owner of data back, unless a second owner is sure to stay", async () => {
    const ns = "dependents";
    const names = ["alone", "shared", "shared-widely", "pair-a", "pair-b", "plain"];
    const [alone, shared, widely, pairA, pairB, plain] = names.map((name) => configMap(ns, name));
    const stack = stackOn(env, ns);
    await stack.install([namespace(ns), alone, shared, widely, pairA, pairB, plain, backup(ns, "cluster")]);
    await other.apply([configMap(ns, "theirs"), role(ns)]);
    await own(secret(ns, "one", "password"), alone);
    await own(secret(ns, "two", "password"), shared, configMap(ns, "theirs"));
    await own(secret(ns, "three", "password"), widely, role(ns));
    await own(secret(ns, "four", "password"), pairA, pairB);
    await own(backup(ns, "nightly"), backup(ns, "cluster"));
    await own(configMap(ns, "cache"), plain);
    const result = await stack.install([namespace(ns)]);
    expect(changed(result)).toEqual([
      ...["plain", "shared", "shared-widely"].map((name) => `delete ConfigMap ${name}`),
      ...["alone", "pair-a", "pair-b"].map((name) => `keep ConfigMap ${name}`),
      "keep Widget cluster",
    ]);
    expect(changeOf(result, "ConfigMap", "plain").notes).toEqual([
      "1 object that it owns would go with it: ConfigMap dependents/cache",
    ]);
    const { consents } = await stack.plan({ deleteData: true });
    expect(consents.map(({ reason }) => reason).join()).toContain(
      "it owns users' resources: Widget dependents/nightly",
    );
  });

  it("needs consent to replace both owners of a Secret", async () => {
    const ns = "both-replaced";
    const pair = (value) => ["a", "b"].map((name) => ({ ...configMap(ns, name, { value }), immutable: true }));
    const stack = stackOn(env, ns);
    await stack.install([namespace(ns), ...pair("1")]);
    await own(secret(ns, "password", "password"), ...pair("1"));
    const error = await failure(stack.install([namespace(ns), ...pair("2")], { allowBreaking: true }));
    expect(error.message).toMatch(/Secret both-replaced\/password.*--delete-data/);
  });

  it("is not held back by what a workload makes for itself, but by its passwords and keys", async () => {
    const ns = "self-made";
    const names = ["serving", "password", "master-key", "via-pod", "scratch"];
    const [serving, password, masterKey, viaPod, scratch] = names.map((name) => deployment(ns, name));
    const stack = stackOn(env, ns);
    await stack.install([namespace(ns), serving, password, masterKey, viaPod, scratch]);
    const pods = await other.list(core("Pod", ns));
    const podOf = (name) => pods.find(({ metadata }) => metadata.labels.app === name);
    await own({ ...secret(ns, "webhook-cert", "tls.crt", "tls.key"), type: "kubernetes.io/tls" }, serving);
    await own(secret(ns, "ca", "ca.crt", "ca.key"), serving);
    await own(secret(ns, "admin", "password"), password);
    await own(secret(ns, "encryption", "master.key"), masterKey);
    await own(claim(ns, "data"), podOf("via-pod"));
    // What the controller of ephemeral volumes makes.
    const { name, uid } = podOf("scratch").metadata;
    const ownerReferences = [{ apiVersion: "v1", kind: "Pod", name, uid, controller: true }];
    await other.apply({ ...claim(ns), metadata: { namespace: ns, name: `${name}-tmp`, ownerReferences } });
    expect(changed(await stack.install([namespace(ns)]))).toEqual([
      "delete Deployment scratch",
      "delete Deployment serving",
      "keep Deployment master-key",
      "keep Deployment password",
      "keep Deployment via-pod",
    ]);
  });

  it("tells someone who may not list every kind what was not checked, and keeps a resource that may own data", async () => {
    const ns = "narrow";
    const stack = stackOn(env, ns);
    await stack.install([namespace(ns), configMap(ns, "plain"), backup(ns, "cluster")]);
    const kubeconfig = await env.accountKubeconfig(ns, "deployer");
    const grant = (name, rules, kind, namespace?) => [
      { ...role(name), rules },
      {
        ...role(name),
        kind,
        metadata: { name, namespace },
        roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name },
        subjects: [{ kind: "ServiceAccount", namespace: ns, name: "deployer" }],
      },
    ];
    const all = (...resources) => [{ apiGroups: ["*"], resources, verbs: ["*"] }];
    const kinds = ["configmaps", "widgets", "persistentvolumeclaims", "namespaces", "customresourcedefinitions"];
    await other.apply([
      ...grant("narrow", all(...kinds, "stacks", "stacks/status"), "ClusterRoleBinding"),
      ...grant("narrow-records", all("*"), "RoleBinding", "lading-system"),
    ]);
    await stack.pin([namespace(ns)]);
    await eventually(() => stack.plan({ kubeconfig }));
    const result = await stack.apply({ kubeconfig });
    expect(changed(result)).toEqual(["delete ConfigMap plain", "keep Widget cluster"]);
    expect(changeOf(result, "ConfigMap").notes.join()).toMatch(/not checked whether it owns any Secret/);
    expect(changeOf(result, "Widget").notes.join()).toMatch(/may own Secrets, which could not be listed/);
    expect(changed(await stack.apply({ kubeconfig, deleteData: true }))).toEqual(["delete Widget cluster"]);
  });
});

describe.concurrent("hooks", () => {
  const hook = (phases, policy?) => ({ annotations: { "helm.sh/hook": phases, "helm.sh/hook-delete-policy": policy } });
  function pinChart(stack, version, objects) {
    writeFiles(stack.dir, {
      "chart/Chart.yaml": { apiVersion: "v2", name: "hooked", version: "1.0.0" },
      "chart/templates/all.yaml": [...objects, configMap(stack.name, "settings", { version })],
    });
    return stack.pin({ main: { namespace: stack.name, helm: { chart: "./chart" } } });
  }

  it("updates a StatefulSet in place if its claims would go with it, and makes it again only with consent", async () => {
    const ns = "hook-data";
    const database = { ...deployment(ns, "db", undefined, hook("pre-install,pre-upgrade")), kind: "StatefulSet" };
    Object.assign(database.spec, {
      persistentVolumeClaimRetentionPolicy: { whenDeleted: "Delete" },
      volumeClaimTemplates: [{ metadata: { name: "data" }, spec: CLAIM_SPEC }],
    });
    const stack = stackOn(env, ns);
    await (await pinChart(stack, "1", [database])).apply();
    await eventually(async () => (await other.get(claim(ns, "data-db-0")))?.metadata.ownerReferences?.length === 1);
    const uid = await uidOf(database);
    await (await pinChart(stack, "2", [database])).apply();
    expect(await uidOf(database)).toBe(uid);
    expect(stack.warnings()).toMatch(/db is updated in place, and not deleted first: it owns volume claims/);
    await (await pinChart(stack, "3", [database])).apply({ deleteData: true });
    expect(await uidOf(database)).not.toBe(uid);
  });

  it("keeps a hook that owns data in spite of each delete policy, and needs consent to run its Job again", async () => {
    const ns = "hook-policies";
    const hooks = [
      configMap(ns, "succeeded", {}, hook("pre-install", "hook-succeeded")),
      configMap(ns, "plain", {}, hook("pre-install", "hook-succeeded")),
      job(ns, "failed", undefined, hook("pre-install", "hook-failed")),
    ];
    const [succeeded, plain, failed] = hooks;
    // The Job runs last, after hooks that have succeeded.
    failed.metadata.annotations["helm.sh/hook-weight"] = "1";
    const stack = await pinChart(await proxied(ns), "1", hooks);
    await env.setWorkloadsIn(ns, { outcome: "failed" });
    // The hooks have been written, and the guard has yet to look.
    let edit;
    stack.proxy.fault = async ({ method, path }) => {
      if (method !== "GET" || !path.endsWith(`/${ns}/jobs`)) return;
      await (edit ??= Promise.all([own(claim(ns, "a"), succeeded), own(secret(ns, "b", "password"), failed)]));
    };
    await failure(stack.apply());
    expect(stack.warnings()).toMatch(/Job hook-policies\/failed is kept in spite of its policy hook-failed/);
    expect(stack.warnings()).toMatch(/hook-policies\/succeeded is kept in spite of its policy hook-succeeded/);
    expect(await uidOf(plain)).toBeUndefined();

    await env.setWorkloadsIn(ns);
    expect((await failure(stack.apply())).message).toMatch(/the hook Job .* it owns Secrets.*--delete-data/);
    await stack.apply({ deleteData: true });
    expect(await uidOf(claim(ns, "a"))).toBeDefined();
  });
});

describe.concurrent("an object that appears between the plan and its creation", () => {
  it("is not taken over, not even with a consent that was given for others", async () => {
    const ns = "appeared";
    const theirs = [configMap(ns, "settings", { whose: "theirs" }), backup(ns, "main")];
    const stack = await proxied(ns);
    await other.apply(namespace(ns));
    holdUntil(stack, /^PATCH .*\/appeared\/(configmaps|widgets)\//, () => other.apply(theirs));
    await stack.pin([configMap(ns, "settings", { ours: "too" }), backup(ns, "main")]);
    const error = await failure(stack.apply({ adopt: true }));
    expect(error.message.match(/someone else created it after the plan was made/g)).toHaveLength(2);
    expect((await other.get(theirs[0])).data).toEqual({ whose: "theirs" });
    expect(changed(await stack.plan())).toEqual(["adopt ConfigMap settings", "adopt Widget main"]);
  });

  it("is not taken over either if it stands in the place of one that was to be updated", async () => {
    const ns = "exchanged";
    const stack = await proxied(ns);
    const maps = (data) => ["theirs", "gone"].map((name) => configMap(ns, name, data));
    await stack.install([namespace(ns), ...maps({ version: "1" })]);
    await stack.pin([namespace(ns), ...maps({ version: "2" })]);
    const [theirs, gone] = maps({ whose: "theirs" });
    holdUntil(stack, /^PATCH .*\/exchanged\/configmaps\//, async () => {
      await env.kubectl(["delete", "configmap", "theirs", "gone", "-n", ns]);
      await other.apply(theirs);
    });
    const error = await failure(stack.apply());
    expect(error.message).toMatch(/exchanged\/theirs.*someone else created it after the plan was made/);
    expect((await other.get(theirs)).data).toEqual({ whose: "theirs" });
    expect((await other.get(gone)).data).toEqual({ version: "2" });
  });

  it("is taken over if the control plane put it in a Namespace that this run made", async () => {
    const account = core("ServiceAccount", "furnished", "default", { imagePullSecrets: [{ name: "registry" }] });
    const stack = await proxied("furnished");
    holdUntil(stack, /^PATCH .*\/furnished\/serviceaccounts\//, () =>
      eventually(async () => Boolean(await uidOf(account))),
    );
    await stack.install([namespace("furnished"), account]);
    expect((await other.get(account)).imagePullSecrets).toEqual(account.imagePullSecrets);
  });
});

// It runs alone, since every other deletion would meet that kind too.
it("prunes beside a kind whose conversion webhook is down, and says that it could not look at it", async () => {
  const ns = "unconvertible";
  const crd = widgetCrd(ns);
  crd.spec.versions.push({ ...crd.spec.versions[0], name: "v2", storage: false });
  const owner = stackOn(env, `${ns}-kind`);
  await owner.install([namespace(ns), crd, widget(ns, "stored")]);
  const webhook = { conversionReviewVersions: ["v1"], clientConfig: { service: { namespace: ns, name: "none" } } };
  await other.patch(crd, { spec: { conversion: { strategy: "Webhook", webhook } } });
  try {
    const path = `/apis/${ns}.example.com/v2/namespaces/${ns}/widgets/stored`;
    await eventually(() => env.cluster.request({ path, once: true }).then(() => false, Boolean));
    const stack = stackOn(env, ns);
    await stack.install([configMap(ns, "plain")]);
    const result = await stack.uninstall({ timeout: 20_000 });
    expect(changeOf(result, "ConfigMap")).toMatchObject({ action: "delete", outcome: "done" });
    expect(changeOf(result, "ConfigMap").notes.join()).toContain("not checked whether it owns any Widget");
  } finally {
    await other.patch(crd, { spec: { conversion: { strategy: "None", webhook: null } } });
  }
});
