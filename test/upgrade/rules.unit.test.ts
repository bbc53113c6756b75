import { describe, expect, it } from "vitest";
import { removedApiOf } from "../../src/manifest/removed-apis.js";
import { describeUnmet, unmetRequirements } from "../../src/upgrade/requirements.js";
import { brokenStepRules, newestPatches } from "../../src/upgrade/steps.js";

describe("a step", () => {
  const stops = [{ version: "1.5", reason: "migrate the data" }];
  const earlier = ["1.4.3", "1.19.2"];

  it.each([
    [{ maxMinors: 1 }, "v1.4.0", "v1.5.9"],
    [{ maxMinors: 1 }, "1.5.0", "1.4.0"],
    [{ maxMinors: 1, earlier }, "1.19.0", "2.0.3"],
    [{ maxMinors: 1 }, "main", "1.9.0"],
    [{ stops }, "1.3.0", "1.5.7"],
    [{ stops }, "1.5.0", "1.9.0"],
    [{ latestPatchFirst: true, earlier }, "1.4.0", "1.4.1"],
    [{ latestPatchFirst: true, earlier }, "1.4.3", "1.5.0"],
    [{ latestPatchFirst: true, earlier }, "1.4.4", "1.5.0"],
    [{ downgrade: false }, "1.4.0", "1.4.0"],
    [{}, "1.0.0", "9.0.0"],
  ])("keeps %j from %s to %s", (rules, from, to) => {
    expect(brokenStepRules(rules, from, to)).toEqual([]);
  });

  it.each([
    [{ maxMinors: 1 }, "v1.15.0", "v1.22.1", "v1.15.0 to v1.22.1 is 7 minor versions, and one step may cross 1"],
    [{ maxMinors: 2 }, "1.5.0", "1.2.0", "1.5.0 to 1.2.0 is 3 minor versions, and one step may cross 2"],
    [{ maxMinors: 1, earlier }, "1.18.0", "2.0.0", "1.18.0 to 2.0.0 is 2 minor versions, and one step may cross 1"],
    [{ maxMinors: 1 }, "1.4.0", "1.6.0-rc.1", "1.4.0 to 1.6.0-rc.1 is 2 minor versions, and one step may cross 1"],
    [{ stops }, "1.4.9", "1.6.0", "1.4.9 to 1.6.0 passes the required stop at 1.5: migrate the data"],
    [{ stops }, "1.6.0", "1.4.9", "1.6.0 to 1.4.9 passes the required stop at 1.5: migrate the data"],
    [
      { latestPatchFirst: true, earlier },
      "1.4.1",
      "1.5.0",
      "1.4.1 must first go to its newest patch, 1.4.3, and only then to 1.5.0",
    ],
    [{ stops }, "1.5.0-rc.1", "1.6.0", "1.5.0-rc.1 to 1.6.0 passes the required stop at 1.5: migrate the data"],
    [{ downgrade: false }, "1.4.1", "1.4.0", "it may not go down, from 1.4.1 to 1.4.0"],
  ])("breaks %j from %s to %s", (rules, from, to, message) => {
    expect(brokenStepRules(rules, from, to)).toEqual([message]);
  });

  it("knows each minor version by its newest patch that is no prerelease", () => {
    expect(newestPatches(["v1.10.0", "v1.9.10", "v1.9.2", "v1.10.1-rc.1", "latest"])).toEqual(["v1.9.10", "v1.10.0"]);
  });
});

describe("a requirement", () => {
  const unmet = (operator, { kubernetes, versions = {}, served = {} }) =>
    unmetRequirements(
      { name: "a", version: "v2.1.0", ...operator },
      { kubernetes, versionOf: (name) => versions[name], isServed: (api) => served[api] },
    ).map(describeUnmet);
  const requiring = (...requires) => ({ upgrade: { requires } });

  it("binds only the versions that it names", () => {
    const rules = requiring({ versions: "2.0", kubernetes: "<1.30" }, { versions: ">=2.1", kubernetes: ">=1.32" });
    expect(unmet(rules, { kubernetes: "1.32" })).toEqual([]);
    expect(unmet(rules, { kubernetes: "1.31" })).toEqual(["a v2.1.0 needs Kubernetes >=1.32, not 1.31"]);
  });

  it.each([
    [">=1.31.0-0", "v1.31.4-eks-2d5f260", true],
    [">= 1.25.0-0, < 1.32.0-0", "1.32", false],
    [">=1.31.3", "1.31", true],
    [">=1.31.3", "1.31.2", false],
    ["1.29.x || 1.31.x", "1.30", false],
  ])("reads the kubeVersion %s on %s as Helm does", (kubeVersion, kubernetes, isMet) => {
    expect(unmet({ kubeVersion }, { kubernetes })).toHaveLength(isMet ? 0 : 1);
  });

  it("names the other operator or the API, and takes what is not known as met", () => {
    const rules = requiring({ operators: { b: ">=3" }, apis: ["b.example.com/v1/Route"] });
    expect(unmet(rules, {})).toEqual([]);
    expect(unmet(rules, { versions: { b: "2.9.0" }, served: { "b.example.com/v1/Route": false } })).toEqual([
      "a v2.1.0 needs b >=3, not 2.9.0",
      "a v2.1.0 needs b.example.com/v1/Route, which is not served",
    ]);
  });

  it("of a built-in API ends where Kubernetes removes that", () => {
    const rules = requiring({ apis: ["policy/v1beta1/PodSecurityPolicy"] });
    expect(["1.24", "1.25"].map((kubernetes) => unmet(rules, { kubernetes }).length)).toEqual([0, 1]);
  });
});

it("knows an API as removed from that version on, with its replacement", () => {
  const object = { apiVersion: "autoscaling/v2beta2", kind: "HorizontalPodAutoscaler" };
  expect(removedApiOf(object, "1.25.9")).toBeUndefined();
  expect(removedApiOf(object, "1.34")).toEqual({ ...object, removedIn: "1.26", replacement: "autoscaling/v2" });
});
