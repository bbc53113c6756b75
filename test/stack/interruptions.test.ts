import { beforeAll, expect, it } from "vitest";
import { stringifyJson } from "../../src/base/json.js";
import { ownerOf } from "../../src/stack/api/stack.js";
import { startLading } from "../support/cli.js";
import { sharedSandbox } from "../support/cluster.js";
import { startProxy } from "../support/proxy.js";
import { api, configMap, deployment, job, namespace, stackOn, widget, widgetCrd } from "../support/stack.js";

// `npm run interruptions` sets this to 200.
const SEEDS = Array.from({ length: Number(process.env.LADING_TEST_SEEDS ?? 4) }, (_, index) => index + 1);

function randomFrom(seed) {
  let state = seed * 2654435761;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    const mixed = Math.imul(state ^ (state >>> 15), state | 1);
    return (((mixed ^ (mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61))) >>> 0) % 1e6) / 1e6;
  };
}

/** Version 2 adds a field and uses it, renames the Deployment, replaces the Job, and swaps one ConfigMap for another. */
function release(name, version) {
  const field = { type: "string" };
  const objects = [
    namespace(name),
    widgetCrd(name, version === 1 ? { size: field } : { size: field, backup: field }),
    widget(name, "shipped", version === 1 ? { size: "small" } : { size: "large", backup: "daily" }),
    configMap(name, "settings", { version: `${version}` }),
    configMap(name, `only-in-${version}`),
    {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { namespace: name, name: "login" },
      stringData: { [`key${version}`]: "value" },
    },
    deployment(name, `operator-${version}`, `example.invalid/operator:${version}`),
    job(name, "migrate", `example.invalid/migrate:${version}`),
  ];
  return {
    main: { version: `${version}.0`, objects },
    addon: { needs: ["main"], objects: [configMap(name, "addon", { version: `${version}` })] },
  };
}

let env;
let other;
let undisturbed;

/** All that a run leaves behind, without what differs between any two runs. */
async function stateOf(stack) {
  const { name } = stack;
  const kinds = [
    configMap(name),
    deployment(name),
    job(name),
    widget(name),
    { apiVersion: "v1", kind: "Secret", metadata: { namespace: name } },
  ];
  const objects = [await other.get(widgetCrd(name)), ...(await Promise.all(kinds.map(other.list))).flat()];
  const { status } = await stack.object();
  const state = {
    objects: objects
      .filter(({ metadata }) => metadata.name !== "kube-root-ca.crt")
      .map(({ kind, metadata, spec, data }) => ({
        id: `${kind} ${metadata.name}`,
        label: metadata.labels?.["applyset.kubernetes.io/part-of"] === ownerOf(name).applySet,
        ours: metadata.managedFields.find(({ manager }) => manager.startsWith("lading"))?.fieldsV1,
        content: kind === "Job" ? spec.template.spec : (spec ?? data),
      })),
    history: (await stack.history()).revisions.map(({ revision, state, rollbackTo }) => [revision, state, rollbackTo]),
    conditions: status.conditions.map(({ type, status }) => [type, status]),
    pending: (await stack.status()).operators.map(({ ready, drift }) => [ready, drift]),
  };
  return JSON.parse(stringifyJson(state).replaceAll(name, "NAME"));
}

/** Installs, upgrades and rolls back. `disturb` runs each command first, and a plain run follows it. */
async function lifeOf(name, disturb) {
  const stack = stackOn(env, name);
  const states = [];
  const own = widget(name, "users-own", { size: "mine", backup: "nightly" });
  let uid;
  for (const [index, command] of ["apply", "apply", "rollback"].entries()) {
    if (command === "apply") await stack.pin(release(name, index + 1));
    await disturb(stack, command, index);
    await stack[command]();
    if (index === 1) await other.apply(own);
    if (index === 1) uid = (await other.get(own)).metadata.uid;
    states.push(await stateOf(stack));
  }
  expect(await other.get(own)).toMatchObject({ metadata: { uid }, spec: own.spec });
  await stack.uninstall({ allowBreaking: true });
  await env.kubectl(["delete", "--wait=false", `crd/widgets.${name}.example.com`]);
  return states;
}

async function runThrough(fault, stack, command) {
  const proxy = await startProxy(env.kubeconfig, { fault: (request) => fault(request, run.child) });
  const run = startLading([command, "--yes", "--timeout", "60s"], {
    cwd: stack.dir,
    env: { KUBECONFIG: proxy.kubeconfig },
  });
  return run.done.finally(proxy.close);
}

const isWrite = ({ method, dryRun, path }) => method !== "GET" && !dryRun && !path.endsWith("reviews");

const isRenewal = ({ method, path }) => method === "PUT" && path.includes("/leases/");

beforeAll(async () => {
  env = await sharedSandbox();
  other = api(env.cluster);
  await stackOn(env, "calm-first").install([]);
  const writes = [0, 0, 0];
  const count = (stack, command, index) =>
    runThrough((request) => void (isWrite(request) && !isRenewal(request) && writes[index]++), stack, command);
  undisturbed = { states: await lifeOf("calm", count), writes };
});

const FAULTS = [
  "drop",
  "drop-reply",
  { status: 429, headers: { "retry-after": "0" }, body: "too many requests" },
  ...[500, 502, 503, 504].map((status) => ({ status, body: "upstream failed" })),
];

it.concurrent.each(SEEDS)(
  "reaches the undisturbed state by a plain rerun after seed %i's kills and faults",
  async (seed) => {
    const random = randomFrom(seed);
    const states = await lifeOf(`seed-${seed}x`, async (stack, command, index) => {
      let left = 1 + Math.floor(random() * undisturbed.writes[index]);
      const isAfterWrite = random() < 0.5;
      function fault(request, child) {
        if (isWrite(request) && --left === 0) {
          // The write either never arrives, or is carried out with nobody left to hear of it.
          if (isAfterWrite) return { onReply: () => child.kill("SIGKILL") };
          child.kill("SIGKILL");
          return "drop";
        }
        return random() < 0.1 ? FAULTS[Math.floor(random() * FAULTS.length)] : undefined;
      }
      const { signal, stderr } = await runThrough(fault, stack, command);
      expect(signal, stderr).toBe("SIGKILL");
    });
    expect(states).toEqual(undisturbed.states);
  },
);

const unaided = (fault) => async (stack, command) => {
  const { code, stderr } = await runThrough(fault, stack, command);
  expect(code, stderr).toBe(0);
};

const STORMS = SEEDS.filter((seed) => seed % 4 === 1);

it.concurrent.each(STORMS)("finishes by itself through storm %i of dropped connections, 429 and 5xx", async (seed) => {
  const random = randomFrom(-seed);
  let faults = 0;
  const fault = () => (random() < 0.15 ? FAULTS[faults++ % FAULTS.length] : undefined);
  const states = await lifeOf(`storm-${seed}x`, unaided(fault));
  expect(faults).toBeGreaterThan(FAULTS.length);
  expect(states).toEqual(undisturbed.states);
});

it.concurrent("finishes by itself when every write but a renewal is carried out twice, for a lost reply", async () => {
  const lost = new Set();
  function fault(request) {
    const key = `${request.method} ${request.path} ${request.body}`;
    if (!isWrite(request) || isRenewal(request) || lost.delete(key)) return undefined;
    lost.add(key);
    return "drop-reply";
  }
  expect(await lifeOf("twice", unaided(fault))).toEqual(undisturbed.states);
});
