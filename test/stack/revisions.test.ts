import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { beforeAll, describe, expect, it } from "vitest";
import { startDeadline } from "../../src/base/async/deadline.js";
import { silent } from "../../src/base/events.js";
import { collectGarbage } from "../../src/stack/storage/garbage.js";
import { InventoryStore } from "../../src/stack/storage/inventory-store.js";
import { lading } from "../support/cli.js";
import { sharedSandbox } from "../support/cluster.js";
import { folder, writeFiles } from "../support/files.js";
import { startProxy } from "../support/proxy.js";
import { api, changed, configMap, deployment, failure, namespace, stackOn, writesOf } from "../support/stack.js";

let env;
let other;
beforeAll(async () => {
  env = await sharedSandbox();
  other = api(env.cluster);
});
const numbers = async (stack) => (await stack.history()).revisions.map(({ revision }) => revision);
const settings = (name, data, key = "settings") => configMap("default", `${name}-${key}`, data);
const secretsOf = async (name) =>
  (await other.list({ apiVersion: "v1", kind: "Secret", metadata: { namespace: "lading-system" } })).filter(
    ({ metadata }) => metadata.labels?.["lading.dev/stack"] === name,
  );

describe.concurrent("revisions", () => {
  it("are made for new content only, so A, B, A makes three", async () => {
    const stack = stackOn(env, "aba");
    for (const value of ["a", "a", "b", "a"]) await stack.install([settings("aba", { value })]);
    const { revisions } = await stack.history();
    expect(revisions.map(({ revision, state }) => `${revision} ${state}`)).toEqual([
      "1 superseded",
      "2 superseded",
      "3 current",
    ]);
    expect(revisions[2].contentID).toBe(revisions[0].contentID);

    const { metadata, status } = await stack.object();
    const ownerOf = (field) =>
      metadata.managedFields
        .filter(({ fieldsV1 }) => fieldsV1["f:status"]?.[`f:${field}`])
        .map(({ manager }) => manager);
    expect(["revisions", "desiredRevision", "observedRevisionGeneration", "currentRevision"].flatMap(ownerOf)).toEqual([
      ...Array(3).fill("lading-revision"),
      "lading-install",
    ]);
    expect(status.conditions.map(({ type, status }) => `${type}=${status}`)).toEqual([
      "Ready=True",
      "Reconciling=False",
      "Stalled=False",
    ]);
    expect((await other.get(settings("aba"))).metadata.labels).toEqual({
      "applyset.kubernetes.io/part-of": metadata.labels["applyset.kubernetes.io/id"],
    });
    expect(metadata.annotations["applyset.kubernetes.io/contains-group-kinds"]).toBe("ConfigMap");
  });

  it("are not made for a new name, version, layout or unused variable, though the generation is seen", async () => {
    const [one, two] = [settings("cosmetic", {}, "one"), settings("cosmetic", {}, "two")];
    const stack = stackOn(env, "cosmetic");
    await stack.install({ old: { version: "1.0", objects: [one, two] } });
    expect(
      changed(
        await stack.install({ new: { version: "1.1", objects: [two, one] } }, {}, { substitutions: { UNUSED: "x" } }),
      ),
    ).toEqual([]);
    expect(await stack.wait()).toMatchObject({ revision: 1, generation: 2 });
    expect((await stack.status()).operators).toMatchObject([{ name: "new", version: "1.1", matchesCheckout: true }]);
    expect(await stack.plan()).toMatchObject({ hasChanges: false });
  });

  it("survive 20 failed upgrades with the good ones kept, nothing forgotten, and unused content collected", async () => {
    const stack = stackOn(env, "unlucky");
    const broken = { ...configMap("unlucky", "broken"), data: { "not a key": "" } };
    for (const value of ["a", "b"]) await stack.install([settings("unlucky", { value })]);
    for (let attempt = 1; attempt <= 20; attempt++) {
      // Its namespace is new each time, so the plan cannot see that it will be refused.
      const fresh = `unlucky-${attempt}`;
      await failure(
        stack.install([
          namespace(fresh),
          settings("unlucky", {}, `from-${attempt}`),
          { ...broken, metadata: { namespace: fresh, name: "broken" } },
        ]),
      );
    }
    expect(await numbers(stack)).toEqual([1, 2, ...Array.from({ length: 14 }, (_, index) => index + 9)]);
    expect((await stack.object()).status).toMatchObject({
      currentRevision: expect.stringMatching(/^2-/),
      conditions: expect.arrayContaining([expect.objectContaining({ type: "Stalled", status: "True" })]),
    });
    expect(await other.get(settings("unlucky"))).toBeDefined();

    const back = await stack.rollback();
    expect(changed(back).filter((line) => line.startsWith("delete"))).toHaveLength(20);
    expect((await stack.history()).revisions.at(-1)).toMatchObject({ revision: 23, rollbackTo: 2, state: "current" });

    const before = (await secretsOf("unlucky")).length;
    const context = { cluster: env.cluster, name: "unlucky", signal: startDeadline(undefined).signal, report: silent };
    await collectGarbage(context, await InventoryStore.read(context), 0);
    // Seven revisions were trimmed, each with a component, its objects and an index.
    expect(before - (await secretsOf("unlucky")).length).toBe(21);
    await stack.rollback({ revision: 1 });
    expect((await other.get(settings("unlucky"))).data).toEqual({ value: "a" });
  });

  it("are stored in chunks, so content far above a Secret's limit comes back without the checkout", async () => {
    const large = [1, 2, 3].map((index) =>
      settings("large", { noise: randomBytes(600_000).toString("base64") }, `${index}`),
    );
    const stack = stackOn(env, "large");
    await stack.install(large);
    await stack.install([settings("large")]);
    expect(
      (await secretsOf("large"))
        .filter(({ type }) => type === "lading.dev/content")
        .every(({ immutable }) => immutable),
    ).toBe(true);
    rmSync(stack.dir, { recursive: true });
    const result = await lading(["rollback", "--stack", "large", "--yes"], {
      cwd: folder(),
      env: { KUBECONFIG: env.kubeconfig },
    });
    expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining("Applied revision 3") });
    for (const object of large) {
      const live = await other.get(object);
      expect([live.data.noise === object.data.noise, live.metadata.annotations]).toEqual([true, undefined]);
    }
  });

  it("are refused untouched in a format that is newer than this release", async () => {
    const proxy = await startProxy(env.kubeconfig);
    const stack = stackOn({ ...env, kubeconfig: proxy.kubeconfig }, "future");
    await stack.install([settings("future")]);
    const inventory = (await secretsOf("future")).find(({ type }) => type === "lading.dev/inventory");
    const stored = JSON.parse(gunzipSync(Buffer.from(inventory.data["inventory.json.gz"], "base64")));
    await other.patch(inventory, {
      data: { "inventory.json.gz": gzipSync(JSON.stringify({ ...stored, formatVersion: 2 })).toString("base64") },
    });
    proxy.requests.length = 0;
    for (const run of [stack.apply, stack.uninstall, stack.rollback])
      expect((await failure(run())).code).toBe("newer-format");
    expect(writesOf(proxy)).toEqual([]);
    proxy.close();
  });
});

describe.concurrent("guards", () => {
  it("asks before it writes: without a terminal it needs --yes, which is no consent", async () => {
    await other.apply(settings("asks", {}, "theirs"), "kubectl");
    const stack = await stackOn(env, "asks").pin({ a: [settings("asks")], b: [settings("asks", {}, "theirs")] });
    expect(await stack.cli("apply", "a")).toMatchObject({
      code: 2,
      stdout: expect.stringMatching(/Stack asks on sandbox.*create +ConfigMap/s),
      stderr: expect.stringContaining("--yes"),
    });
    expect((await stack.cli("plan", "--exit-code")).code).toBe(3);
    for (const flags of [[], ["--adopt=a"], ["--force-conflicts"]]) {
      expect(await stack.cli("apply", "--yes", ...flags)).toMatchObject({
        code: 1,
        stderr: expect.stringContaining("--adopt=b"),
      });
    }
    expect(await stack.object()).toBeUndefined();

    // Without "=", the name is an operator to apply.
    const { stdout } = await stack.cli("apply", "--yes", "-o", "json", "--adopt", "b");
    expect(JSON.parse(stdout)).toMatchObject({
      formatVersion: 1,
      changes: [
        {
          operator: "b",
          action: "adopt",
          apiVersion: "v1",
          kind: "ConfigMap",
          namespace: "default",
          name: "asks-theirs",
        },
      ],
    });
    await stack.apply();
    expect((await stack.cli("plan", "--exit-code")).code).toBe(0);
  });

  it("applies only the plan that was expected or confirmed", async () => {
    const stack = stackOn(env, "expects");
    await stack.install([settings("expects", { a: "1", b: "1" })]);
    const { id } = await (await stack.pin([settings("expects", { a: "2", b: "1" })])).plan();
    const edit = (b) => other.patch(settings("expects"), { data: { b } });
    await edit("edited");
    expect((await failure(stack.apply({ expect: id }))).code).toBe("plan-changed");
    expect((await failure(stack.apply({ confirm: () => false }))).code).toBe("declined");
    expect((await failure(stack.apply({ confirm: () => edit("while asking").then(() => true) }))).code).toBe(
      "plan-changed",
    );
    expect(await numbers(stack)).toEqual([1]);
    await stack.apply({ expect: (await stack.plan()).id, confirm: () => true });
    expect((await other.get(settings("expects"))).data).toEqual({ a: "2", b: "1" });
  });

  it("refuses a run for another environment, or for none", async () => {
    const environments = { prod: { substitutions: { TIER: "gold" } }, test: {} };
    const stack = stackOn(env, "staged");
    await stack.install(
      { main: { substitute: true, objects: [settings("staged", { tier: "${TIER}" })] } },
      { environment: "prod" },
      { substitutions: { TIER: "tin" }, environments },
    );
    expect((await other.get(settings("staged"))).data).toEqual({ tier: "gold" });
    expect((await stack.history({ environment: "prod" })).revisions[0].substitutions).toEqual({ TIER: "gold" });
    for (const run of [stack.plan, stack.apply, stack.rollback, stack.uninstall, stack.status]) {
      for (const environment of [undefined, "test"])
        expect((await failure(run({ environment }))).message).toContain("is for the environment prod");
    }
  });

  it("takes no value from the process's environment", async () => {
    const stack = await stackOn(env, "ambient").pin({
      main: { substitute: true, objects: [settings("ambient", { a: "${HOME}", b: "${PATH}" })] },
    });
    expect(await stack.cli("apply", "--yes")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/2 variables have no value\n +HOME: .*\n +PATH: /),
    });
  });

  it("with names, leaves the other operators as the cluster has them, drift and all", async () => {
    const both = (value) =>
      Object.fromEntries(
        ["a", "b"].map((key) => [
          key,
          { substitute: true, objects: [settings("named", { value, own: `\${OF_${key}}` }, key)] },
        ]),
      );
    const stack = stackOn(env, "named");
    await stack.install(both("1"), {}, { substitutions: { OF_a: "old", OF_b: "old" } });
    await other.patch(settings("named", {}, "b"), { data: { value: "edited" } });
    expect(
      changed(await stack.install(both("2"), { operators: ["a"] }, { substitutions: { OF_a: "new", OF_b: "new" } })),
    ).toEqual(["update ConfigMap named-a"]);
    expect((await other.get(settings("named", {}, "b"))).data).toEqual({ value: "edited", own: "old" });
    expect(await stack.status()).toMatchObject({
      inForce: true,
      matchesCheckout: false,
      operators: [
        { name: "a", matchesCheckout: true, drift: [] },
        { name: "b", matchesCheckout: false, drift: [{ name: "named-b" }] },
      ],
    });
    expect((await failure(stack.apply({ operators: ["c"] }))).code).toBe("unknown-operator");
  });

  it("with names, refuses a variable that would change another operator", async () => {
    const operators = Object.fromEntries(
      ["a", "b"].map((key) => [key, { substitute: true, objects: [settings("shared", { value: "${BOTH}" }, key)] }]),
    );
    const stack = stackOn(env, "shared");
    await stack.install(operators, {}, { substitutions: { BOTH: "one" } });
    expect(
      (await failure(stack.install(operators, { operators: ["a"] }, { substitutions: { BOTH: "two" } }))).hint,
    ).toBe("Name b too.");
  });

  it("needs consent for a downgrade, but not for a rollback", async () => {
    const at = (version) => ({ main: { version, objects: [settings("older", { version })] } });
    const stack = stackOn(env, "older");
    for (const version of ["v1.9.0", "v1.10.0"]) await stack.install(at(version));
    expect((await failure(stack.install(at("v1.9.0")))).message).toContain("v1.9.0 is older than v1.10.0");
    await stack.rollback();
    expect((await stack.status()).operators).toMatchObject([{ version: "v1.9.0", matchesCheckout: true }]);
  });

  it("notices in plan and apply that a vendored file was edited", async () => {
    const stack = await stackOn(env, "edited").pin([settings("edited")]);
    writeFiles(stack.dir, { [join("vendored/main/local/01-main.yaml")]: settings("edited", { a: "b" }) });
    for (const run of [stack.plan, stack.apply])
      expect((await failure(run())).message).toContain("01-main.yaml: differs from what lading.lock records");
  });
});

it("wait returns only once a change of the spec is in force", async () => {
  const stack = stackOn(env, "waiting");
  await stack.install([namespace("waiting"), deployment("waiting", "operator")]);
  await other.patch(await stack.object(), {
    spec: { unmanagedCustomResourceDefinitions: ["things.waiting.example.com"] },
  });
  expect((await failure(stack.wait({ timeout: 1500 }))).message).toContain("generation 2 has no revision yet");

  const waited = stack.wait();
  await stack.pin([namespace("waiting"), deployment("waiting", "operator", "example.invalid/bad:1")], {
    unmanagedCRDs: ["things.waiting.example.com"],
  });
  await env.sandbox.setWorkloads([{ image: "*/bad:*", outcome: "waiting", reason: "InvalidImageName" }]);
  await failure(stack.apply());
  expect(await stack.status()).toMatchObject({
    inForce: false,
    currentRevision: 1,
    desiredRevision: 2,
    operators: [{ ready: false, notReady: [expect.stringContaining("Deployment waiting/operator")] }],
  });
  await stack.rollback();
  await env.sandbox.setWorkloads([]);
  expect(await waited).toMatchObject({ revision: 3 });
});
