import { expect, it } from "vitest";
import { EMPTY_INVENTORY } from "../../src/install/inventory.js";
import { reportControllerOutcomes } from "../../src/stack/change/controller-outcomes.js";
import { Redactor } from "../../src/values/redactor.js";
import { sharedSandbox } from "../support/cluster.js";
import { configMap, stackOn } from "../support/stack.js";

it("names an object that another run kept, and that this run's plan did not know of", async () => {
  const env = await sharedSandbox();
  const stack = stackOn(env, "unplanned-keep");
  const stays = configMap("default", "unplanned-stays");
  await stack.install([
    stays,
    configMap("default", "unplanned", {}, { annotations: { "helm.sh/resource-policy": "keep" } }),
  ]);
  await stack.install([stays]);
  const warnings = [];
  const report = ({ message }) => warnings.push(message);
  const context = {
    cluster: env.cluster,
    name: stack.name,
    signal: AbortSignal.any([]),
    report,
    redactor: new Redactor(),
  };
  await reportControllerOutcomes(
    context,
    { steps: [], removals: [], request: { inventory: EMPTY_INVENTORY } },
    undefined,
  );
  expect(warnings).toEqual([
    expect.stringMatching(/default\/unplanned is kept, though the plan did not show it: .*resource-policy/),
  ]);
});
