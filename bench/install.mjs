// Installs, repeated applies and plans, beside kubectl and Helm. Each install gets a control plane of its own.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openProject } from "../dist/index.js";
import { startSandbox } from "../dist/sandbox.js";
import internals from "./internals.mjs";
import { startRelay } from "./latency.mjs";
import { atMost, benchOperators, CLI, takeTurns, timed, untilQuiet } from "./measure.mjs";
import { copiesOf } from "./tenfold.mjs";

const { findProgram, folder, pulledProject } = internals;
const isCrd = ({ kind }) => kind === "CustomResourceDefinition";
const isEarly = (object) => isCrd(object) || object.kind === "Namespace";
const TRAEFIK_NAMESPACE = { apiVersion: "v1", kind: "Namespace", metadata: { name: "traefik" } };

/** Lading gets upstream's files. Its peers get `releases`: each object once, and in its namespace. */
async function prepare() {
  const dir = await pulledProject({ name: "bench", operators: benchOperators() });
  const project = await openProject(dir);
  const releases = Object.fromEntries(project.operators.map(({ name }) => [name, project.resources(name)]));
  releases.traefik.push(TRAEFIK_NAMESPACE);
  return { dir, releases };
}

const onFreshCluster = (measure, latency) => async () => {
  const sandbox = await startSandbox();
  const home = folder();
  const far = join(home, "kubeconfig");
  const stopRelay = latency ? await startRelay(sandbox, latency, far) : undefined;
  try {
    await untilQuiet();
    return await measure({ KUBECONFIG: latency ? far : sandbox.kubeconfig, HOME: home });
  } finally {
    stopRelay?.();
    await sandbox.stop();
  }
};

async function together(runs) {
  const total = { seconds: 0, peakMegabytes: 0 };
  for (const run of runs) {
    const { seconds, peakMegabytes } = await run();
    total.seconds += seconds;
    total.peakMegabytes = Math.max(total.peakMegabytes, peakMegabytes);
  }
  return total;
}

async function threeJobs({ install, apply, plan }) {
  const first = await install();
  await untilQuiet();
  return { install: first, ...(await takeTurns(3, { apply, plan })) };
}

const ladingIn = (cwd) => (env) => {
  const lading = (args) => () => timed(process.execPath, [CLI, ...args.split(" ")], { cwd, env });
  // Without --yes, an apply that had anything to change would fail, and so would the plan.
  return threeJobs({
    install: lading("apply --yes --no-wait"),
    apply: lading("apply --no-wait"),
    plan: lading("plan --exit-code"),
  });
};

/** The seconds until discovery lists all these CRDs. Lading waits for that, and kubectl does not. */
async function untilServed(kubeconfig, crds) {
  const start = performance.now();
  const cluster = await internals.connectCluster({ kubeconfig });
  for (let left = crds.map((crd) => internals.typeDefinedBy(crd)); ; await sleep(100)) {
    const discovery = new internals.Discovery(cluster);
    const found = await Promise.all(left.map((type) => discovery.exact(type)));
    left = left.filter((_, index) => !found[index]);
    if (left.length === 0) break;
  }
  await cluster.close();
  return (performance.now() - start) / 1000;
}

function kubectlWith(program, releases) {
  const all = Object.values(releases).flat();
  const cwd = folder({ "first.yaml": all.filter(isEarly), "second.yaml": all.filter((object) => !isEarly(object)) });
  // The control plane has filled in the aggregated roles by then, which kubectl can only take back by force.
  const again = "--server-side --force-conflicts -f first.yaml -f second.yaml";
  return (env) => {
    const kubectl = (args, codes) => () => timed(program, args.split(" "), { cwd, env, codes });
    return threeJobs({
      async install() {
        const passes = await together(
          ["first", "second"].map((pass) => kubectl(`apply --server-side -f ${pass}.yaml`)),
        );
        return {
          ...passes,
          secondsUntilServed: passes.seconds + (await untilServed(env.KUBECONFIG, all.filter(isCrd))),
        };
      },
      apply: kubectl(`apply ${again}`),
      plan: kubectl(`diff ${again}`, [0, 1]),
    });
  };
}

const rowsOf = (tools) =>
  Object.fromEntries(
    Object.entries(tools).flatMap(([tool, jobs]) => Object.entries(jobs).map(([job, row]) => [`${tool} ${job}`, row])),
  );

async function besideKubectl(runs, latency) {
  const { dir, releases } = await prepare();
  const kubectl = kubectlWith(await findProgram("kubectl", { version: "1.34" }), releases);
  const tools = await takeTurns(runs, {
    lading: onFreshCluster(ladingIn(dir), latency),
    kubectl: onFreshCluster(kubectl, latency),
  });
  const where = latency ? ` at ${latency} ms` : "";
  const ratio = (job, target) =>
    atMost(`${job}${where}, of kubectl's time`, tools.lading[job].seconds / tools.kubectl[job].seconds, target);
  const peak = Math.max(...Object.values(tools.lading).map(({ peakMegabytes }) => peakMegabytes));
  return {
    rows: rowsOf(tools),
    targets: [ratio("install", 0.75), ratio("apply", 0.2), ratio("plan", 0.2), atMost(`megabytes${where}`, peak, 400)],
  };
}

export const benchInstall = ({ runs }) => besideKubectl(runs, 0);

export const benchLatency = ({ runs }) => besideKubectl(runs, 50);

/** One round, since an install takes minutes. */
export async function benchTenfold() {
  const { releases } = await prepare();
  const sizes = await takeTurns(1, {
    once: onFreshCluster(ladingIn(await copiesOf(releases, 1))),
    tenfold: onFreshCluster(ladingIn(await copiesOf(releases, 10))),
  });
  const targets = Object.entries(sizes.tenfold).flatMap(([job, { seconds, peakMegabytes }]) => [
    atMost(`tenfold ${job}, times as long`, seconds / sizes.once[job].seconds, 10),
    atMost(`tenfold ${job}, times the memory`, peakMegabytes / sizes.once[job].peakMegabytes, 10),
  ]);
  return { rows: rowsOf(sizes), targets };
}

/** Each release wrapped as a chart, and installed one after another. One that Helm refuses is named in its row. */
export async function benchHelm({ runs }) {
  const { dir, releases } = await prepare();
  const program = await findProgram("helm", { version: "4" });
  const charts = Object.entries(releases).flatMap(([name, objects]) => [
    [`${name}/Chart.yaml`, { apiVersion: "v2", name, version: "1.0.0" }],
    [`${name}/crds/all.yaml`, objects.filter(isCrd)],
    [`${name}/objects.yaml`, objects.filter((object) => !isCrd(object))],
    [`${name}/templates/all.yaml`, '{{ .Files.Get "objects.yaml" }}'],
  ]);
  const cwd = folder(Object.fromEntries(charts));
  const refused = new Map();
  const install = (name, env) => () =>
    timed(program, ["install", name, `./${name}`, "--no-hooks"], { cwd, env }).catch((error) => {
      refused.set(name, error.message.trim().split("\n").at(-1));
      return { seconds: 0, peakMegabytes: 0 };
    });
  const rows = await takeTurns(runs, {
    "lading install": onFreshCluster((env) =>
      timed(process.execPath, [CLI, "apply", "--yes", "--no-wait"], { cwd: dir, env }),
    ),
    "helm install": onFreshCluster((env) => together(Object.keys(releases).map((name) => install(name, env)))),
  });
  const notes = [...refused].map(([name, cause]) => `Helm failed on ${name}, which is not in its time: ${cause}`);
  const ratio = rows["lading install"].seconds / rows["helm install"].seconds;
  return { rows, notes, targets: [atMost("install, of Helm's time", ratio, 1)] };
}
