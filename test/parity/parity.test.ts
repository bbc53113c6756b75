import { readdirSync } from "node:fs";
import { basename } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { mapLimited } from "../../src/base/async/concurrency.js";
import { withValueAt } from "../../src/base/json.js";
import { folder } from "../support/files.js";
import { fixture } from "../support/paths.js";
import { ALLOWED, type Context, classify } from "./allowed.js";
import { compare, describeDifference } from "./compare.js";
import { record } from "./record.js";
import { prepareScenario } from "./scenario.js";
import { readSubject } from "./subject.js";
import { helmTool, ladingLibrary, ladingTool } from "./tools.js";

const FOLDERS = [
  ...readdirSync(fixture("parity")).flatMap((name) => (name.includes(".") ? [] : fixture("parity", name))),
  ...["crds-and-hooks", "random-secrets", "renderer-drift"].map((name) => fixture("helm", name)),
];

const runs = new Map<string, Context>();

beforeAll(async () => {
  const scenarios = await mapLimited(FOLDERS, 4, (path) => prepareScenario(readSubject(path), folder()));
  const byHelm = await record(helmTool, scenarios, 120);
  const byLading = await record(ladingTool(ladingLibrary), scenarios, 120);
  for (const [index, scenario] of scenarios.entries())
    runs.set(scenario.name, { scenario, helm: byHelm[index], lading: byLading[index] });
}, 600_000);

const verdictOn = (run: Context) => classify(compare(run.helm, run.lading), run);

it.each(FOLDERS.map((path) => basename(path)))("%s goes through its life as under Helm", (name) => {
  const run = runs.get(name);
  expect(verdictOn(run).unexpected.map(describeDifference)).toEqual([]);
  const failed = Object.keys(run.helm).filter((stage) => run.helm[stage].outcome.error);
  // Its pre-upgrade hook is made to fail, so no revision is left to go back to but the first.
  expect(failed).toEqual(name === "hook-guards-crd" ? ["change", "upgrade"] : []);
});

it("allows no difference that these charts do not show", () => {
  const seen = [...runs.values()].flatMap((run) => [...verdictOn(run).allowed]);
  expect(ALLOWED.map(({ name }) => name).filter((name) => !seen.includes(name))).toEqual([]);
});

it("sees hooks from their creation to their deletion, and where the other objects come among them", () => {
  const { hookEvents, writtenAfter } = runs.get("lifecycle").helm.install;
  expect(hookEvents.slice(0, 6)).toEqual([
    "create ServiceAccount/lifecycle/z-pre",
    "create ConfigMap/lifecycle/pre",
    "create Pod/lifecycle/pre",
    "end Pod/lifecycle/pre",
    "delete Pod/lifecycle/pre",
    "delete ServiceAccount/lifecycle/z-pre",
  ]);
  expect(writtenAfter["StatefulSet.apps/lifecycle/db"]).toBe("end Pod/lifecycle/pre");
});

describe("the comparison notices", () => {
  const SETTINGS = "ConfigMap/lifecycle/settings";
  const GATE = "Deployment.apps/revision-restart/gate";
  const placeholder = Buffer.from("<volatile:db/password>").toString("base64");

  it.each([
    ["a field", "lifecycle", ["change", "objects", SETTINGS, "data", "level"], "info", "field"],
    ["a missing object", "lifecycle", ["rollback", "objects", SETTINGS], undefined, "object"],
    ["a recreated object", "lifecycle", ["upgrade", "objects", SETTINGS, "metadata", "uid"], "new", "recreated"],
    ["a missing hook", "lifecycle", ["upgrade", "hookEvents", 0], undefined, "hook"],
    [
      "a deleted hook's content",
      "lifecycle",
      ["upgrade", "hooks", "Pod/lifecycle/pre", "spec", "hostname"],
      "x",
      "field",
    ],
    ["an object written too early", "lifecycle", ["install", "writtenAfter", SETTINGS], "no hook", "position"],
    ["a failure", "lifecycle", ["rollback", "outcome", "error"], "refused", "outcome"],
    ["data that is kept unannounced", "lifecycle", ["uninstall", "outcome", "kept"], [], "object"],
    [
      "a placeholder",
      "render-placeholder",
      ["install", "objects", "Secret/render-placeholder/db", "data", "password"],
      placeholder,
      "field",
    ],
    [
      "a missing restart",
      "revision-restart",
      ["change", "objects", GATE, "spec", "template", "metadata", "annotations", "restart-with-release"],
      "1",
      "restart",
    ],
  ])("%s", (_, name, path, value, type) => {
    const run = runs.get(name);
    const { unexpected } = verdictOn({ ...run, lading: withValueAt(run.lading, path, value) });
    expect(unexpected).toContainEqual(expect.objectContaining({ stage: path[0], type }));
  });
});
