import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { conditionOf, stackAddress } from "../../src/stack/api/stack.js";
import { controlledSandbox } from "../support/controller.js";
import { startProxy } from "../support/proxy.js";
import { backupTool, becomes, recordSecret, stackObject } from "../support/records.js";
import { api, changeOf, configMap, deployment, namespace, stackOn, widget, widgetCrd } from "../support/stack.js";

let box;
let other;
let tool;
let controller;
beforeAll(async () => {
  box = await controlledSandbox();
  other = api(box.cluster);
  tool = backupTool(box.cluster);
  controller = await box.start();
});
afterAll(() => box?.stop());

const settings = (name, data = { colour: "red" }) => configMap("default", name, data);
const exists = async (object) => (await other.get(object)) !== undefined;
const announced = (stack, reason) =>
  becomes(controller.logs, expect.arrayContaining([expect.objectContaining({ stack, reason })]));
const secretNames = async (name) => (await tool.secretsOf(name)).map(({ metadata }) => metadata.name);

async function installed(name, options?, config?) {
  const stack = stackOn(box, name);
  await stack.install([settings(name)], options, config);
  return stack;
}

async function componentSecretOf(stack) {
  const { digest } = (await stack.object()).spec.components[0].stored;
  return recordSecret(stack.name, `${digest.slice(7, 47)}.0`);
}

async function repairs(name) {
  await other.patch(settings(name), { data: { colour: "black" } });
  await becomes(async () => (await other.get(settings(name))).data.colour, "red");
}

describe.concurrent("records that are deleted while nothing drifts", () => {
  it.each(["Repair", "Report"])("come back, under the drift policy %s", async (driftPolicy) => {
    const name = `lost-${driftPolicy.toLowerCase()}`;
    const stack = await installed(name);
    await box.patchSpec(name, { driftPolicy });
    await box.verdict(name);
    if (driftPolicy === "Report") {
      await other.patch(settings(name), { data: { colour: "black" } });
      await box.verdict(name, "Ready", /Drifted/);
    }
    const before = await secretNames(name);
    const { index } = (await stack.object()).status.revisions[0];
    for (const record of ["inventory", "history", `${index.slice(7, 47)}.0`]) {
      await tool.remove(recordSecret(name, record));
      await becomes(() => secretNames(name), before);
    }
    await stack.plan();
    expect(stack.warnings()).toBe("");
    if (driftPolicy === "Repair") await repairs(name);
  });

  it("end Ready if the content cannot be had, until apply stores it again", async () => {
    const stack = await installed("lost-content");
    // While the component is there, the controller renders from it whatever else is deleted.
    await tool.remove(await componentSecretOf(stack));
    await tool.remove(await tool.contentOf(stack.name));
    await box.verdict(stack.name, "Stalled", /MissingContent/);
    await stack.apply();
    await box.verdict(stack.name, "Ready");
    await repairs(stack.name);
  });

  it("get a warning if drift can still be checked without them", async () => {
    const stack = await installed("lost-component");
    await tool.remove(await componentSecretOf(stack));
    await announced(stack.name, "ContentLost");
    await repairs(stack.name);
  });
});

describe.concurrent("a Stack that is made again with kubectl", () => {
  it("stalls if it is for another environment, and deleting it removes nothing", async () => {
    const stack = await installed("reborn", { environment: "prod" }, { environments: { prod: {} } });
    const saved = await stack.object();
    await tool.remove(saved);
    await other.apply(stackObject("reborn", { environment: "staging", deletionPolicy: "Delete" }));
    await box.verdict("reborn", "Stalled", /WrongEnvironment.*installed for the environment prod/);
    await tool.remove(saved);
    expect(await exists(settings("reborn"))).toBe(true);
    await tool.restore(saved);
    await box.verdict("reborn");
    await repairs("reborn");
  });

  it.each([false, true])("gets its history back, and takes a new spec, with status: %s", async (status) => {
    const name = `restored-${status}`;
    const stack = stackOn(box, name);
    for (const colour of ["green", "blue", "red"]) await stack.install([settings(name, { colour, old: "1" })]);
    const backup = [await other.get(settings(name)), ...(await tool.secretsOf(name)), await stack.object()];
    await tool.remove(backup.toReversed());
    await tool.restore(backup, { status });
    expect((await box.verdict(name)).status.revisions).toEqual(backup.at(-1).status.revisions);
    await stack.install([settings(name)]);
    expect((await other.get(settings(name))).data).toEqual({ colour: "red" });
    await stack.rollback({ revision: 1 });
    expect((await other.get(settings(name))).data.colour).toBe("green");
  });
});

it.concurrent("passes the server's warnings on to the CLI whose request it answers", async () => {
  const ns = "relayed";
  const labels = { "pod-security.kubernetes.io/warn": "restricted" };
  const stack = stackOn(box, ns);
  await stack.install([{ ...namespace(ns), metadata: { name: ns, labels } }, deployment(ns, "app")], { wait: false });
  expect(stack.warnings()).toMatch(/Deployment relayed\/app: would violate PodSecurity/);
});

describe.concurrent("consent to delete data", () => {
  const gate = (name) => deployment(name, "gate");
  const close = (name) => Promise.all([other.apply(namespace(name)), box.setWorkloadsIn(name, { outcome: "unready" })]);

  /** A Stack whose next revision drops a CRD. It waits for a Deployment first, until `open()`. */
  async function droppingCrd(name) {
    await close(name);
    const stack = stackOn(box, name);
    await stack.install([widgetCrd(name), settings(name)]);
    await stack.pin([settings(name), gate(name)]);
    return {
      stack,
      atGate: () => becomes(() => exists(gate(name)), true),
      open: () => box.setWorkloadsIn(name),
    };
  }

  /** Has the controller plan again from the start, as a retry does. */
  async function passAgain(name) {
    await box.kubectl(["annotate", "--overwrite", "stack", name, `lading.dev/apply=${crypto.randomUUID()}`]);
    await box.until(stackAddress(name), ({ metadata }) => !metadata.annotations["lading.dev/apply"]);
  }

  it("has the CLI report as kept what became someone else's while the controller worked", async () => {
    await close("given");
    const stack = stackOn(box, "given");
    const old = configMap("default", "given-old");
    await stack.install([settings("given"), old]);
    await stack.pin([settings("given"), gate("given")]);
    const applied = stack.apply();
    await becomes(() => exists(gate("given")), true);
    const label = "applyset.kubernetes.io/part-of=another";
    await box.kubectl(["label", "--overwrite", "--field-manager=lading/another", "configmap", "given-old", label]);
    await box.setWorkloadsIn("given");
    const { changes } = await applied;
    expect(changes.find(({ name }) => name === "given-old")).toMatchObject({ action: "keep", outcome: "done" });
    expect(stack.warnings()).toMatch(/given-old is kept, and not deleted as planned: it is no longer this Stack's/);
    expect(await exists(old)).toBe(true);
  });

  it("covers only what the CLI's plan showed, in every pass, and the CLI says what was held back", async () => {
    const { stack, atGate, open } = await droppingCrd("shown");
    const applied = stack.apply({ deleteData: true });
    await atGate();
    await other.apply(widget("shown", "late"));
    await open();
    expect(changeOf(await applied, "CustomResourceDefinition")).toMatchObject({ action: "keep", outcome: "done" });
    expect(stack.warnings()).toMatch(/widgets.shown.example.com is kept, and not deleted as planned/);
    await announced("shown", "DeletionHeldBack");
    await passAgain("shown");
    // An approval of something else is no new consent to this.
    const { approvals } = (await stack.object()).spec;
    await box.patchSpec("shown", {
      approvals: [...approvals, { contentID: approvals[0].contentID, consent: "Adopt" }],
    });
    await passAgain("shown");
    expect(await exists(widget("shown", "late"))).toBe(true);

    await stack.apply({ deleteData: true, allowBreaking: true });
    expect(await exists(widgetCrd("shown"))).toBe(false);
  });

  it("that is written by hand covers what its first plan showed, until the annotation is removed", async () => {
    const { stack, atGate, open } = await droppingCrd("by-hand");
    const stop = new AbortController();
    const applied = stack.apply({ signal: stop.signal }).catch(() => {});
    await atGate();
    stop.abort();
    await applied;
    const { contentID } = (await stack.object()).status.revisions.at(-1);
    await box.patchSpec("by-hand", {
      approvals: ["DeleteData", "AllowBreaking"].map((consent) => ({ contentID, consent })),
    });
    await box.until(stackAddress("by-hand"), ({ metadata }) => metadata.annotations["lading.dev/shown-losses"]);
    await other.apply(widget("by-hand", "late"));
    await open();
    await passAgain("by-hand");
    expect(await exists(widget("by-hand", "late"))).toBe(true);

    await box.kubectl(["annotate", "stack", "by-hand", "lading.dev/shown-losses-"]);
    await passAgain("by-hand");
    expect(await exists(widgetCrd("by-hand"))).toBe(false);
  });
});

it("does not stay Ready while it cannot read its records, and recovers by itself", async () => {
  await box.killAll();
  const proxy = await startProxy(box.account);
  controller = await box.start({ kubeconfig: proxy.kubeconfig });
  const { name } = await installed("unreadable");
  const body = { kind: "Status", status: "Failure", code: 500, reason: "InternalError", message: "etcd is unwell" };
  proxy.fault = ({ method, path }) => method === "GET" && path.endsWith(`/${name}.inventory`) && { status: 500, body };
  await tool.remove(recordSecret(name, "inventory"));
  await box.until(stackAddress(name), (stack) => conditionOf(stack, "Ready").message.includes("etcd is unwell"));
  proxy.fault = undefined;
  await box.verdict(name);
  expect(await exists(recordSecret(name, "inventory"))).toBe(true);
  await box.killAll();
  proxy.close();
  controller = await box.start();
});

it("still repairs a kind that it cannot watch", async () => {
  await box.killAll();
  const body = { kind: "Status", status: "Failure", code: 403, reason: "Forbidden", message: "no listing" };
  const isWatch = ({ method, path, query }) =>
    method === "GET" && path === "/api/v1/serviceaccounts" && "labelSelector" in query;
  const proxy = await startProxy(box.account, { fault: (request) => isWatch(request) && { status: 403, body } });
  controller = await box.start({ kubeconfig: proxy.kubeconfig });
  const account = { apiVersion: "v1", kind: "ServiceAccount", metadata: { namespace: "default", name: "unwatched" } };
  await stackOn(box, "unwatched").install([account]);
  await tool.remove(account);
  await becomes(() => exists(account), true);
  expect(controller.logs().map(({ message }) => message)).toContainEqual(expect.stringContaining("cannot watch"));
  await box.killAll();
  proxy.close();
  controller = await box.start();
});

// These end every Stack of the control plane, so they come last.
describe("the loss of what all Stacks share", () => {
  it("lets go of a Stack whose CRD was deleted while no controller ran, and then serves new ones", async () => {
    const [stack, removed] = [await installed("finalized"), await installed("removed")];
    for (const { name } of [stack, removed]) await box.patchSpec(name, { deletionPolicy: "Delete" });
    for (const { name } of [stack, removed]) await box.verdict(name);
    await box.killAll();
    await box.kubectl(["delete", "crd", "stacks.lading.dev", "--wait=false"]);
    await box.until(stackAddress(stack.name), ({ metadata }) => metadata.deletionTimestamp);
    await expect(stack.uninstall()).rejects.toMatchObject({
      code: "terminating",
      hint: expect.stringContaining("finalizers"),
    });
    await box.patchSpec(stack.name, { deletionPolicy: "Orphan" });
    controller = await box.start();
    await installed("after-crd");
    await repairs("after-crd");
    expect([await exists(settings("finalized")), await exists(settings("removed"))]).toEqual([true, false]);
  });

  it("does not stay Ready once lading-system is deleted, and one apply brings everything back", async () => {
    await box.killAll();
    // The controller's own account is in that namespace.
    controller = await box.start({ kubeconfig: box.kubeconfig });
    const stack = await installed("no-system");
    await box.kubectl(["delete", "namespace", "lading-system", "--wait=false"]);
    await box.verdict(stack.name, "Stalled", /MissingContent/);
    expect(await stack.apply()).toMatchObject({ revision: 1, hooks: [] });
    await repairs(stack.name);
    await stack.uninstall();
    expect(await exists(settings(stack.name))).toBe(false);
  });
});
