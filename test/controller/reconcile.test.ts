import { afterAll, beforeAll, describe, expect, it } from "vitest";
import {
  applyObject,
  builtinType,
  CRDS,
  createObject,
  deleteObject,
  listObjects,
  patchObject,
  SECRETS,
} from "../../src/kube/resources.js";
import { apply } from "../../src/operations/apply.js";
import { wait } from "../../src/operations/wait.js";
import { conditionOf, desiredRevision, stackAddress } from "../../src/stack/api/stack.js";
import { fixtureChart, helmProgram, inFolder } from "../support/charts.js";
import { lading } from "../support/cli.js";
import {
  appProject,
  configMapAt,
  controlledSandbox,
  deployment,
  deploymentAt,
  eventually,
  STUCK,
} from "../support/controller.js";
import { crdWith } from "../support/crds.js";
import { configMap } from "../support/objects.js";
import { pulledProject, repull } from "../support/project.js";
import { startProxy } from "../support/proxy.js";
import { hasRegistry, loginEnv, startRegistry } from "../support/registry.js";

let box;
let proxy;
let controller;
/** By the name of the Stack that each is for. */
const faults = new Map();
beforeAll(async () => {
  box = await controlledSandbox({ workloads: STUCK });
  proxy = await startProxy(box.account, {
    fault: (request) => [...faults.values()].map((fault) => fault(request)).find(Boolean),
  });
  const env = { ...loginEnv(), LADING_HELM: await helmProgram("4") };
  controller = await box.start({ kubeconfig: proxy.kubeconfig, env });
});
afterAll(async () => {
  await box?.stop();
  proxy?.close();
});

const variable = (name, fallback) => `\${${name}:=${fallback}}`;
const settings = configMap("settings", { colour: variable("COLOUR", "red") });
const values = (pairs) => ({ manifestSubstitutions: Object.entries(pairs).map(([key, value]) => ({ key, value })) });
const edit = (address, body, manager = "kubectl-edit") => patchObject(box.cluster, address, body, { manager });
const colourBecomes = (name, colour) => box.until(configMapAt(name, "settings"), (map) => map?.data?.colour === colour);
const crdAt = (name) => ({ type: CRDS, name });
const widgets = (group) => crdWith(group, "Widget", { size: { type: "integer" } });
const leaseAt = (name) => ({ type: builtinType("coordination.k8s.io/v1", "Lease"), namespace: "lading-system", name });
/** A new watch begins with a list, so only a renewal is a watch alone. */
const isWatchRenewal = ({ watch, query }) => watch && query.resourceVersion !== undefined;
const isLeaderRenewal = ({ path }) => path.endsWith("/leases/controller.lading.dev");

async function installed(name, objects, config?) {
  const dir = await pulledProject(...appProject(name, objects, config));
  await apply({ dir, kubeconfig: box.kubeconfig });
  return dir;
}

async function events(name) {
  const collection = { type: builtinType("v1", "Event"), namespace: "default" };
  const listed = await listObjects(box.cluster, collection, { fieldSelector: `involvedObject.name=${name}` });
  return listed.map(({ type, reason, message }) => `${type} ${reason} ${message}`).join("\n");
}

/**
 * The controller's requests from the start of `work` until it has twice renewed its lead, which is long enough to act.
 * Renewals of its lead and of its watches are left out, since they go by the clock.
 */
async function requestsDuring(name, work) {
  await box.until(leaseAt(name), (lease) => !lease);
  const earlier = proxy.requests.length;
  await work?.();
  const renewals = () => proxy.requests.filter(isLeaderRenewal).length;
  const before = renewals();
  await eventually(renewals).toBeGreaterThanOrEqual(before + 2);
  return proxy.requests.slice(earlier).filter((request) => !isLeaderRenewal(request) && !isWatchRenewal(request));
}
const writesIn = (requests) => requests.filter(({ method, dryRun }) => method !== "GET" && !dryRun);

describe.concurrent("a change of the spec", () => {
  it("rolls out a substitution that is edited with kubectl, and says so in conditions, columns and Events", async () => {
    await installed("edited", [settings]);
    await box.patchSpec("edited", values({ COLOUR: "blue" }));
    await box.kubectl(["wait", "--for=condition=Ready", "stack/edited", "--timeout=90s"]);
    expect((await box.get(configMapAt("edited", "settings"))).data).toEqual({ colour: "blue" });
    expect(await box.kubectl(["get", "stack", "edited"])).toMatch(
      /READY +REASON +CURRENT +DESIRED +AGE\nedited +True +Applied +2-\w+ +2-/,
    );
    await eventually(() => events("edited")).toMatch(/Normal Applied revision 2-/);
    expect(await events("edited")).toContain("Normal NewRevision generation 2 is revision 2-");
  });

  it("that skips a version stalls until it is approved", async () => {
    const at = (name, version) => {
      const [config, files] = appProject(name, [configMap("settings", { colour: version })]);
      Object.assign(config.operators.app, { version, upgrade: { maxMinors: 1 } });
      return [config, files];
    };
    const dir = await pulledProject(...at("skipped", "1.2.0"));
    await apply({ dir, kubeconfig: box.kubeconfig });
    const { components } = (await box.get(stackAddress("skipped"))).spec;
    await apply({ dir: await repull(dir, ...at("skipped", "1.0.0")), kubeconfig: box.kubeconfig, allowBreaking: true });
    await box.patchSpec("skipped", { components, approvals: null });
    const { message } = conditionOf(await box.verdict("skipped", "Stalled", /AllowBreaking/), "Stalled");
    expect(message).toContain("1.0.0 to 1.2.0 is 2 minor versions, and one step may cross 1");
    expect((await box.get(configMapAt("skipped", "settings"))).data.colour).toBe("1.0.0");
    await box.patchSpec("skipped", { approvals: [JSON.parse(/spec\.approvals: (.*)/.exec(message)[1])] });
    await colourBecomes("skipped", "1.2.0");
  });

  it("is observed also if it needs no revision, and never before its revision is listed", async () => {
    await installed("observed", [settings]);
    await box.patchSpec("observed", values({ UNUSED: "x" }));
    expect((await box.verdict("observed")).status).toMatchObject({ observedRevisionGeneration: 2, revisions: [{}] });
    const first = box.until(stackAddress("observed"), ({ status }) => status.observedRevisionGeneration === 3);
    await box.patchSpec("observed", values({ COLOUR: "green" }));
    expect(desiredRevision(await first)).toMatchObject({ revision: 2, ...values({ COLOUR: "green" }) });
    await box.verdict("observed");
  });

  it("loses and refuses nothing when status is written as by a version that knows fewer fields", async () => {
    await installed("skew", [settings]);
    const { status } = await box.get(stackAddress("skew"));
    const { currentRevision, conditions } = status;
    const body = { apiVersion: "lading.dev/v1alpha1", kind: "Stack", metadata: { name: "skew" } };
    // An older install step has never heard of observedRevisionGeneration.
    const older = { ...body, status: { currentRevision, conditions, observedGeneration: 1 } };
    const options = { manager: "lading-install", force: true };
    expect((await applyObject(box.cluster, stackAddress("skew", "status"), older, options)).status).toEqual(status);

    // And this version has never heard of the next one's field.
    const path = "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/future";
    await edit(crdAt("stacks.lading.dev"), [{ op: "add", path, value: { type: "string" } }]);
    const newer = { ...body, status: { future: "kept" } };
    const write = () => applyObject(box.cluster, stackAddress("skew", "status"), newer, { manager: "lading-future" });
    await eventually(async () => (await write()).status.future).toBe("kept");
    await box.patchSpec("skew", values({ COLOUR: "blue" }));
    expect((await box.verdict("skew")).status).toMatchObject({ future: "kept", observedRevisionGeneration: 2 });
  });

  it("hands a CRD over to another owner, and never touches it again", async () => {
    const name = "widgets.handover.example.com";
    await installed("handover", [widgets("handover.example.com"), settings]);
    await box.patchSpec("handover", { unmanagedCustomResourceDefinitions: [name] });
    await wait({ stack: "handover", kubeconfig: box.kubeconfig, dir: "/" });
    const earlier = proxy.requests.length;
    const theirs = crdWith("handover.example.com", "Widget", { size: { type: "string" } });
    const { metadata } = await applyObject(box.cluster, crdAt(name), theirs, { manager: "new-owner" });

    await edit(configMapAt("handover", "settings"), { data: { colour: "black" } });
    await colourBecomes("handover", "red");
    await box.patchSpec("handover", values({ COLOUR: "blue" }));
    await box.verdict("handover");
    await box.patchSpec("handover", { components: null });
    await box.verdict("handover");
    expect((await box.get(crdAt(name))).metadata.resourceVersion).toBe(metadata.resourceVersion);
    expect(proxy.requests.slice(earlier).filter(({ method, path }) => method !== "GET" && path.endsWith(name))).toEqual(
      [],
    );
  });
});

describe.concurrent("drift", () => {
  const [map, web] = [configMapAt("drift", "settings"), deploymentAt("drift", "web")];
  const label = "applyset.kubernetes.io/part-of";
  const crd = crdAt("widgets.drift.example.com");
  const widget = {
    type: { apiVersion: "drift.example.com/v1", kind: "Widget", plural: "widgets", namespaced: true },
    namespace: "drift",
    name: "one",
  };
  const image = { op: "replace", path: "/spec/template/spec/containers/0/image", value: "other" };
  beforeAll(() => {
    const one = { apiVersion: "drift.example.com/v1", kind: "Widget", metadata: { name: "one" }, spec: { size: 1 } };
    return installed("drift", [settings, deployment("web"), widgets("drift.example.com"), one]);
  });

  // These share one Stack, so they run one after another.
  it.sequential.each([
    ["a changed value", map, () => edit(map, { data: { colour: "black" } }), (now) => now.data.colour === "red"],
    ["a removed field", map, () => edit(map, { data: null }), (now) => now.data?.colour === "red"],
    ["a removed label", map, () => edit(map, { metadata: { labels: null } }), (now) => now.metadata.labels?.[label]],
    ["a changed image", web, () => edit(web, [image]), (now) => now.spec.template.spec.containers[0].image === "web:1"],
    ["a deleted Deployment", web, () => deleteObject(box.cluster, web), () => true],
    ["a deleted CRD", crd, () => deleteObject(box.cluster, crd), (now) => !now.metadata.deletionTimestamp],
  ])("is repaired: %s", async (_, address, damage, isRepaired) => {
    await damage();
    await box.until(address, (now) => now && isRepaired(now));
    expect((await box.verdict("drift")).status.revisions).toHaveLength(1);
  });

  it.sequential("is still seen in a kind whose CRD was made again", async () => {
    await eventually(async () => (await box.get(widget))?.spec).toEqual({ size: 1 });
    await edit(widget, { spec: { size: 2 } });
    await box.until(widget, (now) => now.spec.size === 1);
    await eventually(() => events("drift")).toContain("Normal DriftRepaired repaired Widget drift/one");
  });
});

// It runs alone, and before any Stack is stalled or contested, since those are tried again by the clock.
describe("drift, with no other work going on", () => {
  it("is not seen in what others rightly own, and Stacks at rest cause no request", async () => {
    await installed("shared", [settings, deployment("web")]);
    const scale = { ...deploymentAt("shared", "web"), subresource: "scale" };
    expect(writesIn(await requestsDuring("shared", () => edit(scale, { spec: { replicas: 3 } }, "hpa")))).toEqual([]);
    const heartbeats = async () => {
      for (const beat of "12345") await edit(configMapAt("shared", "settings"), { data: { beat } }, "operator");
    };
    expect(await requestsDuring("shared", heartbeats)).toEqual([]);
    expect((await box.get(deploymentAt("shared", "web"))).spec.replicas).toBe(3);
  });
});

describe.concurrent("drift that lasts", () => {
  it("is repaired ever more slowly, with a warning, if something keeps undoing the repair", async () => {
    await installed("contested", [settings]);
    for (let round = 0; round < 6; round++) {
      await edit(configMapAt("contested", "settings"), { data: { colour: "black" } }, "rival");
      await colourBecomes("contested", "red");
    }
    await eventually(() => events("contested")).toMatch(
      /Warning DriftContested .*ConfigMap contested\/settings.*ignoreFields/,
    );
  });

  it("is only reported under that policy, until someone undoes it or applies", async () => {
    const dir = await installed("report", [settings]);
    const address = configMapAt("report", "settings");
    await box.patchSpec("report", { driftPolicy: "Report" });
    await box.verdict("report");
    await edit(address, { data: { colour: "black" } });
    await box.verdict("report", "Ready", /^Drifted .*ConfigMap report\/settings/);
    await eventually(() => events("report")).toContain("Warning Drifted");
    expect(await (await controller.get("/metrics")).text()).toContain('lading_drifted_objects{stack="report"} 1');
    expect((await box.get(address)).data.colour).toBe("black");

    await edit(address, { data: { colour: "red" } });
    await box.verdict("report", "Ready", /^Applied/);
    await edit(address, { data: { colour: "white" } });
    await box.verdict("report", "Ready", /^Drifted/);
    await edit(address, { data: { colour: "red" } });
    await box.verdict("report", "Ready", /^Applied/);
    await deleteObject(box.cluster, address);
    await box.verdict("report", "Ready", /^Drifted/);
    await apply({ dir, kubeconfig: box.kubeconfig });
    expect((await box.get(address)).data.colour).toBe("red");
  });

  it("is left, as is a new spec, while the Stack is paused", async () => {
    const dir = await installed("paused", [settings]);
    await box.patchSpec("paused", { paused: true });
    await box.verdict("paused", "Ready", /^Paused/);
    await edit(configMapAt("paused", "settings"), { data: { colour: "black" } });
    await repull(dir, ...appProject("paused", [settings], { substitutions: { COLOUR: "blue" } }));
    await expect(apply({ dir, kubeconfig: box.kubeconfig })).rejects.toMatchObject({ code: "paused" });
    const { status } = await box.verdict("paused", "Reconciling", /^Paused/);
    expect(status).toMatchObject({ observedRevisionGeneration: 3, currentRevision: expect.stringMatching(/^1-/) });
    expect((await box.get(configMapAt("paused", "settings"))).data.colour).toBe("black");
    await box.patchSpec("paused", { paused: false });
    await colourBecomes("paused", "blue");
  });
});

describe.concurrent("a revision that cannot finish", () => {
  it("keeps currentRevision, prunes nothing, holds up no other Stack, and gives way to a fix", async () => {
    await installed("stuck", [configMap(variable("NAME", "old")), deployment("web", variable("IMAGE", "web"))]);
    await box.patchSpec("stuck", values({ NAME: "new", IMAGE: "stuck" }));
    const { status } = await box.verdict("stuck", "Reconciling", /revision 2-.*Deployment stuck\/web is not ready/);
    expect(status.currentRevision).toMatch(/^1-/);
    await installed("bystander", [settings]);
    expect(await box.get(configMapAt("stuck", "old"))).toBeDefined();

    await box.patchSpec("stuck", values({ NAME: "new", IMAGE: "mended" }));
    expect((await box.verdict("stuck")).status.currentRevision).toMatch(/^3-/);
    expect(await box.get(configMapAt("stuck", "old"))).toBeUndefined();
  });

  it("stalls with the approval to add, which counts for its own content only", async () => {
    await installed("consent", [configMap(variable("NAME", "ours"))]);
    await createObject(box.cluster, configMapAt("consent"), configMap("theirs"));
    await box.patchSpec("consent", {
      ...values({ NAME: "theirs" }),
      approvals: [{ contentID: "other", consent: "Adopt" }],
    });
    const stack = await box.verdict("consent", "Stalled", /^ConsentNeeded/);
    const { message } = conditionOf(stack, "Stalled");
    expect(message).toContain("ConfigMap consent/theirs exists");
    expect(message).not.toContain("--adopt");
    const approval = JSON.parse(/spec\.approvals: (.*)/.exec(message)[1]);
    expect(approval).toEqual({ contentID: desiredRevision(stack).contentID, consent: "Adopt", components: ["app"] });
    await box.patchSpec("consent", { approvals: [approval] });
    await box.verdict("consent");
  });

  it("stalls on a spec that cannot be rendered, which is then not observed", async () => {
    await installed("broken", [configMap("settings", { colour: `\${COLOUR}` })], { substitutions: { COLOUR: "red" } });
    await box.patchSpec("broken", { manifestSubstitutions: null });
    expect((await box.verdict("broken", "Stalled", /COLOUR/)).status.observedRevisionGeneration).toBe(1);
    await eventually(() => events("broken")).toMatch(/Warning Substitution .*COLOUR/s);
    await box.patchSpec("broken", values({ COLOUR: "red" }));
    await box.verdict("broken");
  });

  it("backs off from a passing fault, and finishes once that is over", async () => {
    await installed("passing", [settings]);
    const refusal = { status: 410, body: { message: "try later" } };
    faults.set(
      "passing",
      ({ path, body }) => path.includes("/stacks/passing") && body.includes('"desiredRevision"') && refusal,
    );
    await box.patchSpec("passing", values({ COLOUR: "blue" }));
    await box.verdict("passing", "Reconciling", /try later/);
    const gaps = () => controller.logs().flatMap((line) => (line.stack === "passing" && line.retryInSeconds) || []);
    await eventually(() => gaps().length).toBeGreaterThan(1);
    faults.delete("passing");
    expect(gaps()[1]).toBeGreaterThan(gaps()[0]);
    await colourBecomes("passing", "blue");
  });

  it("ends an apply with the controller's verdict, and is tried again on request", async () => {
    const dir = await pulledProject(...appProject("verdict", [settings]));
    const denial = { status: 403, body: { message: 'admission webhook "policy" denied the request: not today' } };
    faults.set("verdict", ({ method, path }) => method === "PATCH" && path.includes("/verdict/configmaps") && denial);
    const { code, stderr } = await lading(["apply", "-C", dir, "--yes", "--kubeconfig", box.kubeconfig]);
    faults.delete("verdict");
    expect(code).toBe(1);
    expect(stderr).toMatch(/the controller has stalled: ConfigMap verdict\/settings: .*not today/);
    await box.kubectl(["annotate", "stack", "verdict", "lading.dev/apply=now"]);
    const answered = await box.until(
      stackAddress("verdict"),
      ({ metadata }) => !metadata.annotations["lading.dev/apply"],
    );
    expect(conditionOf(answered, "Ready").status).toBe("True");
  });
});

describe.concurrent("deleting a Stack", () => {
  it("leaves its objects", async () => {
    await installed("orphan", [settings]);
    const requests = await requestsDuring("orphan", () => box.kubectl(["delete", "stack", "orphan"]));
    expect(writesIn(requests).filter(({ path }) => path.includes("orphan"))).toEqual([]);
    expect(await box.get(configMapAt("orphan", "settings"))).toBeDefined();
    expect(await (await controller.get("/metrics")).text()).not.toContain('stack="orphan"');
  });

  it("removes them under the policy Delete, but asks before it strands users' resources, and keeps their data", async () => {
    await installed("delete", [settings, widgets("delete.example.com")]);
    await box.kubectl(["create", "-n", "delete", "-f", "-"], {
      apiVersion: "delete.example.com/v1",
      kind: "Widget",
      metadata: { name: "mine" },
    });
    await box.patchSpec("delete", { deletionPolicy: "Delete" });
    await box.verdict("delete");
    await deleteObject(box.cluster, stackAddress("delete"));
    const { message } = conditionOf(await box.verdict("delete", "Stalled", /AllowBreaking/), "Stalled");
    expect(await box.get(configMapAt("delete", "settings"))).toBeDefined();

    await box.patchSpec("delete", { approvals: [JSON.parse(/spec\.approvals: (.*)/.exec(message)[1])] });
    await box.until(stackAddress("delete"), (stack) => !stack);
    expect(await box.get(configMapAt("delete", "settings"))).toBeUndefined();
    expect(await box.kubectl(["get", "widgets.delete.example.com", "-n", "delete", "-o", "name"])).toContain("mine");
    const left = await listObjects(box.cluster, { type: SECRETS }, { labelSelector: "lading.dev/stack=delete" });
    expect(left.map(({ metadata }) => metadata.name)).toEqual(["delete.inventory"]);
  });

  it("needs no controller again once the policy is back at Orphan", async () => {
    await installed("undecided", [settings]);
    await box.patchSpec("undecided", { deletionPolicy: "Delete" });
    expect((await box.verdict("undecided")).metadata.finalizers).toEqual(["lading.dev/uninstall"]);
    await box.patchSpec("undecided", { deletionPolicy: "Orphan" });
    expect((await box.verdict("undecided")).metadata.finalizers).toBeUndefined();
  });
});

it.concurrent("makes a volatile chart's values once, and keeps them through a repair", async () => {
  const operators = { demo: { volatile: true, namespace: "volatile", helm: { chart: "chart" } } };
  const dir = await pulledProject({ name: "volatile", operators }, inFolder(fixtureChart("random-secrets")));
  await apply({ dir, kubeconfig: box.kubeconfig });
  const login = { type: SECRETS, namespace: "volatile", name: "gate-login" };
  const { data } = await box.get(login);
  expect(Buffer.from(data.password, "base64").toString()).not.toContain("volatile");
  await deleteObject(box.cluster, deploymentAt("volatile", "gate"));
  await box.until(deploymentAt("volatile", "gate"), Boolean);
  expect((await box.get(login)).data).toEqual(data);
});

it.concurrent.skipIf(!hasRegistry)(
  "pulls an artifact with a pull Secret, and keeps it true while the registry is down",
  async ({ onTestFinished }) => {
    const registry = await startRegistry({ auth: "htpasswd" });
    onTestFinished(registry.stop);
    const dir = await pulledProject(...appProject("image", [settings]));
    const pushed = async () =>
      JSON.parse((await lading(["push", "-C", dir, registry.host, "-o", "json"], { env: registry.env })).stdout);
    await box.kubectl(["apply", "-f", "-"], await pushed());
    await box.verdict("image", "Stalled", /^RegistryDenied/);
    const secret = ["secret", "docker-registry", "login", "-n", "lading-system"];
    await box.kubectl(["create", ...secret, `--from-file=.dockerconfigjson=${registry.env.DOCKER_CONFIG}/config.json`]);
    await box.patchSpec("image", { imagePullSecrets: [{ name: "login" }] });
    await box.verdict("image");

    await repull(dir, ...appProject("image", [settings, configMap("more")]));
    const next = await pushed();
    await registry.stop();
    await box.patchSpec("image", values({ COLOUR: "blue" }));
    await box.verdict("image");
    await box.kubectl(["apply", "-f", "-"], next);
    expect((await box.verdict("image", "Reconciling", /^DownloadFailed/)).status.currentRevision).toMatch(/^2-/);
    await deleteObject(box.cluster, configMapAt("image", "settings"));
    await colourBecomes("image", "blue");
  },
);

it("serves probes and metrics, and logs nothing but JSON", async () => {
  await installed("measured", [settings]);
  const statuses = await Promise.all(
    ["/healthz", "/readyz", "/other"].map(async (path) => (await controller.get(path)).status),
  );
  expect(statuses).toEqual([200, 200, 404]);
  const metrics = await (await controller.get("/metrics")).text();
  expect(metrics).toContain("\nlading_leader 1\n");
  expect(metrics).toContain('lading_stack_condition{stack="measured",type="Ready"} 1');
  expect(metrics).toContain('lading_stack_revision{stack="measured",role="current"} 1');
  expect(metrics).toMatch(/lading_reconcile_duration_seconds_count\{result="success"\} [1-9]/);
  const created = { level: "info", stack: "measured", object: "ConfigMap measured/settings", message: "created" };
  expect(controller.logs()).toContainEqual(expect.objectContaining(created));
});
