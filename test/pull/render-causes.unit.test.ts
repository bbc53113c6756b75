import { expect, test } from "vitest";
import { explainNewRender } from "../../src/pull/copies/render-causes.js";

test.each([
  [{}, "after", /no input changed, so the chart is not reproducible$/],
  [{ apis: "other" }, "after", /what changed: the APIs of the operators that it needs$/],
  [{ variables: "literal" }, "after", /what changed: substitute$/],
  [{ renderer: undefined }, "after", /what changed: Lading itself \(charts are now also rendered as upgrades/],
  [{ renderer: undefined }, "before", /was rendered again, to the same files: charts are now/],
])("a chart that had %j and now gives the bytes from %s is explained as %s", (was, bytes, explanation) => {
  const copy = (sha256, more) => ({
    inputs: {},
    resolved: { helm: "4.2.0", chart: "c", renderer: "2", ...more },
    files: [{ sha256 }],
  });
  const lock = { operators: { demo: { local: copy("before", was) } } };
  expect(explainNewRender(lock, "demo", "local", copy(bytes))).toMatch(explanation);
});
