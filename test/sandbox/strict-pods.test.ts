import { beforeAll, expect, test, vi } from "vitest";
import { sharedSandbox } from "../support/cluster.js";

const namespace = "strict-pods";
let shared;

const object = (kind, name, rest) => ({ apiVersion: "v1", kind, metadata: { name, namespace }, ...rest });
const apply = (...objects) => shared.kubectl(["apply", "-f", "-"], objects);
const get = (path, query) => shared.cluster.request({ path: `/api/v1/namespaces/${namespace}/${path}`, query });
const eventually = (read) => expect.poll(read, { timeout: 60_000 });
const statusOf = (path) => eventually(async () => (await get(path)).status);
const eventsOf = (name) =>
  eventually(async () => {
    const { items } = await get("events", { fieldSelector: `involvedObject.name=${name}` });
    return items.map(({ reason, message }) => `${reason}: ${message}`);
  });

const container = (name, rest) => ({ name, image: "app:1", ...rest });
const pod = (name, spec) => object("Pod", name, { spec: { containers: [container("main")], ...spec } });
const mounting = (volume) => ({
  containers: [container("main", { volumeMounts: [{ name: "files", mountPath: "/files" }] })],
  volumes: [{ name: "files", ...volume }],
});
const claim = (name, storageClassName) =>
  object("PersistentVolumeClaim", name, {
    spec: { storageClassName, accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
  });
const waiting = (reason, message) => ({ ready: false, state: { waiting: { reason, ...(message && { message }) } } });
const RUNNING = { phase: "Running", containerStatuses: [{ ready: true }] };

beforeAll(async () => {
  shared = await sharedSandbox();
  const storageClass = (name, volumeBindingMode) => ({
    apiVersion: "storage.k8s.io/v1",
    kind: "StorageClass",
    metadata: { name },
    provisioner: "example.com/disk",
    volumeBindingMode,
  });
  await apply(
    { apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } },
    storageClass("strict-delayed", "WaitForFirstConsumer"),
    storageClass("strict-immediate", "Immediate"),
  );
  await vi.waitFor(() => Promise.all([get("serviceaccounts/default"), get("configmaps/kube-root-ca.crt")]), 60_000);
});

test("a container waits for its Secret and then for the key, and keeps running once it has started", async () => {
  const env = [{ name: "PASSWORD", valueFrom: { secretKeyRef: { name: "login", key: "password" } } }];
  await apply(pod("env", { containers: [container("main", { env })] }));
  const blockedBy = (message) =>
    statusOf("pods/env").toMatchObject({
      phase: "Pending",
      containerStatuses: [waiting("CreateContainerConfigError", message)],
    });
  await blockedBy('secret "login" not found');
  await eventsOf("env").toEqual(['Failed: Error: secret "login" not found']);
  await apply(object("Secret", "login", { stringData: { user: "a" } }));
  await blockedBy("couldn't find key password in Secret strict-pods/login");
  await apply(object("Secret", "login", { stringData: { password: "" } }));
  await statusOf("pods/env").toMatchObject(RUNNING);

  await shared.kubectl(["delete", "secret", "login", "-n", namespace]);
  await apply(pod("env-later", { containers: [container("main", { env })] }));
  await eventsOf("env-later").toHaveLength(1);
  expect((await get("pods/env")).status).toMatchObject(RUNNING);
});

test("a pod waits for the ConfigMap that it mounts", async () => {
  await apply(pod("volume", mounting({ configMap: { name: "settings" } })));
  await statusOf("pods/volume").toMatchObject({ phase: "Pending", containerStatuses: [waiting("ContainerCreating")] });
  await eventsOf("volume").toEqual([
    'FailedMount: MountVolume.SetUp failed for volume "files" : configmap "settings" not found',
  ]);
  await apply(object("ConfigMap", "settings"));
  await statusOf("pods/volume").toMatchObject(RUNNING);
});

test("an init container holds back a pod that runs once, which then succeeds", async () => {
  const initContainers = [container("first"), container("setup", { envFrom: [{ configMapRef: { name: "setup" } }] })];
  const envFrom = [{ secretRef: { name: "second" } }];
  const containers = [container("main", { envFrom }), container("helper")];
  await apply(pod("once", { restartPolicy: "Never", initContainers, containers }));
  await statusOf("pods/once").toMatchObject({
    conditions: expect.arrayContaining([expect.objectContaining({ type: "Initialized", status: "False" })]),
    initContainerStatuses: [{ name: "first" }, waiting("CreateContainerConfigError", 'configmap "setup" not found')],
    containerStatuses: [waiting("PodInitializing"), waiting("PodInitializing")],
  });
  await apply(object("ConfigMap", "setup"));
  await statusOf("pods/once").toMatchObject({
    phase: "Pending",
    containerStatuses: [waiting("CreateContainerConfigError"), { ready: true }],
  });
  await apply(object("Secret", "second"));
  await statusOf("pods/once").toMatchObject({ phase: "Succeeded" });
  expect((await get("pods/once")).status.initContainerStatuses).toBeUndefined();
});

test("a WaitForFirstConsumer claim is bound once a pod uses it, and other claims at once", async () => {
  await apply(claim("delayed", "strict-delayed"), claim("immediate", "strict-immediate"), claim("classless"));
  await statusOf("persistentvolumeclaims/immediate").toMatchObject({ phase: "Bound" });
  await statusOf("persistentvolumeclaims/classless").toMatchObject({ phase: "Bound" });
  await eventsOf("delayed").toEqual(["WaitForFirstConsumer: waiting for first consumer to be created before binding"]);
  expect((await get("persistentvolumeclaims/delayed")).status.phase).toBe("Pending");
  await apply(pod("consumer", mounting({ persistentVolumeClaim: { claimName: "delayed" } })));
  await statusOf("pods/consumer").toMatchObject(RUNNING);
  expect((await get("persistentvolumeclaims/delayed")).status).toMatchObject({ phase: "Bound" });
});

test("a pod is unschedulable until its claim exists", async () => {
  await apply(pod("early", mounting({ persistentVolumeClaim: { claimName: "late" } })));
  const message = '0/1 nodes are available: persistentvolumeclaim "late" not found.';
  await statusOf("pods/early").toMatchObject({
    phase: "Pending",
    conditions: [{ type: "PodScheduled", status: "False", reason: "Unschedulable", message }],
  });
  await apply(claim("late", "strict-delayed"));
  await statusOf("pods/early").toMatchObject(RUNNING);
});

test("a name that no object can have is reported as missing", async () => {
  await apply(pod("misnamed", mounting({ secret: { secretName: "certs/tls" } })));
  await eventsOf("misnamed").toEqual([expect.stringContaining('secret "certs/tls" not found')]);
});
