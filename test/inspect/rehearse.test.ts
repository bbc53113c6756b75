import { readdirSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { mapLimited } from "../../src/base/async/concurrency.js";
import { ensureNamespaces, installCrds } from "../../src/inspect/scratch-cluster.js";
import { typeDefinedBy } from "../../src/install/crds.js";
import { createObject, patchObject } from "../../src/kube/resources.js";
import { apply } from "../../src/operations/apply.js";
import { rehearse } from "../../src/operations/rehearse.js";
import { lading } from "../support/cli.js";
import { freshSandbox } from "../support/cluster.js";
import { corpusObjects } from "../support/crds.js";
import { folder } from "../support/files.js";
import { isLong } from "../support/long.js";
import { hasCorpus } from "../support/paths.js";
import { corpusOperator, pulledProject, repull } from "../support/project.js";
import { startProxy } from "../support/proxy.js";
import { objectOf, widget, widgetCrd } from "../support/schemas.js";

const text = { type: "string" };
const size = { type: "integer" };
const small = { "x-kubernetes-validations": [{ rule: "self.size <= 5", message: "a widget's size is at most 5" }] };
const pinned = (name, version) => ({ name, operators: { widgets: { version, path: "{version}.yaml" } } });
const settings = (name, data) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data });

let target;
let proxy;
beforeAll(async () => {
  target = await freshSandbox({ strictPods: true });
  proxy = await startProxy(target.kubeconfig);
});
afterAll(async () => {
  proxy.close();
  await target.stop();
});

const create = (crd, objects) =>
  mapLimited(objects, 32, (object) =>
    createObject(
      target.cluster,
      { type: typeDefinedBy(crd, object.apiVersion.split("/")[1]), namespace: object.metadata.namespace },
      object,
      { manager: "user" },
    ),
  );
const outcomes = ({ resources }) => Object.fromEntries(resources.map(({ name, outcome }) => [name, outcome]));

/** A project whose version 1 is applied to the cluster, and that now pins version 2. */
async function upgrading(name, first, second) {
  const dir = await pulledProject(pinned(name, "1"), { "1.yaml": first, "2.yaml": second });
  await apply({ dir, kubeconfig: target.kubeconfig, wait: false });
  return repull(dir, pinned(name, "2"));
}

describe("rehearse", () => {
  it("names the resource that loses a field and the one that breaks a new rule, and only reads the cluster", async () => {
    const group = "three.example.com";
    const old = widgetCrd(group, objectOf({ size, colour: text }));
    const cwd = await upgrading(
      "three",
      [old, settings("three", { a: "1" })],
      [widgetCrd(group, objectOf({ size }, small)), settings("three", { a: "2" })],
    );
    const owner = {
      ownerReferences: [{ apiVersion: "v1", kind: "Secret", name: "password", uid: "" }],
      finalizers: ["example.com/hold"],
    };
    owner.ownerReferences[0].uid = await target.kubectl([
      "create",
      "secret",
      "generic",
      "password",
      "-o=jsonpath={.metadata.uid}",
    ]);
    await create(old, [
      widget(group, { size: 1 }, { name: "fine", ...owner }),
      widget(group, { size: 1, colour: "red" }, { name: "coloured" }),
      widget(group, { size: 9 }, { name: "large" }),
    ]);

    const state = folder();
    const { code, stdout } = await lading(["rehearse", "--kubeconfig", proxy.kubeconfig], {
      cwd,
      env: { TMPDIR: state },
    });
    expect(
      stdout
        .replace(/Invalid value: ("object": )?/, "")
        .split("\n")
        .slice(1, 12),
    ).toEqual([
      "  widgets 1 → 2",
      "",
      "Upgrade: works, and needs --allow-breaking=widgets",
      "  widgets: CRD widgets.three.example.com: spec has a new rule: a widget's size is at most 5, which touches 1 live resource: default/large",
      "  widgets: CRD widgets.three.example.com: spec.colour is removed, which touches 1 live resource: default/coloured",
      "Rollback: works",
      "Resources: 1 would be refused, 1 would lose fields, 1 fine",
      "  ✗ Widget default/large would be refused",
      "      spec: a widget's size is at most 5",
      "  ✗ Widget default/coloured would lose fields",
      "      loses spec.colour",
    ]);
    expect(stdout).toMatch(/Not proved\n.*Admission webhooks.*\n.*No pod ran/);
    expect(code).toBe(3);
    expect(new Set(proxy.requests.map(({ method }) => method))).toEqual(new Set(["GET"]));
    expect(proxy.requests.filter(({ path }) => /secrets/.test(path) && !path.includes("/lading-system/"))).toEqual([]);
    expect(readdirSync(state)).toEqual([]);

    await repull(cwd, pinned("three", "1"));
    expect(await lading(["rehearse", "--kubeconfig", proxy.kubeconfig], { cwd })).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("nothing to rehearse"),
    });
  });

  it("works from the live CRDs of another tool, page by page, and blames the upgrade for no older fault", async () => {
    const group = "foreign.example.com";
    const withStatus = (spec, status) =>
      widgetCrd(group, undefined, {
        subresources: { status: {} },
        schema: { openAPIV3Schema: objectOf({ spec, status }) },
      });
    const loose = withStatus(objectOf({ size, mode: text }), objectOf({ phase: text }));
    await installCrds(target.cluster, [loose]);
    await ensureNamespaces(target.cluster, ["shop"]);
    const many = Array.from({ length: 40 }, (_, index) =>
      widget(group, { size: 1, mode: "slow" }, { name: `w${index}`, namespace: "shop" }),
    );
    await create(loose, [
      ...many,
      widget(group, { size: 9, mode: "slow" }, { name: "large" }),
      widget(group, { size: 1 }, { name: "plain" }),
    ]);
    await patchObject(
      target.cluster,
      { type: typeDefinedBy(loose), namespace: "shop", name: "w7", subresource: "status" },
      { status: { phase: "Up" } },
    );
    await installCrds(target.cluster, [withStatus(objectOf({ size, mode: text }, small), objectOf({ phase: text }))]);

    const next = withStatus(objectOf({ size, mode: { ...text, default: "fast" } }, small), objectOf({}));
    const dir = await pulledProject(pinned("foreign", "2"), { "2.yaml": next });
    const events = [];
    const result = await rehearse({
      dir,
      kubeconfig: proxy.kubeconfig,
      pageSize: 10,
      report: (event) => events.push(event),
    });
    expect(result.resources.filter(({ outcome }) => outcome !== "fine")).toMatchObject([
      { name: "plain", outcome: "gains-defaults", defaults: [{ path: "spec.mode", value: "fast" }] },
      { name: "w7", outcome: "loses-fields", lostFields: ["status.phase"] },
    ]);
    expect(result).toMatchObject({
      operators: [{ from: undefined, to: "2" }],
      upgrade: { outcome: "done" },
      rollback: { outcome: "skipped" },
    });
    expect(proxy.requests.filter(({ path }) => path === `/apis/${group}/v1/widgets`)).toHaveLength(5);
    expect(events).toContainEqual({ type: "progress", task: "Trying resources", done: 42, total: 42 });
    expect(proxy.writes()).toEqual([]);
  });

  it("follows resources through a change of version, and calls no conversion webhook", async () => {
    const [group, hooked] = ["versions.example.com", "hooked.example.com"];
    const at = (crd, ...versions) => ({ ...crd, spec: { ...crd.spec, versions } });
    const version = (name, storage, properties) => ({
      ...widgetCrd(group, objectOf(properties)).spec.versions[0],
      name,
      storage,
    });
    const [v0, v1] = [version("v1beta1", false, { size }), version("v1", true, { size, colour: text })];
    const moved = [{ ...v1, storage: false }, version("v2", true, { size })];
    // Nothing serves it, so a call would fail the step that made it.
    const webhook = {
      conversionReviewVersions: ["v1"],
      clientConfig: { service: { namespace: "default", name: "converter" } },
    };
    const converting = at(widgetCrd(hooked), ...moved);
    converting.spec.conversion = { strategy: "Webhook", webhook };
    const first = [at(widgetCrd(group), v0, v1), at(widgetCrd(hooked), v1)];
    const dir = await upgrading("versions", first, [at(widgetCrd(group), ...moved), converting]);
    await create(first[0], [
      widget(group, { size: 1 }, { name: "fine" }),
      widget(group, { colour: "red" }, { name: "coloured" }),
      { ...widget(group, { size: 1 }, { name: "dated" }), apiVersion: `${group}/v1beta1` },
    ]);
    await create(first[1], [widget(hooked, { colour: "red" }, { name: "converted" })]);

    const result = await rehearse({ dir, kubeconfig: proxy.kubeconfig });
    expect(outcomes(result)).toEqual({ fine: "fine", coloured: "loses-fields", dated: "refused", converted: "fine" });
    expect([result.upgrade.outcome, result.rollback.outcome]).toEqual(["done", "done"]);
    expect(result.notProved).toContainEqual(expect.stringContaining("Conversion webhooks were not called (Widget)"));
  });

  it("reports an upgrade that the server refuses, and tries no resource against the old CRD", async () => {
    const group = "refused.example.com";
    const old = widgetCrd(group, objectOf({ size }));
    const dir = await upgrading("refused", old, widgetCrd(group, objectOf({ size: { ...size, default: "large" } })));
    await create(old, [widget(group, { size: 1 })]);
    expect(await rehearse({ dir, kubeconfig: proxy.kubeconfig })).toMatchObject({
      hasFindings: true,
      upgrade: { outcome: "failed", message: expect.stringContaining("must be of type integer") },
      resources: [{ outcome: "unknown" }],
    });
  });

  it.runIf(hasCorpus && isLong)("takes CloudNativePG from 1.25.2 to 1.30.0 and back with its examples", async () => {
    const config = (version) => ({
      name: "postgres",
      operators: { "cloudnative-pg": corpusOperator("cloudnative-pg", version) },
    });
    const dir = await pulledProject(config("1.25.2"));
    await apply({ dir, kubeconfig: target.kubeconfig, wait: false });
    await target.kubectl(["create", "-f", "-"], corpusObjects("cloudnative-pg", "examples"));
    await repull(dir, config("1.30.0"));
    const result = await rehearse({ dir, kubeconfig: proxy.kubeconfig });
    expect(result).toMatchObject({
      hasFindings: false,
      upgrade: { outcome: "done", consents: [] },
      rollback: { outcome: "done" },
    });
    expect(result.resources.map(({ kind }) => kind).sort()).toEqual([
      "Cluster",
      "Cluster",
      "Database",
      "Pooler",
      "ScheduledBackup",
    ]);
    expect(result.notProved[0]).toContain("mbackup.cnpg.io");
    expect(proxy.writes()).toEqual([]);
  });
});
