import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import { readRecord, writeRecord } from "../../src/stack/storage/record-secret.js";
import { chart, helmProgram, inFolder } from "../support/charts.js";
import { sharedSandbox } from "../support/cluster.js";
import { writeFiles } from "../support/files.js";
import { backupTool, recordSecret, stackObject } from "../support/records.js";
import { api, changed, configMap, deployment, failure, namespace, stackOn } from "../support/stack.js";

let env;
let other;
let tool;
beforeAll(async () => {
  env = await sharedSandbox();
  other = api(env.cluster);
  tool = backupTool(env.cluster);
  vi.stubEnv("LADING_HELM", await helmProgram("4"));
});
afterAll(() => void vi.unstubAllEnvs());

/** A project, and `map(key)` for ConfigMaps that no other test has. */
function project(name) {
  const map = (key, data = {}) => configMap("default", `${name}-${key}`, data);
  const existing = async (...keys) =>
    (await tool.read(keys.map((key) => map(key)))).flatMap((live, at) => (live ? keys[at] : []));
  return { stack: stackOn(env, name), map, existing };
}

const LOSSES = {
  inventory: (name) => [recordSecret(name, "inventory")],
  history: (name) => [recordSecret(name, "history")],
  stack: (name) => [stackObject(name)],
  content: (name) => tool.contentOf(name),
};

/** Deletes records. `what` has keys of `LOSSES`, joined by dashes. */
async function lose(name, what) {
  for (const key of what.split("-")) await tool.remove(await LOSSES[key](name));
}

/** Leaves the records as the first release writes them: no history, and an inventory that names no Stack. */
async function asFirstRelease(name) {
  const context = { cluster: env.cluster, name };
  const { objects, operators, applied } = (await readRecord(context, "inventory")).value;
  await writeRecord(context, "inventory", { objects, operators, applied });
  await lose(name, "history");
}

/** Installs a chart of one ConfigMap, and a second one that is an install and an upgrade hook. */
async function installWithHook({ stack, map }) {
  const hook = map("hook");
  hook.metadata.annotations = { "helm.sh/hook": "pre-install,post-upgrade" };
  writeFiles(stack.dir, inFolder(chart({ a: JSON.stringify(map("a")), hook: JSON.stringify(hook) })));
  expect((await stack.install({ demo: { namespace: "default", helm: { chart: "chart" } } })).hooks).toHaveLength(1);
}

const states = async (stack, options?) => (await stack.history(options)).revisions.map(({ state }) => state);

describe.concurrent("a deleted Stack's objects", () => {
  async function installedForProd(name) {
    const { stack, map, existing } = project(name);
    const environments = { prod: {}, staging: {} };
    await stack.install({ both: [map("both")], own: [map("own")] }, { environment: "prod" }, { environments });
    await stack.pin({ both: [map("both")] }, { environments });
    return { stack, existing };
  }

  it.each(["stack", "stack-inventory", "stack-history", "stack-inventory-content"])(
    "are refused to another environment after the loss of: %s",
    async (what) => {
      const { stack, existing } = await installedForProd(`env-${what}`);
      await lose(stack.name, what);
      for (const run of [stack.apply, stack.uninstall])
        for (const environment of ["staging", undefined])
          expect(await failure(run({ environment }))).toMatchObject({
            code: "wrong-environment",
            message: expect.stringContaining("installed for the environment prod"),
          });
      expect([await existing("both", "own"), await stack.object()]).toEqual([["both", "own"], undefined]);
    },
  );

  it("come with a warning if the first release recorded no environment for them", async () => {
    const { stack } = await installedForProd("env-unknown");
    await asFirstRelease(stack.name);
    await stack.plan({ environment: "prod" });
    expect(stack.warnings()).toBe("");
    await lose(stack.name, "stack");
    await stack.plan({ environment: "staging" });
    expect(stack.warnings()).toMatch(
      /\(both, own\), and no record says for which environment.*the environment staging/,
    );
  });

  it("go to another environment by the way that the refusal names", async () => {
    const { stack, existing } = await installedForProd("env-moved");
    await lose(stack.name, "stack");
    await stack.apply({ environment: "prod" });
    expect([await existing("both", "own"), await states(stack, { environment: "prod" })]).toEqual([
      ["both"],
      ["superseded", "current"],
    ]);
    await other.patch(stackObject(stack.name), { spec: { environment: "staging" } });
    await stack.apply({ environment: "staging" });
    await lose(stack.name, "stack");
    expect((await failure(stack.apply({ environment: "prod" }))).code).toBe("wrong-environment");
  });

  it.each(["apply", "uninstall"])("stay in the new spec if %s names another operator", async (command) => {
    const { stack, map } = project(`named-${command}`);
    await stack.install({ a: [map("a")], b: [map("b")] });
    await lose(stack.name, "stack");
    await stack[command]({ operators: ["a"] });
    const { spec, status } = await stack.object();
    expect(spec.components.map(({ name }) => name)).toContain("b");
    expect(status.currentRevision).toBe(status.desiredRevision);
    await lose(stack.name, "stack-history");
    expect((await failure(stack.apply({ operators: ["a"] }))).message).toContain("what it pinned for b");
  });
});

describe.concurrent("two projects with one Stack name", () => {
  it("get a loud warning, also if they share a namespace, which a rename or a partial change does not", async () => {
    const { stack, map } = project("one-name");
    await stack.install({ a: [namespace("one-name"), map("a")], b: [map("b")] });
    const warningsFor = async (operators) => {
      const second = await stackOn(env, "one-name").pin(operators);
      await second.plan();
      return second.warnings();
    };
    expect(await warningsFor({ c: [namespace("one-name"), map("c")] })).toMatch(
      /REMOVES EVERY OPERATOR.*\(a, b\).*\(c\)/,
    );
    expect(await warningsFor({ renamed: [map("a")] })).toBe("");
    expect(await warningsFor({ a: [map("a")], c: [map("c")] })).toBe("");
    await lose(stack.name, "stack-inventory");
    expect(await warningsFor({ c: [map("c")] })).toContain("REMOVES EVERY OPERATOR");
  });
});

it.concurrent("lets an Orphan approval without components hold for every operator, and for its own content only", async () => {
  const { stack, map, existing } = project("orphan-all");
  await stack.install({ a: [map("a")], b: [map("b")], c: [map("c")] });
  await stack.pin({ a: [map("a")] });
  const approve = (contentID) =>
    other.patch(stackObject(stack.name), { spec: { approvals: [{ contentID, consent: "Orphan" }] } });
  const { contentID } = await stack.plan();
  await approve(contentID);
  expect(changed(await stack.apply())).toEqual(["keep ConfigMap orphan-all-b", "keep ConfigMap orphan-all-c"]);
  expect(await existing("b", "c")).toEqual(["b", "c"]);
  await stack.install({ a: [map("other")] });
  expect(await existing("a")).toEqual([]);
});

describe.concurrent("a lost inventory", () => {
  it.each(["inventory", "inventory-history-content", "stack-inventory"])(
    "is rebuilt by uninstall after the loss of: %s",
    async (what) => {
      const { stack, map, existing } = project(`un-${what}`);
      await stack.install({ a: [map("a")], b: [map("b")] });
      await lose(stack.name, what);
      await stack.uninstall();
      expect(stack.warnings()).toContain("It is rebuilt");
      expect([await existing("a", "b"), await tool.secretsOf(stack.name)]).toEqual([[], []]);
    },
  );

  it("makes uninstall keep and name the objects if no record at all is left, until --delete-data", async () => {
    const { stack, map, existing } = project("un-all");
    await stack.install([map("a")]);
    await lose(stack.name, "stack-inventory-history-content");
    expect(changed(await stack.uninstall())).toEqual(["keep ConfigMap un-all-a"]);
    await stack.uninstall({ deleteData: true });
    expect(await existing("a")).toEqual([]);
  });

  it("is written again by an apply that changes no object, and rollback still knows where to go", async () => {
    const { stack, map, existing } = project("rewritten");
    await stack.install([map("old")]);
    await stack.install([map("new")]);
    await lose(stack.name, "inventory");
    expect(await stack.apply()).toMatchObject({ hasChanges: true, revision: 2 });
    stack.events.length = 0;
    expect([(await stack.plan()).hasChanges, stack.warnings()]).toEqual([false, ""]);
    expect(await states(stack)).toEqual(["superseded", "current"]);
    await stack.rollback();
    expect(await existing("old", "new")).toEqual(["old"]);
  });

  it("leaves earlier revisions unknown for good if the history went with it, and rollback does not guess", async () => {
    const { stack, map, existing } = project("uncertain");
    for (const key of ["a", "b"]) await stack.install([map(key)]);
    await lose(stack.name, "inventory-history");
    expect(await states(stack)).toEqual(["unknown", "current"]);
    expect(stack.warnings()).toMatch(/The next apply stores it again.*shown as unknown/s);
    // Afterwards either Secret is enough to remember that.
    for (const what of ["inventory", "history"]) {
      await stack.apply();
      await lose(stack.name, what);
      expect(await states(stack)).toEqual(["unknown", "current"]);
    }
    expect(await failure(stack.rollback())).toMatchObject({
      code: "no-revision",
      message: expect.stringContaining("not known whether revision 1 was fully applied"),
    });
    await stack.rollback({ revision: 1 });
    stack.events.length = 0;
    expect([await existing("a", "b"), await states(stack)]).toEqual([["a"], ["unknown", "superseded", "current"]]);
    expect(stack.warnings()).toContain("shown as unknown");
  });

  it("refuses a run with names while the lost content would have said whose an old object is", async () => {
    const stack = stackOn(env, "whose");
    const map = (name) => configMap("default", `whose-${name}`);
    await stack.install({ a: [map("a"), map("old")], b: [map("b")] });
    await lose("whose", "inventory-content");
    await stack.pin({ a: [map("a")], b: [map("b")] });
    expect(await failure(stack.apply({ operators: ["a", "b"] }))).toMatchObject({
      code: "missing-content",
      details: ["ConfigMap default/whose-old"],
      hint: expect.stringContaining("without names"),
    });
    expect(changed(await stack.apply())).toEqual(["delete ConfigMap whose-old"]);
  });

  it("has a run with names say what it leaves for want of any record of whose it is", async () => {
    const stack = stackOn(env, "nobodys");
    const map = (name) => configMap("default", `nobodys-${name}`);
    await stack.install({ a: [map("a"), map("old")], b: [map("b")] });
    await lose("nobodys", "stack-inventory-history-content");
    await stack.install({ a: [map("a")], b: [map("b")] });
    expect(changed(await stack.apply({ operators: ["a"], deleteData: true }))).toEqual([]);
    expect(stack.warnings()).toContain("their operator is not known: ConfigMap default/nobodys-old.");
  });

  it("is refused with a way out if it is damaged", async () => {
    const { stack, map } = project("damaged");
    await stack.install([map("a")]);
    await other.patch(recordSecret(stack.name, "inventory"), { data: { "inventory.json.gz": "AAAA" } });
    expect(await failure(stack.uninstall())).toMatchObject({
      code: "damaged-content",
      hint: expect.stringContaining("delete it"),
    });
  });

  it.each([
    "inventory",
    "inventory-history-content",
    "stack-inventory",
    "stack-inventory-content",
    "stack-inventory-history-content",
  ])("runs no hook again after the loss of: %s", async (what) => {
    const { stack, map } = project(`h-${what}`);
    await installWithHook({ stack, map });
    await lose(stack.name, what);
    const plan = await stack.apply();
    expect([plan.hooks, changed(plan), plan.revision]).toEqual([[], [], 1]);
  });

  it.each(["inventory", "inventory-history-content"])(
    "never leads to deleting a label's copy or a backup tool's, after the loss of: %s",
    async (what) => {
      const name = `copy-${what}`;
      const stack = stackOn(env, name);
      const ours = [namespace(name), configMap(name, "settings")];
      await stack.install(ours);
      const [space, map] = await tool.read(ours);
      const labelled = configMap(name, "labelled", {}, { labels: map.metadata.labels });
      await other.apply(labelled);
      const copies = [
        { ...space, metadata: { ...space.metadata, name: `${name}-2` } },
        { ...map, metadata: { ...map.metadata, namespace: `${name}-2` } },
      ];
      await tool.restore(copies, { managedFields: true });
      // Twice, since the first rebuild must not leave anything that the second would trust.
      for (const _ of [1, 2]) {
        await lose(name, what);
        expect(changed(await stack.apply({ deleteData: true }))).toEqual([]);
      }
      expect(stack.warnings()).toContain(`${name}-2 hold copies`);
      await stack.install([namespace(name)]);
      await stack.uninstall();
      expect((await tool.read(map, labelled, copies)).map(Boolean)).toEqual([false, true, true, true]);
    },
  );

  it("keeps an object that a revision lists, if someone else made it again with the label", async () => {
    const { stack, map, existing } = project("label-only");
    await stack.install([map("a"), map("b")]);
    const saved = await tool.read(map("b"));
    await tool.remove(saved);
    await tool.restore(saved);
    await lose(stack.name, "inventory");
    expect(changed(await stack.install([map("a")]))).toEqual(["keep ConfigMap label-only-b"]);
    expect(await existing("b")).toEqual(["b"]);
  });
});

describe.concurrent("a chart's generated password", () => {
  const LOGIN = `apiVersion: v1\nkind: Secret\nmetadata: { name: login }\nstringData: { password: {{ randAlphaNum 20 }} }\n`;
  const login = (name) => ({ apiVersion: "v1", kind: "Secret", metadata: { namespace: name, name: "login" } });
  async function pinned(name, templates = {}) {
    const stack = stackOn(env, name);
    writeFiles(stack.dir, inFolder(chart({ login: LOGIN, ...templates })));
    return stack.pin({ demo: { volatile: true, namespace: name, helm: { chart: "chart" } } });
  }

  it("is the same after each rebuild, and its Secret is still kept by uninstall", async () => {
    const stack = await pinned("password");
    await stack.apply();
    const { data } = await other.get(login("password"));
    await lose("password", "inventory");
    expect(changed(await stack.apply())).toEqual([]);
    for (const what of ["inventory", "inventory-history-content"]) {
      await stack.apply();
      await lose("password", what);
      expect(changed(await stack.uninstall())).toContain("keep Secret login");
    }
    expect((await other.get(login("password"))).data).toEqual(data);
  });

  it.for([undefined, ["demo"]])("of a first apply that never finished goes with uninstall of %s", async (operators) => {
    const name = operators ? "pending-named" : "pending-all";
    await env.setWorkloadsIn(name, { outcome: "unready" });
    const stack = await pinned(name, { web: JSON.stringify(deployment(name, "web")) });
    const stop = new AbortController();
    await failure(
      stack.apply({
        signal: stop.signal,
        report: ({ isBlocked, object }) => isBlocked && object.kind === "Deployment" && stop.abort(),
      }),
    );
    expect(await other.get(recordSecret(name, "volatile"))).toBeDefined();
    await stack.uninstall({ operators, deleteData: true });
    expect(await tool.read(recordSecret(name, "volatile"), login(name))).toEqual([undefined, undefined]);
  });
});

describe.concurrent("an older inventory", () => {
  const PUT_BACK = {
    edited: (old) => other.patch(old, { data: old.data }),
    recreated: async (old) => tool.remove(old).then(() => tool.restore(old, { managedFields: true })),
    // As after a restore of etcd, nothing in its metadata tells.
    unmarked: (old) => other.patch(old, { data: old.data }, { manager: "lading" }),
  };

  it.each(Object.keys(PUT_BACK))("that is %s does not make a rollback leave the newer object", async (how) => {
    const { stack, map, existing } = project(`older-${how}`);
    await stack.install([map("a")]);
    const [old] = await tool.read(recordSecret(stack.name, "inventory"));
    await stack.install([map("a"), map("b")]);
    await PUT_BACK[how](old);
    await stack.rollback();
    expect(stack.warnings()).toContain("It is rebuilt");
    expect(await existing("a", "b")).toEqual(["a"]);
  });

  it("from before an upgrade that failed does not make a rollback leave that upgrade's objects", async ({
    onTestFinished,
  }) => {
    const { stack, map, existing } = project("older-failed");
    await stack.install([map("a")]);
    const [old] = await tool.read(recordSecret(stack.name, "inventory"));
    onTestFinished(() => env.setWorkloadsIn("default"));
    await env.setWorkloadsIn("default", { name: "older-failed", outcome: "unready" });
    const web = deployment("default", "older-failed", "stuck");
    const stop = new AbortController();
    await failure(
      stack.install([map("a"), web], { signal: stop.signal, report: ({ isBlocked }) => isBlocked && stop.abort() }),
    );
    expect(await other.get(web)).toBeDefined();
    await PUT_BACK.unmarked(old);
    await stack.rollback();
    expect([await existing("a"), await other.get(web)]).toEqual([["a"], undefined]);
  });

  it("that comes back with the older Stack and history keeps the newer object, and says so", async () => {
    const { stack, map } = project("older-all");
    await stack.install([map("a")]);
    const backup = [...(await tool.secretsOf(stack.name)), await stack.object()];
    await stack.install([map("a"), map("b")]);
    await lose(stack.name, "stack-inventory-history-content");
    await tool.restore(backup);
    expect(changed(await stack.install([map("a")]))).toEqual(["keep ConfigMap older-all-b"]);
  });
});

it.concurrent("stores each lost piece of content, and a lost history, again on apply", async () => {
  const { stack, map } = project("stored-again");
  await stack.install([map("a")]);
  const names = async () => (await tool.secretsOf(stack.name)).map(({ metadata }) => metadata.name);
  const [before, content] = [await names(), await tool.contentOf(stack.name)];
  for (const lost of [...content, content, recordSecret(stack.name, "history")]) {
    await tool.remove(lost);
    expect(await stack.apply()).toMatchObject({ hasChanges: true, revision: 1 });
    expect(await names()).toEqual(before);
  }
  expect((await stack.plan()).hasChanges).toBe(false);
  await tool.remove(content);
  expect((await failure(stack.status())).hint).toContain("`lading apply` stores it again");
});

it.concurrent("ignores the history of an earlier Stack, which the first release's uninstall leaves behind", async () => {
  const { stack, map } = project("old-history");
  for (const key of ["a", "b"]) await stack.install([map(key)]);
  const history = await tool.read(recordSecret(stack.name, "history"));
  await stack.uninstall();
  await stack.install([map("c")]);
  await asFirstRelease(stack.name);
  await tool.restore(history);
  expect([await states(stack), (await stack.plan()).hasChanges]).toEqual([["current"], false]);
});

describe.concurrent("a restore of everything with new uids", () => {
  it.each([
    ["bare", {}],
    ["status", { status: true, manager: "kubectl-create" }],
    ["fields", { managedFields: true }],
    ["both", { status: true, managedFields: true }],
  ])("keeps history, rollback and field ownership: %s", async (label, options) => {
    const { stack, map } = project(`restored-${label}`);
    const web = deployment("default", stack.name);
    const secret = {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { namespace: "default", name: stack.name },
      data: { token: "" },
    };
    const objects = (data) => [map("a", data), web, secret];
    await stack.install(objects({ colour: "red", old: "1" }));
    await stack.install(objects({ colour: "blue", old: "1" }));
    await other.patch(web, { spec: { replicas: 3 } }, { manager: "autoscaler", subresource: "scale" });
    await other.patch(secret, { data: { token: "ZmlsbGVk" } });
    await other.patch(map("a"), { data: { theirs: "1" } });
    const backup = [...(await tool.read(objects())), ...(await tool.secretsOf(stack.name)), await stack.object()];
    await tool.remove(backup);
    await tool.restore(backup, options);

    expect(await states(stack)).toEqual(["superseded", "current"]);
    // With a status, the first run is the one that drops the key. Without, it comes after a rollback.
    if (!options.status) {
      await stack.rollback();
      expect((await other.get(map("a"))).data.colour).toBe("red");
    }
    await stack.install(objects({ colour: "green" }));
    const [liveMap, liveWeb, liveSecret] = await tool.read(objects());
    expect([liveMap.data, liveWeb.spec.replicas, liveSecret.data]).toEqual([
      { colour: "green", theirs: "1" },
      3,
      { token: "ZmlsbGVk" },
    ]);
    expect(await stack.status()).toMatchObject({ inForce: true, currentRevision: options.status ? 3 : 4 });
    expect((await stack.plan()).hasChanges).toBe(false);
  });

  it("runs the install hooks if only the records came back, and not if the objects did too", async () => {
    const { stack, map } = project("restored-hooks");
    await installWithHook({ stack, map });
    const records = [...(await tool.secretsOf(stack.name)), await stack.object()];
    const objects = await tool.read(map("a"), map("hook"));
    await tool.remove(records, objects);
    await tool.restore(records);
    expect((await stack.plan()).hooks).toHaveLength(1);
    await tool.restore(objects);
    expect((await stack.plan()).hooks).toEqual([]);
  });
});
