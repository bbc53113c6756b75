import { beforeAll, describe, expect, it } from "vitest";
import { sharedSandbox } from "../support/cluster.js";
import { startProxy } from "../support/proxy.js";
import {
  api,
  caseFile,
  changed,
  changeOf,
  configMap,
  failure,
  namespace,
  ofKind,
  stackOn,
  widget,
  widgetCrd,
  writesOf,
} from "../support/stack.js";
import { createWebhook } from "../support/webhook.js";

let env;
let other;
beforeAll(async () => {
  env = await sharedSandbox();
  other = api(env.cluster);
});
const CRD = "CustomResourceDefinition";

describe.concurrent("a first install", () => {
  it("plans and installs a resource that is listed before its CRD and its namespace", async () => {
    const objects = caseFile("crd-first-install", "v1");
    const proxy = await startProxy(env.kubeconfig);
    const stack = await stackOn({ ...env, kubeconfig: proxy.kubeconfig }, "crd-first-install").pin(objects);
    const [offline, online] = [await stack.plan({ offline: true }), await stack.plan()];
    expect(online.changes).toEqual(offline.changes);
    expect(changed(online)).toEqual([
      `create ${CRD} widgets.crd-first-install.example.com`,
      "create Namespace crd-first-install",
      "create Widget main",
    ]);
    expect(writesOf(proxy)).toEqual([]);

    await stack.apply({ expect: online.id });
    expect((await other.get(objects[0])).spec).toEqual({ size: "small" });
    const own = writesOf(proxy).filter(({ path }) => path.includes("crd-first-install.example.com"));
    expect(own.map(({ method, query }) => `${method} ${query.fieldManager} ${query.force}`)).toEqual(
      Array(2).fill("PATCH lading/crd-first-install undefined"),
    );
    proxy.close();
  });

  it("tries again while a CRD that it has just written is not served", async () => {
    let refusals = 3;
    const fault = ({ method, path }) =>
      method === "PATCH" && path.endsWith("/widgets/main") && refusals-- > 0
        ? { status: 404, body: "404 page not found" }
        : undefined;
    const proxy = await startProxy(env.kubeconfig, { fault });
    await stackOn({ ...env, kubeconfig: proxy.kubeconfig }, "not-served-yet").install([
      namespace("not-served-yet"),
      widgetCrd("not-served-yet"),
      widget("not-served-yet", "main"),
    ]);
    expect(refusals).toBe(-1);
    expect(await other.get(widget("not-served-yet", "main"))).toBeDefined();
    proxy.close();
  });

  it("asks only about the oldest new CRDs until those are served, and then about the rest", async () => {
    const groups = Array.from({ length: 9 }, (_, at) => `polled-${at}`);
    const asked = [];
    function fault({ path }) {
      const group = /^\/apis\/(polled-\d)\.example\.com\/v1$/.exec(path)?.[1];
      if (!group) return undefined;
      asked.push(group);
      return asked.filter((one) => one === group).length <= 4 ? { status: 404, body: "404 page not found" } : undefined;
    }
    const proxy = await startProxy(env.kubeconfig, { fault });
    const crds = groups.map((group) => widgetCrd(group));
    const stack = stackOn({ ...env, kubeconfig: proxy.kubeconfig }, "polled");
    await stack.install(crds);
    // How many are asked about at once also depends on how fast the server creates them, so only the limit is certain.
    const awaitedAt = (at) => groups.filter((group) => asked.indexOf(group) <= at && at <= asked.lastIndexOf(group));
    expect(Math.max(...asked.map((_, at) => awaitedAt(at).length))).toBeLessThanOrEqual(6);
    expect(new Set(asked)).toEqual(new Set(groups));
    await stack.uninstall({ deleteData: true });
    proxy.close();
  });

  it("reads an updated CRD again only if it has a new name, which might be taken", async () => {
    const proxy = await startProxy(env.kubeconfig);
    const stack = stackOn({ ...env, kubeconfig: proxy.kubeconfig }, "read-again");
    async function readsAfterWriting(crd) {
      await stack.install([crd]);
      const own = proxy.requests.filter(({ path, query }) =>
        `${path} ${query.fieldSelector}`.includes(crd.metadata.name),
      );
      return own.slice(own.findLastIndex(({ method }) => method === "PATCH") + 1).length;
    }
    await stack.install([widgetCrd("read-again")]);
    const wider = widgetCrd("read-again", { size: { type: "string" }, colour: { type: "string" } });
    expect(await readsAfterWriting(wider)).toBe(0);
    wider.spec.names.shortNames = ["wra"];
    expect(await readsAfterWriting(wider)).toBeGreaterThan(0);
    proxy.close();
  });

  it("fails when an update drops a name whose default is taken, also on a rerun, until that name is back", async () => {
    const [widgets, rivals] = [widgetCrd("dropped-name"), widgetCrd("dropped-name")];
    rivals.metadata.name = "rivals.dropped-name.example.com";
    rivals.spec.names = { kind: "Rival", plural: "rivals", shortNames: ["widget"] };
    const named = structuredClone(widgets);
    named.spec.names.singular = "wdg";
    const stack = stackOn(env, "dropped-name");
    await stack.install([named, rivals]);
    expect((await failure(stack.install([widgets, rivals]))).message).toContain(
      "NamesAccepted=False (SingularConflict)",
    );
    expect((await failure(stack.apply())).code).toBe("not-ready");
    expect(changed(await stack.install([named, rivals]))).toEqual([`update ${CRD} ${named.metadata.name}`]);
  });

  it("does not look in discovery for a CRD that serves no version", async () => {
    const crd = widgetCrd("unserved");
    crd.spec.versions[0].served = false;
    const proxy = await startProxy(env.kubeconfig);
    await stackOn({ ...env, kubeconfig: proxy.kubeconfig }, "unserved").install([crd]);
    expect(proxy.requests.filter(({ path }) => path.startsWith("/apis/unserved.example.com"))).toEqual([]);
    proxy.close();
  });

  it("fails at once, with the server's reason, when a CRD's names are taken", async () => {
    const error = await failure(stackOn(env, "crd-name-clash").install(caseFile("crd-name-clash", "v1")));
    expect(error.code).toBe("not-ready");
    expect(error.message).toMatch(/NamesAccepted=False \(\w*KindConflict\).*already in use/);
  });

  it("refuses a resource that does not fit the CRD beside it, before any write", async () => {
    const stack = await stackOn(env, "misfit").pin([
      namespace("misfit"),
      widgetCrd("misfit"),
      widget("misfit", "main", { sise: "small" }),
    ]);
    expect((await failure(stack.apply())).message).toMatch(/01-main\.yaml:\d+: Widget misfit\/main: .*\n.*spec\.sise/);
    expect(await other.get(namespace("misfit"))).toBeUndefined();
  });

  it("shows a kind that nobody knows as written, and settles it once the cluster has it", async () => {
    const stray = { ...widget("stray", "main"), metadata: { name: "main" } };
    const stack = await stackOn(env, "stray").pin({ main: { namespace: "stray", objects: [stray] } });
    expect(changeOf(await stack.plan(), "Widget")).toMatchObject({ action: "unknown", unresolved: true });
    expect(changeOf(await stack.plan(), "Widget").namespace).toBeUndefined();
    expect((await failure(stack.apply())).message).toContain("does not serve Widget at stray.example.com/v1");

    await stackOn(env, "stray-crd").install([widgetCrd("stray", undefined, { scope: "Cluster" })]);
    expect(changed(await stack.apply())).toEqual(["create Widget main"]);
    expect(changed(await stack.plan())).toEqual([]);
  });
});

describe.concurrent("an upgrade", () => {
  it("adds a field and uses it in the same run, losing nothing to the old schema", async () => {
    const stack = stackOn(env, "crd-new-field");
    await stack.install(caseFile("crd-new-field", "v1"));
    const v2 = caseFile("crd-new-field", "v2");
    const planned = await (await stack.pin(v2)).plan();
    expect(changeOf(planned, "Widget", "main").fields).toContainEqual({ path: "spec.colour", after: "red" });
    await stack.apply();
    for (const wanted of v2.filter(({ kind }) => kind === "Widget"))
      expect((await other.get(wanted)).spec).toEqual(wanted.spec);
  });

  it("writes again when the old schema answered, with an error or by dropping a field", async () => {
    const crd = (tuning) => widgetCrd("lagging", { tuning: { type: "object", properties: tuning } });
    const wanted = widget("lagging", "main", { tuning: { level: "high" } });
    const stale = [
      {
        status: 500,
        body: { message: "failed to create typed patch object (x): .spec.tuning.level: field not declared in schema" },
      },
      { status: 200, body: { ...wanted, spec: { tuning: {} } } },
    ];
    const proxy = await startProxy(env.kubeconfig, {
      fault: ({ method, path, dryRun }) =>
        method === "PATCH" && !dryRun && path.endsWith("/widgets/main") ? stale.shift() : undefined,
    });
    const stack = stackOn({ ...env, kubeconfig: proxy.kubeconfig }, "lagging");
    await stack.install([namespace("lagging"), crd()]);
    await stack.install([namespace("lagging"), crd({ level: { type: "string" } }), wanted]);
    expect((await other.get(wanted)).spec).toEqual(wanted.spec);
    proxy.close();
  });

  it.each([
    ["one version at a time", "crd-version-removal", ["v1", "v2"]],
    ["in one leap", "version-leap", ["v1"]],
  ])("drops a stored version %s, after rewriting every resource, and only with consent", async (_, name, earlier) => {
    const file = (version) =>
      JSON.parse(JSON.stringify(caseFile("crd-version-removal", version)).replaceAll("crd-version-removal", name));
    const stack = stackOn(env, name);
    const [own] = file("other");
    for (const version of earlier) {
      await stack.install(file(version));
      if (version === "v1") await other.apply(own);
    }
    const error = await failure(stack.install(file("v3")));
    expect(error.code).toBe("consent-needed");
    expect(error.message).toMatch(
      /version v1alpha1 is removed, which touches 2 live resources.*users-own.*--allow-breaking/,
    );

    await stack.apply({ allowBreaking: true });
    expect((await other.get(ofKind(file("v3"), CRD))).status.storedVersions).toEqual(["v1"]);
    const moved = { ...own, apiVersion: `${name}.example.com/v1` };
    expect((await other.list(moved)).map(({ spec }) => spec)).toEqual([{ size: "small" }, { size: "small" }]);
    await other.apply({ ...moved, spec: { size: "large" } }, "third");
    expect(changed(await stack.plan())).toEqual([]);
  });

  it.each([
    ["lacks the new version", "lag-unserved", false],
    ["still stores the old version", "lag-stored", true],
  ])("rewrites every resource although the old CRD answers at first, and %s", async (_, name, isServed) => {
    const crd = widgetCrd(name);
    const [v1] = crd.spec.versions;
    const at = (...versions) => [namespace(name), { ...crd, spec: { ...crd.spec, versions } }];
    const own = widget(name, "own");
    const moved = { ...own, apiVersion: `${name}.example.com/v2` };
    const proxy = await startProxy(env.kubeconfig);
    const stack = stackOn({ ...env, kubeconfig: proxy.kubeconfig }, name);
    await stack.install(at(v1, ...(isServed ? [{ ...v1, name: "v2", storage: false }] : [])));
    await other.apply(isServed ? moved : own);
    const { resourceVersion } = (await other.get(own)).metadata;
    const stale = isServed
      ? { status: 200, body: { metadata: { resourceVersion } } }
      : { status: 404, body: "404 page not found" };
    let left = 2;
    proxy.fault = ({ method, path }) =>
      path.includes(`${moved.apiVersion}/`) && (method === "PATCH" || !isServed) && left-- > 0 ? stale : undefined;
    await stack.install(at({ ...v1, name: "v2" }), { allowBreaking: true });
    expect(left).toBeLessThan(0);
    expect((await other.get(moved)).metadata.resourceVersion).not.toBe(resourceVersion);
    proxy.close();
  });

  it("repairs managed fields that name an old version", async () => {
    const stack = stackOn(env, "crd-new-version-default");
    await stack.install(caseFile("crd-new-version-default", "v1"));
    await other.apply(caseFile("crd-new-version-default", "other"));
    const v2 = caseFile("crd-new-version-default", "v2");
    await stack.install(v2);
    const main = ofKind(v2, "Widget");
    for (const size of ["medium", "large"]) {
      main.spec.size = size;
      await stack.install(v2);
    }
    expect(await other.get(main)).toMatchObject({
      metadata: { labels: { seen: "true" } },
      spec: { size: "large", mode: "safe" },
    });
    expect(changed(await stack.plan())).toEqual([]);
  });

  const sized = { size: { type: "string" }, backup: { type: "string" } };
  it.each([
    ["a removed field", { size: sized.size }, {}, /spec\.backup/],
    ["a changed type", { ...sized, backup: { type: "integer" } }, {}, /spec\.backup/],
    ["a new required field", { ...sized, tier: { type: "string" } }, { required: ["tier"] }, /spec\.tier/],
  ])("warns of %s that touches nothing, and needs consent once it does", async (what, properties, more, named) => {
    const group = what.replaceAll(" ", "-");
    const stack = stackOn(env, group);
    await stack.install([namespace(group), widgetCrd(group, sized)]);
    await stack.pin([namespace(group), widgetCrd(group, properties, more)]);
    expect((await stack.plan()).consents).toEqual([]);
    expect(stack.warnings()).toMatch(named);

    await other.apply(widget(group, "mine", { backup: "nightly" }));
    const refused = await stack.cli("apply", "--yes");
    expect(refused).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/touches 1 live resource: .*mine.*--allow-breaking/),
    });
    expect((await other.get(widget(group, "mine"))).spec.backup).toBe("nightly");
    expect((await stack.history()).revisions).toHaveLength(1);
    expect((await failure(stack.apply({ allowBreaking: ["another"] }))).code).toBe("consent-needed");
    expect(changed(await stack.apply({ allowBreaking: ["main"] }))).toEqual([
      `update ${CRD} widgets.${group}.example.com`,
    ]);
  });

  it("counts a shipped resource as touched when the removed field in it is someone else's", async () => {
    const stack = stackOn(env, "shared-field");
    const objects = (properties, spec) => [
      namespace("shared-field"),
      widgetCrd("shared-field", properties),
      widget("shared-field", "main", spec),
    ];
    await stack.install(objects(sized, { size: "small", backup: "ours" }));
    await stack.pin(objects({ size: sized.size }, { size: "small" }));
    expect((await stack.plan()).consents).toEqual([]);
    await other.patch(widget("shared-field", "main"), { spec: { backup: "theirs" } });
    expect((await failure(stack.apply())).message).toMatch(/spec\.backup.*touches 1 live resource/);
  });

  it("refuses a resource at a version that its CRD does not serve, before any write", async () => {
    const stack = stackOn(env, "mistyped");
    await stack.install([namespace("mistyped"), widgetCrd("mistyped")]);
    const error = await failure(
      stack.install([
        namespace("mistyped"),
        widgetCrd("mistyped"),
        { ...widget("mistyped", "main"), apiVersion: "mistyped.example.com/v9" },
      ]),
    );
    expect(error.message).toContain("does not serve mistyped.example.com/v9: it has v1");
    expect((await stack.history()).revisions).toHaveLength(1);
  });

  it("needs consent to take a CRD back from an upgrade that never finished", async () => {
    const stack = stackOn(env, "half-way");
    const v1 = { main: { version: "1.0", objects: [widgetCrd("half-way")] } };
    await stack.install(v1);
    await failure(
      stack.install({
        main: {
          version: "2.0",
          objects: [
            widgetCrd("half-way", sized),
            namespace("half-way"),
            configMap("half-way", "broken", { "not a key": "" }),
          ],
        },
      }),
    );
    expect((await failure(stack.install(v1))).message).toContain("1.0 is older than 2.0");
  });

  it("changes a scope freely only while the kind has no resources", async () => {
    const stack = stackOn(env, "rescope");
    await stack.install([namespace("rescope"), widgetCrd("rescope", undefined, { scope: "Cluster" })]);
    await stack.install([namespace("rescope"), widgetCrd("rescope")]);
    expect(stack.warnings()).toContain("scope changes from Cluster to Namespaced");
    await other.apply(widget("rescope", "mine"));
    const error = await failure(
      stack.install([namespace("rescope"), widgetCrd("rescope", undefined, { scope: "Cluster" })], {
        allowBreaking: true,
      }),
    );
    expect(error.message).toContain("--delete-data");
    expect(await other.get(widget("rescope", "mine"))).toBeDefined();
  });

  it("sends no placeholder bundle, keeps an injected one, and can remove the conversion webhook", async () => {
    const stack = stackOn(env, "conversion-webhook");
    const v1 = caseFile("conversion-webhook", "v1");
    const crd = ofKind(v1, CRD);
    await stack.install(v1);
    expect((await other.get(crd)).spec.conversion.webhook.clientConfig.caBundle).toBeUndefined();

    const { caBundle } = await createWebhook({ namespace: "conversion-webhook" });
    await other.patch(crd, { spec: { conversion: { webhook: { clientConfig: { caBundle } } } } });
    expect(changed(await stack.apply())).toEqual([]);
    expect((await other.get(crd)).spec.conversion.webhook.clientConfig.caBundle).toBe(caBundle);

    await stack.install(caseFile("conversion-webhook", "v2"));
    expect((await other.get(crd)).spec.conversion).toEqual({ strategy: "None" });
    await stack.install(v1);
    expect((await other.get(crd)).spec.conversion.strategy).toBe("Webhook");
  });
});

describe.concurrent("a rollback", () => {
  it("brings a shipped resource back in a form that today's CRD takes", async () => {
    const stack = stackOn(env, "outgrown");
    const text = { type: "string" };
    const newer = widgetCrd("outgrown", { size: text });
    newer.spec.versions[0].name = "v2";
    const current = { ...widget("outgrown", "main", { size: "large" }), apiVersion: "outgrown.example.com/v2" };
    await stack.install([
      namespace("outgrown"),
      widgetCrd("outgrown", { size: text, legacy: text }),
      widget("outgrown", "main", { size: "small", legacy: "x" }),
    ]);
    await stack.install([namespace("outgrown"), newer, current], { allowBreaking: true });
    await stack.rollback();
    expect(stack.warnings()).toContain("Widget outgrown/main goes back without spec.legacy");
    expect((await other.get(current)).spec).toEqual({ size: "small" });
  });

  it("leaves CRDs as they are, on reruns and on later applies of the old pin too", async () => {
    const stack = stackOn(env, "crd-rollback");
    const release = (version) => ({
      main: {
        version: `${version}.0`,
        objects: [...caseFile("crd-rollback", version), configMap("crd-rollback", "at", { version })],
      },
    });
    await stack.install(release("v1"));
    await stack.install(release("v2"));
    const [own] = caseFile("crd-rollback", "other");
    await other.apply(own);
    const crd = ofKind(caseFile("crd-rollback", "v2"), CRD);
    const before = await other.get(crd);

    expect(changed(await stack.rollback())).toEqual(["update ConfigMap at"]);
    expect(await stack.rollback()).toMatchObject({ hasChanges: false, revision: 3 });
    expect(await stack.install(release("v1"))).toMatchObject({ hasChanges: false, revision: 3 });
    expect((await stack.status()).matchesCheckout).toBe(true);
    const edited = release("v1");
    edited.main.objects.push(configMap("crd-rollback", "more"));
    expect(changed(await stack.install(edited))).toEqual(["create ConfigMap more"]);

    expect((await other.get(crd)).metadata.resourceVersion).toBe(before.metadata.resourceVersion);
    await other.patch(own, { status: { seen: true } }, { subresource: "status" });
    expect((await other.get(own)).spec.backup).toBe("nightly");
    expect(changed(await stack.install(release("v2")))).toEqual(["delete ConfigMap more", "update ConfigMap at"]);
  });
});

describe.concurrent("an unmanaged CRD", () => {
  it("loses our marks, is never written again, and cannot be taken back", async () => {
    const stack = stackOn(env, "handover");
    const objects = (properties) => [
      namespace("handover"),
      widgetCrd("handover", properties),
      widget("handover", "main"),
    ];
    const unmanagedCRDs = ["widgets.handover.example.com"];
    await stack.install(objects());
    await stack.install(objects(), {}, { unmanagedCRDs });
    expect(await stack.wait()).toMatchObject({ revision: 2, generation: 2 });
    const released = await other.get(widgetCrd("handover"));
    expect(JSON.stringify(released.metadata)).not.toMatch(/lading|applyset/);

    await env.kubectl(
      ["apply", "--server-side", "-f", "-"],
      widgetCrd("handover", { size: { type: "string" }, theirs: { type: "string" } }),
    );
    const { resourceVersion } = (await other.get(widgetCrd("handover"))).metadata;
    await stack.install(objects({ size: { type: "string" }, ours: { type: "string" } }), {}, { unmanagedCRDs });
    expect(stack.warnings()).toContain("lacks what main expects: spec.ours in v1");
    expect((await failure(stack.install(objects()))).message).toMatch(
      /cannot be taken off the unmanaged CRDs: another owner/,
    );
    await stack.rollback({ revision: 1 });
    await stack.uninstall({ deleteData: true });
    expect((await other.get(widgetCrd("handover"))).metadata.resourceVersion).toBe(resourceVersion);
  });

  it("is let go of whichever operators a run names", async () => {
    const stack = stackOn(env, "named-handover");
    const operators = { a: [widgetCrd("named-handover")], b: [configMap("default", "named-handover")] };
    await stack.install(operators);
    await stack.install(operators, { operators: ["b"] }, { unmanagedCRDs: ["widgets.named-handover.example.com"] });
    expect(JSON.stringify((await other.get(widgetCrd("named-handover"))).metadata)).not.toMatch(/lading|applyset/);
  });

  it("is not created, and its resources wait for its owner", async () => {
    const stack = stackOn(env, "awaited");
    await stack.pin([namespace("awaited"), widgetCrd("awaited"), widget("awaited", "main")], {
      unmanagedCRDs: ["widgets.awaited.example.com"],
    });
    let provided;
    function report({ detail }) {
      if (detail?.includes("its owner has not provided it"))
        provided ??= other
          .get(widgetCrd("awaited"))
          .then((found) => other.apply(widgetCrd("awaited")).then(() => found));
    }
    await stack.apply({ report });
    expect(provided && (await provided)).toBeUndefined();
    expect((await other.get(widgetCrd("awaited"))).metadata.managedFields.map(({ manager }) => manager)).not.toContain(
      "lading/awaited",
    );
    expect(await other.get(widget("awaited", "main"))).toBeDefined();
  });
});
