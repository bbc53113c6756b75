import { afterAll, expect, it, onTestFinished } from "vitest";
import { outdated } from "../../src/operations/outdated.js";
import { render } from "../../src/operations/render.js";
import { update } from "../../src/operations/update.js";
import { archive } from "../support/charts.js";
import { snapshot } from "../support/files.js";
import { repository } from "../support/git.js";
import { fixture } from "../support/paths.js";
import { project, pulledProject } from "../support/project.js";
import { startUpstream } from "../support/upstream.js";

const chartFiles = snapshot(fixture("build-numbers", "app"));
const release = (version) =>
  archive({ ...chartFiles, "Chart.yaml": chartFiles["Chart.yaml"].replace("1.0.0", version) });
const upstream = await startUpstream({
  "/index.yaml": snapshot(fixture("build-numbers", "site"))["index.yaml"],
  "/app-1.4.0+r1.tgz": release("1.4.0+r1"),
  "/app-1.4.0+r2.tgz": release("1.4.0+r2"),
});
afterAll(() => upstream.close());

it("lists a chart's newer build, updates to it, and pulls exactly the build that is named", async () => {
  const dir = await pulledProject({
    operators: { app: { version: "1.4.0+r1", helm: { repo: upstream.url, chart: "app" } } },
  });
  const pulled = () => render({ dir })[0].data.chart;
  expect(pulled()).toBe("1.4.0+r1");
  expect(await outdated({ dir })).toMatchObject([{ status: "outdated", newer: ["1.4.0+r2"] }]);
  expect((await update({ dir })).updated).toMatchObject([{ from: "1.4.0+r1", to: "1.4.0+r2" }]);
  expect(pulled()).toBe("1.4.0+r2");
  expect(await outdated({ dir })).toMatchObject([{ status: "current" }]);
  await update({ dir, name: "app", version: "1.4.0+r1" });
  expect(pulled()).toBe("1.4.0+r1");
});

it("orders the builds in OCI tags by number", async () => {
  const tags = JSON.stringify({ tags: ["1.4.0_r1", "1.4.0_r10", "1.4.0_r2", "1.4.0_r9", "1.4.0"] });
  const registry = await startUpstream({ "/v2/team/app/tags/list": tags });
  onTestFinished(() => registry.close());
  const host = new URL(registry.url).host;
  const operators = {
    artifact: { version: "1.4.0+r2", oci: { ref: `${host}/team/app:{version}` } },
    chart: { version: "1.4.0+r2", helm: { repo: `oci://${host}/team`, chart: "app" } },
  };
  const newer = ["1.4.0+r10", "1.4.0+r9"];
  expect(await outdated({ dir: project({ operators }) })).toMatchObject([{ newer }, { newer }]);
});

it("warns of builds that have no order, and does not offer them", async () => {
  const repo = repository({ "v1.4.0+1a2b3c4": {}, "v1.4.0+9f8e7d6": {} });
  const dir = project({ operators: { app: { version: "v1.4.0+1a2b3c4", git: { repo, ref: "{version}" } } } });
  const events = [];
  expect(await outdated({ dir, report: (event) => events.push(event) })).toMatchObject([{ newer: [] }]);
  expect(events).toEqual([{ type: "warning", message: expect.stringMatching(/cannot tell.*: v1\.4\.0\+9f8e7d6$/) }]);
});
