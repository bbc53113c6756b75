import { expect, it } from "vitest";
import { readinessCheckFor } from "../../src/install/readiness/custom.js";
import { faultInTest } from "../../src/schema/cel/object-test.js";

const ref = { apiVersion: "example.com/v2", kind: "Widget", name: "a" };
const rule = {
  apiVersion: "example.com/v1",
  kind: "Widget",
  inProgress: "status.conditions.exists(c, c.type == 'Issuing' && c.status == 'True')",
  failed: "has(status.error)",
  current: "status.ready >= spec.replicas",
};
const issuing = [{ type: "Issuing", status: "True" }];

it.each([
  [undefined, "waiting", "not there yet"],
  [{ ready: 1 }, "waiting", "`current` is false"],
  [{ ready: 2 }, "ready", undefined],
  [{ ready: 2, observedGeneration: 2 }, "waiting", "has not seen the change"],
  [{ ready: 2, error: "x" }, "failed", "`failed` is true"],
  [{ ready: 2, error: "x", conditions: issuing }, "waiting", "`inProgress` is true"],
  [{ ready: "two" }, "waiting", "`current` cannot be evaluated"],
  [{ ready: 2, conditions: null }, "ready", undefined],
])("takes the status %j as %s", async (status, state, why) => {
  const check = await readinessCheckFor(
    { operators: [{ name: "a", settings: { readiness: [rule] } }] },
    { operator: "a", ref },
  );
  const object = { ...ref, metadata: { generation: 3 }, spec: { replicas: 2 }, ...(status && { status }) };
  const { safeWhy, ...readiness } = check(object);
  expect(readiness).toEqual({ state, why: why && expect.stringContaining(why) });
  expect(safeWhy).toBe(readiness.why?.split(": ")[0]);
});

it("prefers an operator's own rule to another's", async () => {
  const operators = ["false", "true"].map((current) => ({
    name: current,
    settings: { readiness: [{ ...ref, current }] },
  }));
  const stateFor = async (operator) =>
    (await readinessCheckFor({ operators }, { operator, ref }))({ ...ref, metadata: {} }).state;
  expect([await stateFor("true"), await stateFor("third")]).toEqual(["ready", "waiting"]);
});

it.each([
  ["status.phase ==", /Unexpected/],
  ["staus.ready", /staus.*There are apiVersion/],
  ["1 + 1", /gives int/],
  ["status.phase.isGreen()", /isGreen/],
])("refuses %s", (expression, cause) => {
  expect(faultInTest(expression)).toMatch(cause);
});
