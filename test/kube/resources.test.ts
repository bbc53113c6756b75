import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { connectCluster } from "../../src/kube/connection/connect.js";
import { Discovery } from "../../src/kube/discovery.js";
import {
  builtinType,
  createObject,
  deleteObject,
  getObject,
  listObjects,
  listPages,
  NAMESPACES,
  patchObject,
  pathOf,
  replaceObject,
} from "../../src/kube/resources.js";
import { BUILTIN_KINDS } from "../../src/manifest/kinds.js";
import { groupKindOf } from "../../src/manifest/object.js";
import { sharedSandbox } from "../support/cluster.js";
import { startProxy } from "../support/proxy.js";
import { defineWidgets, put } from "./widgets.js";

const maps = { type: builtinType("v1", "ConfigMap"), namespace: "resources" };
let shared;
let cluster;
let widgets;

beforeAll(async () => {
  shared = await sharedSandbox();
  cluster = shared.cluster;
  await put(cluster, { type: NAMESPACES }, maps.namespace);
  widgets = { type: await defineWidgets(cluster, "resources.test") };
});

const codeOf = (promise) => promise.then(() => "accepted").catch((error) => error.code);

describe("objects", () => {
  test("64-bit integers and the characters that YAML rewrites reach the server exactly", async () => {
    const spec = { big: 9223372036854775807n, text: "a\u007f\u0085\u0090\u2028 b\u2029\ufeff\uffff😀/" };
    await put(cluster, widgets, "exact", { spec });
    expect((await getObject(cluster, { ...widgets, name: "exact" })).spec).toEqual(spec);
    expect(await shared.kubectl(["get", "--raw", "/apis/resources.test/v1/widgets/exact"])).toContain(`${spec.big}`);
  });

  test("a missing object is an absence, and a kind that is not served is an error", async () => {
    expect(await getObject(cluster, { ...maps, name: "absent" })).toBeUndefined();
    expect(await getObject(cluster, { ...maps, namespace: "absent", name: "absent" })).toBeUndefined();
    expect(await deleteObject(cluster, { ...widgets, name: "absent" })).toBe(false);
    for (const type of [{ apiVersion: "resources.test/v9" }, { plural: "gadgets" }, { apiVersion: "v1" }]) {
      const address = { type: { ...widgets.type, ...type }, name: "exact" };
      expect(await codeOf(getObject(cluster, address))).toBe("not-served");
      expect(await codeOf(deleteObject(cluster, address))).toBe("not-served");
    }
  });

  test("a name is escaped in the path, and one that would change the path is refused", async () => {
    const roles = { type: builtinType("rbac.authorization.k8s.io/v1", "Role"), namespace: maps.namespace };
    expect((await put(cluster, roles, "a:b c?d#é")).metadata.name).toBe("a:b c?d#é");
    for (const name of ["", "..", "a/status"]) {
      await expect(async () => deleteObject(cluster, { ...maps, name })).rejects.toMatchObject({
        code: "invalid-name",
      });
    }
  });

  test("a list comes in pages, typed, and can be cut down to metadata", async () => {
    for (const name of ["p1", "p2", "p3"]) {
      await put(cluster, maps, name, { metadata: { labels: { paged: "yes" } }, data: { a: "b" } });
    }
    const pages = [];
    for await (const { items } of listPages(cluster, maps, { labelSelector: "paged", pageSize: 2 })) pages.push(items);
    expect(pages.map((items) => items.map(({ kind, metadata }) => `${kind} ${metadata.name}`))).toEqual([
      ["ConfigMap p1", "ConfigMap p2"],
      ["ConfigMap p3"],
    ]);
    const slim = { apiVersion: "v1", kind: "ConfigMap", metadata: pages[0][0].metadata };
    expect(await listObjects(cluster, maps, { fieldSelector: "metadata.name=p1", metadataOnly: true })).toEqual([slim]);
    expect(await getObject(cluster, { ...maps, name: "p1" }, { metadataOnly: true })).toEqual(slim);
  });

  test("a dry run changes nothing", async () => {
    const address = { ...maps, name: "dry" };
    const before = await put(cluster, maps, "dry", { data: { a: "1" } });
    expect((await put(cluster, maps, "dry", { data: { a: "2" } }, { dryRun: true })).data).toEqual({ a: "2" });
    expect(await deleteObject(cluster, address, { dryRun: true })).toBe(true);
    expect(await getObject(cluster, address)).toEqual(before);
  });

  test("patches merge or follow JSON Patch, and preconditions hold", async () => {
    const address = { ...maps, name: "patched" };
    const first = await createObject(cluster, maps, { metadata: { name: "patched" }, data: { a: "1" } });
    await patchObject(cluster, address, { data: { b: "2" } });
    expect((await patchObject(cluster, address, [{ op: "remove", path: "/data/a" }])).data).toEqual({ b: "2" });
    expect(await codeOf(replaceObject(cluster, address, first))).toBe("conflict");
    expect(await codeOf(deleteObject(cluster, address, { uid: "another" }))).toBe("conflict");
    const { uid, resourceVersion } = first.metadata;
    expect(await codeOf(deleteObject(cluster, address, { uid, resourceVersion }))).toBe("conflict");
    expect(await codeOf(deleteObject(cluster, address, { resourceVersion }))).toBe("conflict");
    const current = (await getObject(cluster, address)).metadata.resourceVersion;
    expect(await deleteObject(cluster, address, { uid, resourceVersion: current })).toBe(true);
  });

  test("refusals are sorted by what they mean", async () => {
    await put(cluster, maps, "taken", { data: { a: "1" } });
    const other = (options) => put(cluster, maps, "taken", { data: { a: "2" } }, { manager: "other", ...options });
    expect(await codeOf(other())).toBe("field-conflict");
    expect(await codeOf(other({ force: true }))).toBe("accepted");
    expect(await codeOf(createObject(cluster, maps, { metadata: { name: "taken" } }))).toBe("already-exists");
    expect(await codeOf(put(cluster, { ...maps, namespace: "absent" }, "a"))).toBe("namespace-missing");
    expect(await codeOf(put(cluster, maps, "Not_A_Name"))).toBe("invalid");
    for (const size of [1_700_000, 3_300_000]) {
      expect(await codeOf(put(cluster, widgets, "large", { spec: "x".repeat(size) }))).toBe("too-large");
    }
    const nobody = await connectCluster({ kubeconfig: await shared.accountKubeconfig(maps.namespace, "nobody") });
    onTestFinished(() => nobody.close());
    expect(await codeOf(listObjects(nobody, maps))).toBe("forbidden");
  });

  test("a refusal that comes while the body is still being sent is read, with no second try", async () => {
    const request = { method: "POST", path: pathOf(maps), body: Buffer.alloc(8 * 2 ** 20, " "), once: true };
    // The server resets the stream right after its reply, and only some resets arrive in the same read.
    for (let sent = 0; sent < 40; sent++) expect(await codeOf(cluster.text(request))).toBe("too-large");
  });
});

describe("what a reply says besides", () => {
  test("each warning reaches the caller, on reads, writes, deletions and refusals", async () => {
    const text = 'v1 is "old", très \\ vieux';
    const old = { type: await defineWidgets(cluster, "warnings.test", { deprecationWarning: text }) };
    const address = { ...old, name: "a" };
    const warnings = [];
    const options = { onWarning: (warning) => warnings.push(warning) };
    await put(cluster, old, "a", {}, options);
    await getObject(cluster, address, options);
    await listObjects(cluster, old, options);
    await deleteObject(cluster, address, options);
    expect(await getObject(cluster, address, options)).toBeUndefined();
    expect(warnings).toEqual(Array(5).fill(text));
  });

  test("one reply can hold several warnings", async () => {
    const labels = { "pod-security.kubernetes.io/warn": "restricted" };
    await put(cluster, { type: NAMESPACES }, "warned", { metadata: { labels } });
    const env = [{ name: "A" }, { name: "A" }];
    const body = { metadata: { name: "a" }, template: { spec: { containers: [{ name: "a", image: "a", env }] } } };
    const templates = { type: builtinType("v1", "PodTemplate"), namespace: "warned" };
    const warnings = [];
    await createObject(cluster, templates, body, { dryRun: true, onWarning: (text) => warnings.push(text) });
    expect(warnings.sort()).toEqual([expect.stringContaining('"A"'), expect.stringContaining("violate PodSecurity")]);
  });

  test("an RBAC refusal says whether a permission is missing or would be escalated", async () => {
    const rbac = (kind) => ({ type: builtinType("rbac.authorization.k8s.io/v1", kind), namespace: maps.namespace });
    const rules = [{ apiGroups: ["rbac.authorization.k8s.io"], resources: ["roles"], verbs: ["create", "patch"] }];
    await put(cluster, rbac("Role"), "granter", { rules });
    await put(cluster, rbac("RoleBinding"), "granter", {
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: "granter" },
      subjects: [{ kind: "ServiceAccount", name: "granter" }],
    });
    const granter = await connectCluster({ kubeconfig: await shared.accountKubeconfig(maps.namespace, "granter") });
    onTestFinished(() => granter.close());
    await expect(put(granter, maps, "a")).rejects.toMatchObject({ code: "forbidden", denial: "missing-permission" });
    const wider = { rules: [{ apiGroups: [""], resources: ["secrets"], verbs: ["get"] }] };
    const denial = () => put(granter, rbac("Role"), "wider", wider).catch((error) => error.denial);
    await expect.poll(denial, { timeout: 30_000 }).toBe("escalation");
  });
});

describe("discovery", () => {
  test("the table of built-in kinds agrees with the server on every kind that can be stored", async () => {
    const { items } = await cluster.request({ path: "/apis/apiregistration.k8s.io/v1/apiservices" });
    const own = items.filter(
      ({ metadata }) => metadata.labels?.["kube-aggregator.kubernetes.io/automanaged"] === "onstart",
    );
    const discovery = new Discovery(cluster);
    const served = {};
    for (const apiVersion of [
      "apiregistration.k8s.io/v1",
      ...own.map(({ spec }) => [spec.group, spec.version].filter(Boolean).join("/")),
    ]) {
      for (const { kind, plural, namespaced } of await discovery.types(apiVersion)) {
        if (!/Review$|^(Binding|ComponentStatus)$/.test(kind))
          served[groupKindOf({ apiVersion, kind })] = { plural, namespaced };
      }
    }
    expect(Object.keys(served).length).toBeGreaterThan(45);
    expect(Object.fromEntries(BUILTIN_KINDS)).toMatchObject(served);
  });

  test("a kind is found at another version when its own is not served", async () => {
    const discovery = new Discovery(cluster);
    const old = { apiVersion: "policy/v1beta1", kind: "PodDisruptionBudget" };
    expect(await discovery.exact(old)).toBeUndefined();
    expect(await discovery.anyVersion(old)).toEqual(builtinType("policy/v1", old.kind));
    expect(await discovery.anyVersion({ apiVersion: "absent.test/v1", kind: "Widget" })).toBeUndefined();
  });

  test("a group is asked about once, and a broken one is unknown without troubling the others", async () => {
    const fault = ({ path }) =>
      path.startsWith("/apis/batch") ? { status: 503, body: "service unavailable" } : undefined;
    const proxy = await startProxy(shared.kubeconfig, { fault });
    const proxied = await connectCluster({ kubeconfig: proxy.kubeconfig });
    onTestFinished(() => proxied.close().then(proxy.close));
    const discovery = new Discovery(proxied);
    const kinds = ["Deployment", "DaemonSet"].map((kind) => builtinType("apps/v1", kind));
    expect(await Promise.all(kinds.map((type) => discovery.exact(type)))).toEqual(kinds);
    expect(proxy.requests.map(({ path }) => path)).toEqual(["/apis/apps/v1"]);
    expect(await codeOf(discovery.anyVersion({ apiVersion: "batch/v1", kind: "Job" }))).toBe("unavailable");
  });
});
