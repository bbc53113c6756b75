import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { push } from "../../src/index.js";
import { conditionOf, stackAddress } from "../../src/stack/api/stack.js";
import { controlledSandbox, eventually, STUCK } from "../support/controller.js";
import { startRegistry } from "../support/registry.js";
import { api, configMap, deadlineAt, deployment, failure, stackOn, widget, widgetCrd } from "../support/stack.js";

let box;
let others;
let controller;
let registry;
beforeAll(async () => {
  [box, registry] = await Promise.all([controlledSandbox({ workloads: STUCK }), startRegistry()]);
  others = api(box.cluster);
  controller = await box.start();
});
afterAll(() => Promise.all([box?.stop(), registry?.stop()]));

const imageOf = async (namespace, name) =>
  (await others.get(deployment(namespace, name))).spec.template.spec.containers[0].image;
const health = (name, status) =>
  box.until(stackAddress(name), (stack) => conditionOf(stack, "Healthy")?.status === status);

describe.concurrent("the controller", () => {
  it("takes a revert in git for a rollback: without consent, and with the CRDs as they are", async () => {
    const ns = "revert";
    const stack = stackOn(box, ns);
    async function publish(app, other) {
      const fields = app === 1 ? undefined : { size: { type: "string" }, colour: { type: "string" } };
      await stack.pin({
        app: {
          version: `${app}.0.0`,
          namespace: ns,
          objects: [widgetCrd(ns, fields), deployment(ns, "app", `app:${app}`)],
        },
        other: { version: `${other}.0.0`, namespace: ns, objects: [configMap(ns, "other", { version: `${other}` })] },
      });
      return (await push({ dir: stack.dir, registry: `${registry.host}/${ns}` })).stack;
    }
    async function sync(manifest, verdict = "Ready") {
      await box.kubectl(["apply", "--server-side", "--field-manager=kustomize-controller", "-f", "-"], manifest);
      await box.verdict(ns, verdict);
      return (await stack.history()).revisions.at(-1);
    }
    const hasColour = async () => JSON.stringify(await others.get(widgetCrd(ns))).includes("colour");
    const [first, second] = [await publish(1, 1), await publish(2, 1)];
    await sync(first);
    await sync(second);
    await others.apply(widget(ns, "theirs", { colour: "red" }));

    expect(await sync(first)).toMatchObject({
      revision: 3,
      rollbackTo: 1,
      manager: "kustomize-controller",
      consents: [],
    });
    expect([await imageOf(ns, "app"), await hasColour()]).toEqual(["app:1", true]);
    expect(await sync(await publish(1, 2))).toMatchObject({
      rollbackTo: undefined,
      changes: ["other upgraded from 1.0.0 to 2.0.0"],
    });
    expect(await hasColour()).toBe(true);

    // Going forward to what was applied before is an upgrade, and a revert may come with another operator's upgrade.
    expect((await sync(await publish(2, 2))).operators).toEqual([
      { name: "app", version: "2.0.0" },
      { name: "other", version: "2.0.0" },
    ]);
    expect((await sync(await publish(1, 3))).operators).toEqual([
      { name: "app", version: "1.0.0", rollbackTo: 4 },
      { name: "other", version: "3.0.0" },
    ]);
    expect([await imageOf(ns, "app"), await hasColour()]).toEqual(["app:1", true]);

    // A version that never ran here is no rollback, and the consent that it then gets is recorded.
    const { contentID } = await sync(await publish(1, 0), "Stalled");
    await box.patchSpec(ns, { approvals: [{ contentID, consent: "AllowBreaking" }] });
    await box.verdict(ns);
    expect((await stack.history()).revisions.at(-1).consents).toEqual([
      { consent: "allowBreaking", operators: ["other"] },
    ]);
  });

  it("follows health after a rollout, by readiness rules too, in a condition and a metric", async () => {
    const ns = "health";
    const readiness = [{ apiVersion: `${ns}.example.com/v1`, kind: "Widget", current: "!has(status.broken)" }];
    await stackOn(box, ns).install({
      app: { namespace: ns, readiness, objects: [widgetCrd(ns), widget(ns, "a"), deployment(ns, "app")] },
    });
    const metric = async () =>
      /^lading_stack_healthy\{stack="health"\} (.*)$/m.exec(await (await controller.get("/metrics")).text())?.[1];
    const { status } = await health(ns, "True");
    // The first release takes the first true condition for the Stack's state.
    expect(status.conditions.map(({ type }) => type)).toEqual(["Ready", "Reconciling", "Stalled", "Healthy"]);
    await eventually(metric).toBe("1");

    await box.setWorkloadsIn(ns, { outcome: "unready" });
    const sick = await health(ns, "False");
    expect(conditionOf(sick, "Healthy").message).toBe(
      "1 object is not ready: Deployment health/app: 0 of 1 pods available",
    );
    expect(conditionOf(sick, "Ready").status).toBe("True");
    await eventually(metric).toBe("0");
    await box.setWorkloadsIn(ns);
    await health(ns, "True");
    await others.patch(widget(ns, "a"), { status: { broken: true } }, { subresource: "status" });
    expect(conditionOf(await health(ns, "False"), "Healthy").message).toContain(
      "Widget health/a: its readiness rule `current` is false",
    );
  });

  it("names the field and the manager in a drift event", async () => {
    const ns = "blame";
    await stackOn(box, ns).install({ app: { namespace: ns, objects: [configMap(ns, "app", { a: "1", b: "2" })] } });
    await others.patch(configMap(ns, "app"), { data: { a: "9", b: null } }, { manager: "night-shift" });
    const events = () =>
      box.kubectl([
        "get",
        "events",
        `--field-selector=involvedObject.name=${ns},reason=DriftRepaired`,
        "-o",
        "jsonpath={.items[*].message}",
      ]);
    await eventually(events).toBe("repaired ConfigMap blame/app (night-shift changed data.a; data.b removed)");
  });

  it("has --rollback-on-failure leave an operator alone that it finished while it still waits for another", async () => {
    const ns = "handover";
    const stack = stackOn(box, ns);
    const pin = (db, web) =>
      stack.pin({
        db: { namespace: ns, objects: [deployment(ns, "db", db)] },
        web: { namespace: ns, needs: ["db"], objects: [deployment(ns, "web", web)] },
      });
    await (await pin("db:1", "web:1")).apply({ message: "First" });
    await pin("db:2", "stuck");
    await failure(stack.apply(deadlineAt(({ message }) => /controller: .*handover\/web/.test(message ?? ""))));
    const error = await failure(stack.apply({ timeout: 8000, rollbackOnFailure: true }));
    expect(error.message).toContain("Rolled back web, as revision 3");
    expect([await imageOf(ns, "db"), await imageOf(ns, "web")]).toEqual(["db:2", "web:1"]);
    expect((await stack.history()).revisions).toMatchObject([
      { message: "First" },
      { failed: true },
      { state: "current" },
    ]);
  });
});
