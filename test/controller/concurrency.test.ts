import { afterAll, afterEach, beforeAll, describe, expect, it, vi } from "vitest";
import { patchObject } from "../../src/kube/resources.js";
import { stackAddress } from "../../src/stack/api/stack.js";
import { controlledSandbox, eventually, STUCK } from "../support/controller.js";
import { startProxy } from "../support/proxy.js";
import { becomes } from "../support/records.js";
import { SHORT_TIMEOUTS, startSilentProxy } from "../support/silent-proxy.js";
import { api, configMap, deadlineAt, deployment, failure, stackOn } from "../support/stack.js";

let box;
let other;
beforeAll(async () => {
  box = await controlledSandbox({ workloads: STUCK });
  other = api(box.cluster);
});
afterAll(() => box?.stop());

const painted = (name, colour) => configMap("default", name, { colour });
const colourOf = async (name) => (await other.get(painted(name)))?.data.colour;
const appears = (object) => becomes(() => other.get(object), expect.anything());
const lease = (name, spec?) => ({
  apiVersion: "coordination.k8s.io/v1",
  kind: "Lease",
  metadata: { namespace: "lading-system", name },
  spec,
});
const LEADER = lease("controller.lading.dev");

function signal() {
  let resolve;
  const promise = new Promise((done) => (resolve = done));
  return Object.assign(promise, { resolve });
}

/** A way to the cluster that holds back the first write of the Stack's spec until `release` is resolved. */
async function holdingSpec(name) {
  const [arrived, release] = [signal(), signal()];
  const proxy = await startProxy(box.kubeconfig, {
    async fault({ method, path, dryRun }) {
      if (method !== "PATCH" || dryRun || !path.endsWith(`/stacks/${name}`)) return;
      arrived.resolve();
      await release;
    },
  });
  return { proxy, arrived, release };
}

/** Starts an upgrade that waits for a Deployment for ever, and gives the error that it will end with. */
async function stuckUpgrade(name) {
  const stack = stackOn(box, name);
  await stack.install({ web: [deployment("default", `${name}-old`)], other: [painted(name, "red")] });
  await stack.pin({ web: [deployment("default", `${name}-new`, "stuck")], other: [painted(name, "red")] });
  const first = failure(stack.apply());
  await appears(deployment("default", `${name}-new`));
  return { stack, first };
}

const BY_ANOTHER_RUN = /overtaken: \S+@\S+\/\d+\/[0-9a-f]{8} changed the Stack/;

describe("beside a controller", () => {
  beforeAll(async () => void (await box.start()));
  afterAll(() => box.killAll());

  it.concurrent.each(["upgrade", "install"])(
    "a late spec is planned again, and undoes no other run's %s",
    async (name) => {
      const pins = (colour) => ({ a: [painted(`${name}-a`, colour)], b: [painted(`${name}-b`, colour)] });
      const stack = stackOn(box, name);
      if (name === "upgrade") await stack.install(pins("red"));
      await stack.pin(pins("blue"));
      const { proxy, arrived, release } = await holdingSpec(name);
      const late = stack.apply({ operators: ["b"], kubeconfig: proxy.kubeconfig });
      await arrived;
      await stack.apply({ operators: ["a"] });
      release.resolve();
      await late;
      expect([await colourOf(`${name}-a`), await colourOf(`${name}-b`)]).toEqual(["blue", "blue"]);
      expect(await stack.status()).toMatchObject({ inForce: true, matchesCheckout: true });
      proxy.close();
    },
  );

  it.concurrent("a late spec that was confirmed is refused, since its plan is another now", async () => {
    const stack = stackOn(box, "confirmed");
    await stack.install([painted("confirmed", "red")]);
    await stack.pin([painted("confirmed", "blue")]);
    const { proxy, arrived, release } = await holdingSpec("confirmed");
    const late = failure(stack.apply({ kubeconfig: proxy.kubeconfig, confirm: () => true }));
    await arrived;
    await stackOn(box, "confirmed").install([painted("confirmed", "green")]);
    release.resolve();
    expect([(await late).code, await colourOf("confirmed")]).toEqual(["plan-changed", "green"]);
    proxy.close();
  });

  it.concurrent.each([
    ["named", (stack) => stack.apply({ operators: ["other"] })],
    ["hasty", (stack) => stack.apply({ wait: false })],
    ["back", (stack) => stack.rollback()],
  ])("a waiting run fails and names the run that overtook it: %s", async (name, second) => {
    const { stack, first } = await stuckUpgrade(name);
    await second(stack);
    expect(await first).toMatchObject({ code: "plan-changed", message: expect.stringMatching(BY_ANOTHER_RUN) });
    if (name !== "hasty") expect(await other.get(deployment("default", `${name}-old`))).toBeDefined();
  });

  it.concurrent("a waiting run names the program that edited the spec", async () => {
    const { stack, first } = await stuckUpgrade("edited");
    await box.patchSpec("edited", { components: (await stack.object()).status.revisions[0].components });
    expect((await first).message).toContain("overtaken: kubectl-patch changed the Stack edited");
  });

  it.concurrent("a paused Stack is not written, and an apply with nothing to do says that it is paused", async () => {
    const stack = stackOn(box, "paused");
    await stack.install([painted("paused", "red")]);
    await box.patchSpec("paused", { paused: true });
    await box.verdict("paused", "Ready", /Paused/);
    await stack.apply();
    expect(stack.warnings()).toContain("is paused");
  });

  it.each([-3600, 30, 3600])(
    "a paused Stack is not written by a client whose clock is off by %i s",
    async (seconds) => {
      const name = `clock${seconds}`;
      const stack = stackOn(box, name);
      await stack.install([painted(name, "red")]);
      await box.patchSpec(name, { paused: true });
      await stack.pin([painted(name, "blue")]);
      vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + seconds * 1000, shouldAdvanceTime: true });
      const error = await failure(stack.apply()).finally(() => vi.useRealTimers());
      expect([error.code, await colourOf(name)]).toEqual(["paused", "red"]);
    },
  );
});

describe("beside a controller of the first release, which takes a request off and leaves no answer", () => {
  let proxy;
  beforeAll(async () => {
    proxy = await startProxy(box.account, {
      async fault({ method, path, body }) {
        if (method !== "PATCH" || !body.includes("lading.dev~1answer")) return;
        const withoutAnswer = JSON.parse(body).filter(({ op }) => op !== "add");
        const written = await patchObject(box.cluster, stackAddress(path.split("/").at(-1)), withoutAnswer);
        return { status: 200, headers: { "content-type": "application/json" }, body: written };
      },
    });
    await box.start({ kubeconfig: proxy.kubeconfig });
  });
  afterAll(() => box.killAll().then(() => proxy.close()));

  it("a run ends with its own outcome, and not with another run's", async () => {
    const { stack, first } = await stuckUpgrade("unanswered");
    await stack.apply({ wait: false });
    expect((await first).message).toMatch(BY_ANOTHER_RUN);
    expect((await stack.object()).metadata.annotations).not.toHaveProperty(["lading.dev/answer"]);
  });
});

describe("a controller whose connections go silent", () => {
  afterEach(() => box.killAll());

  it("repairs drift through new watches, and fails both probes for as long as it cannot see", async () => {
    const proxy = await startSilentProxy(box.account);
    const controller = await box.start({ kubeconfig: proxy.kubeconfig, env: SHORT_TIMEOUTS });
    const probes = () => Promise.all(["/readyz", "/healthz"].map(async (path) => (await controller.get(path)).status));
    await stackOn(box, "silent").install([painted("silent", "red")]);
    async function repairs() {
      await other.patch(painted("silent"), { data: { colour: "black" } });
      await eventually(() => colourOf("silent")).toBe("red");
    }
    await repairs();
    proxy.silence("watches", { onlyOpen: true });
    await repairs();

    proxy.silence("watches");
    await eventually(probes).toEqual([503, 503]);
    expect(controller.output.stderr).toContain("no news from the cluster");
    proxy.restore();
    await eventually(probes).toEqual([200, 200]);
    await repairs();
    proxy.close();
  });
});

describe("a Lease whose holder is on another machine", () => {
  const at = (time) => new Date(time).toISOString().replace("Z", "000Z");
  const heldBy = (holderIdentity, offset = 0) => ({
    holderIdentity,
    leaseDurationSeconds: 2,
    renewTime: at(Date.now() + offset),
  });

  /** Renews a Lease, by a clock that is off by `offset` milliseconds, until the result is called. */
  async function keepRenewing(name, offset) {
    const renew = () => other.apply(lease(name, heldBy("elsewhere", offset)));
    let last = await renew();
    const timer = setInterval(() => (last = renew()), 250);
    return async () => {
      clearInterval(timer);
      await last;
    };
  }

  it.concurrent.each([-3_600_000, 3_600_000])(
    "holds while it is renewed and then expires, with a clock off by %i ms",
    async (offset) => {
      const name = `skew${offset}`;
      const stop = await keepRenewing(name, offset);
      const stack = await stackOn(box, name).pin([painted(name, "red")]);
      const afterTwoDurations = deadlineAt(({ message }) => message?.includes("Waiting for elsewhere"), 4000);
      expect((await failure(stack.apply(afterTwoDurations))).code).toBe("lease-held");
      await stop();
      await stack.apply();
      expect(await colourOf(name)).toBe("red");
    },
  );

  it("of a dead controller is waited out once, and the run then warns of a pause", async () => {
    const stack = stackOn(box, "dead");
    await stack.install([painted("dead", "red")]);
    await box.patchSpec("dead", { paused: true });
    await other.apply(lease(LEADER.metadata.name, heldBy("elsewhere", 3_600_000)));
    const tookOver = () => stack.events.splice(0).some(({ message }) => message?.includes("this run takes over"));
    await stack.install([painted("dead", "blue")]);
    expect(stack.warnings()).toContain("is paused, but no controller is running");
    expect([tookOver(), await other.get(LEADER), await colourOf("dead")]).toEqual([true, undefined, "blue"]);
    await stack.install([painted("dead", "green")]);
    expect(tookOver()).toBe(false);
  });

  it("of a live controller is not taken for expired by a run whose watches are silent", async () => {
    const stop = await keepRenewing(LEADER.metadata.name, 0);
    const proxy = await startSilentProxy(box.kubeconfig);
    proxy.silence("watches");
    const stack = await stackOn({ ...box, kubeconfig: proxy.kubeconfig }, "deaf").pin([painted("deaf", "red")]);
    const end = new AbortController();
    const run = stack.apply({ signal: end.signal }).catch(() => {});
    const watchesOfLease = () => proxy.requests.filter(({ watch, path }) => watch && path.endsWith("/leases")).length;
    await eventually(watchesOfLease).toBeGreaterThan(1);
    end.abort();
    await Promise.all([run, stop()]);
    expect(stack.events.filter(({ message }) => message?.includes("takes over"))).toEqual([]);
    await box.kubectl(["delete", "lease", "-n", "lading-system", LEADER.metadata.name]);
    proxy.close();
  });

  it("is known to be lost by a run on a laptop that was suspended, before it writes again", async () => {
    const proxy = await startProxy(box.kubeconfig);
    const stack = await stackOn({ ...box, kubeconfig: proxy.kubeconfig }, "asleep").pin({
      first: [painted("asleep-first", "red")],
      last: { needs: ["first"], objects: [painted("asleep-last", "red")] },
    });
    // A suspend moves the wall clock on, and no timer or monotonic clock.
    proxy.fault = ({ path, method, dryRun }) => {
      if (method === "PATCH" && !dryRun && path.endsWith("/asleep-first"))
        vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 60_000, shouldAdvanceTime: true });
    };
    const error = await failure(stack.apply()).finally(() => vi.useRealTimers());
    expect([error.code, await colourOf("asleep-last")]).toEqual(["lease-lost", undefined]);
    proxy.close();
  });
});
