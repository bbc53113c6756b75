import { expect, test } from "vitest";
import { explainNewRender } from "../../src/pull/render-causes.js";

test.each([
  ["1.35.0", /no input changed, so the chart is not reproducible$/],
  ["1.36.0", /no input changed\. .* more built-in APIs of Kubernetes 1\.36\.0$/],
])("other bytes from the same inputs for Kubernetes %s are explained as %s", (kubernetes, explanation) => {
  const copy = (sha256) => ({ inputs: {}, resolved: { helm: "4.2.0", chart: "c", kubernetes }, files: [{ sha256 }] });
  const lock = { operators: { demo: { local: copy("before") } } };
  expect(explainNewRender(lock, "demo", "local", copy("after"))).toMatch(explanation);
});
