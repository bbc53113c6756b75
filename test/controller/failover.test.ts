import { afterAll, afterEach, beforeAll, expect, it } from "vitest";
import { LadingError } from "../../src/base/errors.js";
import { deleteObject, listObjects, patchObject, SECRETS } from "../../src/kube/resources.js";
import { apply } from "../../src/operations/apply.js";
import { rollback } from "../../src/operations/rollback.js";
import { uninstall } from "../../src/operations/uninstall.js";
import { wait } from "../../src/operations/wait.js";
import { stackAddress } from "../../src/stack/api/stack.js";
import { leaseAddress } from "../../src/stack/lease/expiry.js";
import { LEADER_LEASE } from "../../src/stack/lease/leader.js";
import {
  appProject,
  configMapAt,
  controlledSandbox,
  deployment,
  deploymentAt,
  eventually,
  STUCK,
} from "../support/controller.js";
import { configMap } from "../support/objects.js";
import { pulledProject, repull } from "../support/project.js";
import { startProxy } from "../support/proxy.js";

let box;
let kubeconfig;
/** The CLI's way to the cluster. */
let proxy;
beforeAll(async () => {
  box = await controlledSandbox();
  proxy = await startProxy(box.kubeconfig);
  kubeconfig = proxy.kubeconfig;
});
afterEach(async () => {
  await box.killAll();
  await box.sandbox.setWorkloads([]);
  proxy.requests.length = 0;
});
afterAll(async () => {
  proxy?.close();
  await box?.stop();
});

const colourOf = async (name) => (await box.get(configMapAt(name, "settings")))?.data.colour;
const painted = (name, colour, ...more) => appProject(name, [configMap("settings", { colour }), ...more]);
/** What only the holder of a Stack's Lease may write. */
const stepsByCli = (name) =>
  proxy.writes().filter(({ path }) => new RegExp(`/namespaces/${name}|/${name}(/status|\\.inventory)$`).test(path));
const stuckRollout = (name) => box.until(deploymentAt(name, "web"), Boolean);

async function repairs(name) {
  await deleteObject(box.cluster, configMapAt(name, "settings"));
  await box.until(configMapAt(name, "settings"), Boolean);
}

it("leaves both steps of apply, rollback and uninstall to a running controller", async () => {
  await box.start();
  const dir = await pulledProject(...painted("led", "red"));
  const { changes } = await apply({ dir, kubeconfig });
  expect(changes.map(({ outcome }) => outcome)).toEqual(["done", "done"]);
  await repull(dir, ...painted("led", "blue"));
  await apply({ dir, kubeconfig });
  expect(await colourOf("led")).toBe("blue");
  await rollback({ dir, kubeconfig });
  expect([await colourOf("led"), (await wait({ dir, kubeconfig })).revision]).toEqual(["red", 3]);

  await box.patchSpec("led", { deletionPolicy: "Delete" });
  await box.verdict("led");
  await uninstall({ dir, kubeconfig });
  expect([await colourOf("led"), await box.get(stackAddress("led"))]).toEqual([undefined, undefined]);
  expect(
    await listObjects(box.cluster, { type: SECRETS }, { labelSelector: "lading.dev/stack=led,lading.dev/content" }),
  ).toEqual([]);
  expect(stepsByCli("led")).toEqual([]);
});

it("passes consents and --no-wait on to the controller, and names what it waits for at the deadline", async () => {
  await Promise.all([box.start(), box.sandbox.setWorkloads(STUCK), box.kubectl(["create", "namespace", "hasty"])]);
  await box.kubectl(["create", "configmap", "settings", "-n", "hasty"]);
  const dir = await pulledProject(...painted("hasty", "red", deployment("web", "stuck")));
  const deadline = new AbortController();
  const timeout = new LadingError("timeout", "timed out");
  const report = ({ message }) => message?.includes("is not ready") && deadline.abort(timeout);
  await expect(apply({ dir, kubeconfig, adopt: true, report, signal: deadline.signal })).rejects.toThrow(
    /did not finish the Stack hasty in time: .*Deployment hasty\/web is not ready/,
  );
  await apply({ dir, kubeconfig, wait: false });
  expect((await box.get(stackAddress("hasty"))).status.currentRevision).toMatch(/^1-/);
  expect([await colourOf("hasty"), stepsByCli("hasty")]).toEqual(["red", []]);
});

it("has one of two replicas lead, and the other finish a rollout when the leader is killed", async () => {
  const [first] = await Promise.all([box.start(), box.sandbox.setWorkloads(STUCK)]);
  const second = await box.start();
  expect([first.leads(), second.leads(), (await second.get("/readyz")).status]).toEqual([true, false, 200]);
  const dir = await pulledProject(...painted("pair", "red", deployment("web", "stuck")));
  const applied = apply({ dir, kubeconfig });
  await stuckRollout("pair");
  expect(second.output.stderr).not.toContain("pair");
  first.child.kill("SIGKILL");
  await first.done;
  await box.sandbox.setWorkloads([]);
  await applied;
  await eventually(second.logs).toContainEqual(expect.objectContaining({ stack: "pair", reason: "Applied" }));
});

it("rolls back alone once the controller is dead, and a new controller takes over again", async () => {
  const dir = await pulledProject(...painted("alone", "red"));
  await Promise.all([box.start(), box.sandbox.setWorkloads(STUCK)]);
  await apply({ dir, kubeconfig });
  await repull(dir, ...painted("alone", "blue", deployment("web", "stuck")));
  const interruption = new AbortController();
  const upgrade = apply({ dir, kubeconfig, signal: interruption.signal }).catch(() => {});
  await stuckRollout("alone");
  interruption.abort();
  await Promise.all([upgrade, box.killAll()]);

  await rollback({ dir, kubeconfig });
  expect([await colourOf("alone"), await box.get(deploymentAt("alone", "web"))]).toEqual(["red", undefined]);
  await patchObject(box.cluster, configMapAt("alone", "settings"), { data: { colour: "black" } });
  await box.start();
  await eventually(() => colourOf("alone")).toBe("red");
});

it("finishes an apply alone when the controller freezes in the middle, and that writes nothing stale on waking", async () => {
  const its = await startProxy(box.account);
  const [controller] = await Promise.all([box.start({ kubeconfig: its.kubeconfig }), box.sandbox.setWorkloads(STUCK)]);
  const dir = await pulledProject(...painted("frozen", "red", deployment("web", "stuck")));
  const notes = [];
  const applied = apply({ dir, kubeconfig, report: ({ message }) => notes.push(message) });
  await stuckRollout("frozen");
  // Its process still exists, so as on another machine there is nothing to go by but the Leases' expiry.
  controller.child.kill("SIGSTOP");
  // The Stack's Lease keeps its full duration, which is longer than the controller trusts either.
  await patchObject(box.cluster, leaseAddress(LEADER_LEASE), { spec: { leaseDurationSeconds: 1 } });
  await box.sandbox.setWorkloads([]);
  await applied;
  expect(notes).toContain("The controller has stopped, so this run takes over.");
  await repull(dir, ...painted("frozen", "blue"));
  await apply({ dir, kubeconfig });

  its.requests.length = 0;
  controller.child.kill("SIGCONT");
  await eventually(() => controller.logs().filter(({ message }) => message === "leading")).toHaveLength(2);
  expect(its.writes().filter(({ path }) => /(namespaces|stacks|secrets)\/frozen/.test(path))).toEqual([]);
  await repairs("frozen");
  expect(await colourOf("frozen")).toBe("blue");
  its.close();
});

it("waits while the CLI holds a Stack's Lease", async () => {
  await box.sandbox.setWorkloads(STUCK);
  const dir = await pulledProject(...painted("turns", "red", deployment("web", "stuck")));
  const applied = apply({ dir, kubeconfig });
  await stuckRollout("turns");
  const controller = await box.start({ until: /who holds the Stack's Lease","stack":"turns"/ });
  await box.sandbox.setWorkloads([]);
  await applied;
  expect(controller.logs().filter(({ stack, object }) => stack === "turns" && object)).toEqual([]);
  await repairs("turns");
});

it("ends cleanly on SIGTERM in the middle of a rollout, and gives up its Leases", async () => {
  const [controller] = await Promise.all([box.start(), box.sandbox.setWorkloads(STUCK)]);
  const dir = await pulledProject(...appProject("term", [deployment("web", `\${IMAGE:=web}`)]));
  await apply({ dir, kubeconfig });
  await box.patchSpec("term", { manifestSubstitutions: [{ key: "IMAGE", value: "stuck" }] });
  await box.until(deploymentAt("term", "web"), ({ metadata }) => metadata.generation > 1);
  controller.child.kill("SIGTERM");
  expect(await controller.done).toMatchObject({ code: 0, stdout: "" });
  expect(controller.logs().at(-1).message).toBe("stopped");
  expect(await box.kubectl(["get", "leases", "-n", "lading-system", "-o", "name"])).not.toMatch(/term|controller/);
  await box.verdict("term", "Reconciling");
});

it("survives a restart of the API server, and one that starts meanwhile is unready until then", async () => {
  const first = await box.start();
  const dir = await pulledProject(...painted("restart", "red"));
  await apply({ dir, kubeconfig });
  let second;
  await box.restartApiServer(async () => {
    second = await box.start({ until: /cannot reach the cluster/ });
    expect([(await second.get("/healthz")).status, (await second.get("/readyz")).status]).toEqual([200, 503]);
  });
  await eventually(async () => (await second.get("/readyz")).status).toBe(200);
  second.child.kill("SIGTERM");
  expect((await second.done).code).toBe(0);
  await repairs("restart");
  await box.patchSpec("restart", { driftPolicy: "Repair" });
  await box.verdict("restart");
  expect(first.child.exitCode).toBeNull();
});
