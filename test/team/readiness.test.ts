import { beforeAll, expect, it } from "vitest";
import { sharedSandbox } from "../support/cluster.js";
import { api, configMap, failure, stackOn, widget, widgetCrd } from "../support/stack.js";

let box;
let others;
beforeAll(async () => {
  box = await sharedSandbox();
  others = api(box.cluster);
});

const ruleFor = (group) => ({
  apiVersion: `${group}.example.com/v1`,
  kind: "Widget",
  current: "status.phase == 'Running'",
  failed: "status.phase == 'Broken'",
});
const setPhase = (group, phase) => others.patch(widget(group, "a"), { status: { phase } }, { subresource: "status" });

it("waits by the rule of the operator that defines the kind, and status goes by it too", async () => {
  const ns = "cel-wait";
  const stack = stackOn(box, ns);
  const waits = [];
  const report = ({ isBlocked, detail }) => {
    if (isBlocked && !waits.includes(detail)) setPhase(ns, waits.push(detail) === 1 ? "Starting" : "Running");
  };
  const operators = {
    operator: { readiness: [ruleFor(ns)], objects: [widgetCrd(ns)] },
    app: { namespace: ns, needs: ["operator"], objects: [widget(ns, "a")] },
  };
  await stack.install(operators, { report });
  expect(waits).toEqual([
    "is not ready: its readiness rule `current` reads a field that is not there yet: status.phase == 'Running'",
    "is not ready: its readiness rule `current` is false: status.phase == 'Running'",
  ]);
  expect((await stack.cli("status", "--exit-code")).code).toBe(0);

  await setPhase(ns, "Broken");
  const status = await stack.cli("status", "--exit-code");
  expect([status.code, status.stdout]).toEqual([3, expect.stringContaining("`failed` is true")]);
  expect((await stack.cli("status")).code).toBe(0);
  expect((await failure(stack.apply())).code).toBe("not-ready");
});

it("takes a rule for a built-in kind that has none, also when nothing else has changed", async () => {
  const ns = "cel-builtin";
  const stack = stackOn(box, ns);
  const readiness = [{ apiVersion: "v1", kind: "ConfigMap", current: "data.token != ''" }];
  const report = ({ isBlocked, object }) => isBlocked && others.apply(configMap(ns, object.name, { token: "issued" }));
  await stack.install(
    { main: { namespace: ns, readiness, objects: ["a", "b", "c"].map((name) => configMap(ns, name)) } },
    { report },
  );
  await stack.apply();
  expect((await stack.status()).operators).toMatchObject([{ ready: true }]);
  await others.patch(configMap(ns, "b"), { data: { token: "" } });
  expect((await stack.status()).operators[0].notReady).toEqual([expect.stringContaining(`ConfigMap ${ns}/b`)]);
});

it("has status --exit-code give 3 for drift, and for a checkout that differs", async () => {
  const ns = "status-code";
  const stack = stackOn(box, ns);
  const pin = (size) => stack.pin({ main: { namespace: ns, objects: [configMap(ns, "a", { size })] } });
  const code = async () => (await stack.cli("status", "--exit-code")).code;
  await (await pin("1")).apply();
  await others.patch(configMap(ns, "a"), { data: { size: "2" } });
  expect(await code()).toBe(3);
  await stack.apply();
  expect(await code()).toBe(0);
  await pin("2");
  expect(await code()).toBe(3);
});
