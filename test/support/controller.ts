import { expect, vi } from "vitest";
import { withDeadline } from "../../src/base/async/deadline.js";
import { statesOf } from "../../src/install/readiness/wait.js";
import { builtinType, getObject } from "../../src/kube/resources.js";
import { conditionOf, stackAddress } from "../../src/stack/api/stack.js";
import { lading, startLading } from "./cli.js";
import { freshSandbox } from "./cluster.js";

const PATIENCE = 90_000;

/** Polls for something that cannot be watched. It is like `expect.poll`, which fails in tests that run side by side. */
export function eventually(read, isNegated = false) {
  const poll = (matcher, args) =>
    vi.waitFor(
      async () => {
        const assertion = expect(await read());
        (isNegated ? assertion.not : assertion)[matcher](...args);
      },
      { timeout: PATIENCE, interval: 50 },
    );
  return new Proxy({}, { get: (_, key) => (key === "not" ? eventually(read, true) : (...args) => poll(key, args)) });
}

/**
 * A control plane of its own, since a controller acts on every Stack, with the controller's manifests applied. `account`
 * is a kubeconfig for its service account. `start()` runs a replica as that account, and `stop()` ends everything.
 */
export async function controlledSandbox(options) {
  const box = await freshSandbox(options);
  const { cluster, kubectl } = box;
  const { stdout } = await lading(["controller", "manifests", "--image", "registry.example.com/lading:1"]);
  await kubectl(["apply", "-f", "-"], stdout);
  const account = await box.accountKubeconfig("lading-system", "lading-controller");
  const replicas = [];

  async function start({ kubeconfig = account, env, dist, args = [], until = /"leading"|"standing by"/ } = {}) {
    const run = startLading(["controller", "run", "--kubeconfig", kubeconfig, "--listen=127.0.0.1:0", ...args], {
      env,
      dist,
    });
    replicas.push(run);
    await vi.waitFor(() => expect(run.output.stderr).toMatch(until), PATIENCE);
    const logs = () =>
      run.output.stderr
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line));
    return {
      ...run,
      logs,
      leads: () => logs().some(({ message }) => message === "leading"),
      get: (path) => fetch(`http://${logs()[0].listen}${path}`),
    };
  }

  async function killAll() {
    for (const { child } of replicas) child.kill("SIGKILL");
    await Promise.all(replicas.splice(0).map(({ done }) => done));
  }

  /** Watches until the object, or `undefined` for none, passes the test. */
  async function until(address, test) {
    let last;
    try {
      return await withDeadline(PATIENCE, undefined, async (signal) => {
        for await (last of statesOf({ cluster, signal }, address)) if (test(last)) return last;
      });
    } catch (cause) {
      const log = replicas.map(({ output }) => output.stderr.slice(-3000)).join("\n");
      throw new Error(`${address.name} is still ${JSON.stringify(last?.status ?? last)}\n${log}`, { cause });
    }
  }

  return {
    ...box,
    account,
    replicas,
    start,
    killAll,
    until,
    get: (address) => getObject(cluster, address),
    /** The Stack, once this condition is true of its latest spec, with a message or reason that matches. */
    verdict: (name, type = "Ready", pattern = /./) =>
      until(stackAddress(name), (stack) => {
        const { status, reason, message, observedGeneration } = conditionOf(stack, type) ?? {};
        return (
          status === "True" && observedGeneration === stack.metadata.generation && pattern.test(`${reason} ${message}`)
        );
      }),
    patchSpec: (name, spec) => kubectl(["patch", "stack", name, "--type=merge", "-p", JSON.stringify({ spec })]),
    async stop() {
      await killAll();
      await box.stop();
    },
  };
}

export const configMapAt = (namespace, name) => ({ type: builtinType("v1", "ConfigMap"), namespace, name });
export const deploymentAt = (namespace, name) => ({ type: builtinType("apps/v1", "Deployment"), namespace, name });

/** In a sandbox with these rules, pods of the image `stuck` never become ready. */
export const STUCK = [{ image: "stuck", outcome: "unready" }];

export const deployment = (name, image = "web:1") => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name },
  spec: {
    replicas: 1,
    selector: { matchLabels: { app: name } },
    template: { metadata: { labels: { app: name } }, spec: { containers: [{ name, image }] } },
  },
});

/** The config and files of a project whose one operator, `app`, has these objects in a namespace named like the Stack. */
export const appProject = (name, objects, config = {}) => [
  { name, operators: { app: { path: "app.yaml", namespace: name, substitute: true } }, ...config },
  { "app.yaml": objects },
];
