import { afterAll, beforeAll, expect, test } from "vitest";
import { freshSandbox } from "../support/cluster.js";

const RULES = [
  { name: "slow", delay: 3_600_000 },
  { name: "late", delay: 300 },
  { image: "typo:*", outcome: "waiting" },
  { name: "no-config", outcome: "waiting", reason: "CreateContainerConfigError", message: "secret not found" },
  { namespace: "default", name: "broken-*", outcome: "failed" },
  { name: "deaf", outcome: "unready" },
  { namespace: "elsewhere", outcome: "failed" },
];
let fresh;

beforeAll(async () => {
  fresh = await freshSandbox({ workloads: RULES });
});
afterAll(() => fresh?.stop());

function workload(kind, name, { image = "app:1", pod, ...spec } = {}) {
  const template = { metadata: { labels: { name } }, spec: { containers: [{ name: "main", image }], ...pod } };
  const own = kind === "Job" ? { backoffLimit: 0 } : { selector: { matchLabels: { name } } };
  if (kind === "Job") template.spec.restartPolicy = "Never";
  return {
    apiVersion: kind === "Job" ? "batch/v1" : "apps/v1",
    kind,
    metadata: { name },
    spec: { ...own, template, ...spec },
  };
}

const apply = (...objects) => fresh.kubectl(["apply", "-f", "-"], objects);
const eventually = (read) => expect.poll(read, { timeout: 60_000 });
const statusOf = (path) => eventually(async () => (await fresh.cluster.request({ path })).status);
const appStatus = (plural, name) => statusOf(`/apis/apps/v1/namespaces/default/${plural}/${name}`);
const jobStatus = (name) => statusOf(`/apis/batch/v1/namespaces/default/jobs/${name}`);
const list = async (plural, query) =>
  (await fresh.cluster.request({ path: `/api/v1/namespaces/default/${plural}`, query })).items;
const podsOf = (name) => list("pods", { labelSelector: `name=${name}` });
const containerOf = (name) => eventually(async () => (await podsOf(name))[0]?.status.containerStatuses?.[0]);

test("every kind of workload comes up, Jobs succeed and claims are bound", async () => {
  const claim = {
    metadata: { name: "data" },
    spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
  };
  await apply(
    workload("Deployment", "web", { replicas: 3 }),
    workload("Deployment", "late"),
    workload("StatefulSet", "db", { replicas: 2, serviceName: "db", volumeClaimTemplates: [claim] }),
    workload("DaemonSet", "agent", { pod: { nodeSelector: { "kubernetes.io/os": "linux" } } }),
    workload("Job", "migrate"),
  );
  await appStatus("deployments", "web").toMatchObject({ availableReplicas: 3 });
  await appStatus("deployments", "late").toMatchObject({ availableReplicas: 1 });
  await appStatus("statefulsets", "db").toMatchObject({ readyReplicas: 2 });
  await appStatus("daemonsets", "agent").toMatchObject({ numberReady: 1 });
  await jobStatus("migrate").toMatchObject({ succeeded: 1 });
  await statusOf("/api/v1/namespaces/default/persistentvolumeclaims/data-db-1").toMatchObject({ phase: "Bound" });
});

test("without strictPods, a pod starts though its Secret is missing, and no claim waits for a pod", async () => {
  const containers = [{ name: "main", image: "app:1", envFrom: [{ secretRef: { name: "missing" } }] }];
  await apply(
    {
      apiVersion: "storage.k8s.io/v1",
      kind: "StorageClass",
      metadata: { name: "delayed" },
      provisioner: "example.com/disk",
      volumeBindingMode: "WaitForFirstConsumer",
    },
    {
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: { name: "unused" },
      spec: {
        storageClassName: "delayed",
        accessModes: ["ReadWriteOnce"],
        resources: { requests: { storage: "1Gi" } },
      },
    },
    workload("Deployment", "lenient", { pod: { containers } }),
  );
  await appStatus("deployments", "lenient").toMatchObject({ availableReplicas: 1 });
  await statusOf("/api/v1/namespaces/default/persistentvolumeclaims/unused").toMatchObject({ phase: "Bound" });
});

test("an update rolls out, and deleting a workload takes its pods, even those that name a node", async () => {
  const pod = { nodeName: "sandbox" };
  await apply(workload("Deployment", "rolling", { pod }));
  await appStatus("deployments", "rolling").toMatchObject({ availableReplicas: 1 });
  await apply(workload("Deployment", "rolling", { pod, image: "app:2" }));
  await eventually(() => podsOf("rolling")).toMatchObject([
    { status: { containerStatuses: [{ image: "app:2", ready: true }] } },
  ]);
  await fresh.kubectl(["delete", "deployment", "rolling"]);
  await eventually(() => podsOf("rolling")).toEqual([]);
});

test("rules make pods slow, unready, waiting or failing, until the rules change", async () => {
  const names = ["slow", "no-config", "broken-app", "deaf"];
  await apply(
    ...names.map((name) => workload("Deployment", name)),
    workload("Deployment", "misspelt", { image: "typo:1" }),
    workload("Job", "broken-job"),
  );
  const backOff = 'Back-off pulling image "typo:1"';
  await containerOf("misspelt").toMatchObject({ state: { waiting: { reason: "ImagePullBackOff", message: backOff } } });
  await containerOf("no-config").toMatchObject({
    state: { waiting: { reason: "CreateContainerConfigError", message: "secret not found" } },
  });
  await containerOf("broken-app").toMatchObject({ state: { waiting: { reason: "CrashLoopBackOff" } } });
  await containerOf("deaf").toMatchObject({ ready: false, state: { running: {} } });
  await jobStatus("broken-job").toMatchObject({ failed: 1 });
  expect(await podsOf("slow")).toMatchObject([{ status: { phase: "Pending" } }]);
  expect(await list("events", { fieldSelector: "type=Warning" })).toContainEqual(
    expect.objectContaining({ message: backOff }),
  );

  await fresh.sandbox.setWorkloads([]);
  for (const name of [...names, "misspelt"])
    await appStatus("deployments", name).toMatchObject({ availableReplicas: 1 });
  await containerOf("misspelt").toSatisfy(({ state }) => Object.keys(state).join() === "running");
  expect(await podsOf("broken-job")).toMatchObject([{ status: { phase: "Failed" } }]);

  await fresh.sandbox.setWorkloads([{ name: "deaf", outcome: "failed" }]);
  await appStatus("deployments", "deaf").toMatchObject({ unavailableReplicas: 1 });
});

test.each([
  [[{ nmae: "web" }], "workloads[0].nmae is not known"],
  [[{}, { outcome: "slow" }], "workloads[1].outcome must be one of ready, unready, waiting, failed"],
  [[{ delay: "5s" }], "workloads[0].delay must be a number of milliseconds"],
  [{ name: "web" }, "workloads must be a list of rules"],
])("the rules %j are refused", async (rules, message) => {
  await expect(fresh.sandbox.setWorkloads(rules)).rejects.toThrow(message);
});
