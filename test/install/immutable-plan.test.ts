import { beforeAll, expect, it, onTestFinished } from "vitest";
import { startDeadline } from "../../src/base/async/deadline.js";
import { EMPTY_INVENTORY } from "../../src/install/inventory.js";
import { planInstall } from "../../src/install/plan/plan.js";
import { runPlan } from "../../src/install/run/run.js";
import { Discovery } from "../../src/kube/discovery.js";
import { idOf, refOf } from "../../src/manifest/object.js";
import { sharedSandbox } from "../support/cluster.js";
import { api, configMap, deployment, namespace, widget, widgetCrd } from "../support/stack.js";

let env;
beforeAll(async () => {
  env = await sharedSandbox();
});

function freeze(value) {
  if (typeof value !== "object" || value === null || Object.isFrozen(value)) return value;
  const isCollection = value instanceof Map || value instanceof Set;
  for (const method of isCollection ? ["set", "add", "delete", "clear"] : [])
    Object.defineProperty(value, method, { value: () => expect.unreachable("a collection was changed") });
  Object.freeze(value);
  for (const part of isCollection ? value.values() : Object.values(value)) freeze(part);
  return value;
}

it("changes neither a request while it plans, nor a plan while it runs", async () => {
  const { cluster } = env;
  const { signal, cancel } = startDeadline(60_000, undefined);
  onTestFinished(() => cancel());
  async function install(objects, inventory) {
    const connection = {
      cluster,
      signal,
      discovery: new Discovery(cluster, signal),
      owner: { manager: "lading/read-only", applySet: "read-only" },
      report() {},
      redact: (text) => text,
    };
    const items = objects.map((object) => {
      const ref = refOf(object);
      return { id: idOf(ref), ref, object, operator: "main", digest: btoa(JSON.stringify(object)).slice(-32) };
    });
    const operators = [{ name: "main", needs: [], settings: {}, digest: `${objects.length}` }];
    const history = { objectsOf: async () => [], deleteHooksOf: async () => [] };
    const request = { desired: { operators, items, unmanaged: [] }, inventory, history, consents: { adopt: true } };
    const plan = freeze(await planInstall(connection, freeze(request)));
    const result = await runPlan(connection, plan, { wait: true, assertMayWrite() {}, async save() {} });
    expect(result.failure).toBeUndefined();
    return result;
  }
  const base = [namespace("read-only"), widgetCrd("read-only"), deployment("read-only", "app")];
  await api(cluster).apply(configMap("default", "read-only", { a: "b" }));
  const first = await install([...base, widget("read-only", "a"), configMap("read-only", "old")], EMPTY_INVENTORY);
  const upgrade = [base[0], base[2], configMap("default", "read-only", { a: "b" }), configMap("read-only", "new")];
  const { entries } = await install(upgrade, first.inventory);
  const outcomes = new Set(entries.map(({ change }) => `${change.action} ${change.outcome}`));
  expect([...outcomes].sort()).toEqual(["adopt", "create", "delete", "keep", "unchanged"].map((one) => `${one} done`));
});
