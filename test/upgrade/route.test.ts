import { describe, expect, it } from "vitest";
import { route } from "../../src/operations/route.js";
import { archive, chart, configMap as template } from "../support/charts.js";
import { lading } from "../support/cli.js";
import { crdWith } from "../support/crds.js";
import { snapshot } from "../support/files.js";
import { failure } from "../support/objects.js";
import { pulledProject } from "../support/project.js";
import { startUpstream } from "../support/upstream.js";
import { flowSchema, pinned, releasesOf, titlesOf } from "./support.js";

const MINORS = ["1.0.0", "1.0.1", "1.1.0", "1.1.2", "1.2.0", "1.3.0"];
const routeOf = (dir, options = {}) => route({ dir, cluster: false, ...options });

describe("route", () => {
  it("puts operators and Kubernetes in an order that keeps every rule, and changes no file", async () => {
    const requires = [
      { versions: "<1.2", kubernetes: "<1.33" },
      { versions: ">=1.2", kubernetes: ">=1.32", operators: { base: ">=1.3" } },
    ];
    const operators = {
      app: pinned("app", "1.0.0", { maxMinors: 1, latestPatchFirst: true, requires }),
      base: pinned("base", "1.0.0", { stops: [{ version: "1.1", reason: "migrate the stored objects" }] }),
    };
    const files = { ...releasesOf("app", MINORS), ...releasesOf("base", MINORS) };
    const cwd = await pulledProject({ kubernetes: "1.31", operators }, files);
    const before = snapshot(cwd);
    const { code, stdout } = await lading(["route", "--kubernetes", "1.33", "-o", "json"], { cwd });
    const { steps } = JSON.parse(stdout);
    expect([code, ...titlesOf(steps)]).toEqual([
      0,
      "app 1.0.0 1.0.1",
      "app 1.0.1 1.1.2",
      "base 1.0.0 1.1.2",
      "base 1.1.2 1.3.0",
      "Kubernetes 1.31 1.32",
      "app 1.1.2 1.2.0",
      "app 1.2.0 1.3.0",
      "Kubernetes 1.32 1.33",
    ]);
    expect([steps[3].before, steps[4].kubernetes]).toEqual([["migrate the stored objects"], true]);
    expect(snapshot(cwd)).toEqual(before);

    expect((await lading(["route", "app"], { cwd })).stdout).toBe(`A route of 2 steps.

Steps
  1. app 1.0.0 → 1.0.1
  2. app 1.0.1 → 1.1.2

Below their newest version
  app ends at 1.1.2: app 1.2.0 needs Kubernetes >=1.32, not 1.31
`);
  });

  it("moves an operator that was not named only as far as the API that a named one needs", async () => {
    const gateway = (version) => [
      crdWith("net.example.com", "Gateway", {}, { version: { name: version < "1.2" ? "v1beta1" : "v1" } }),
    ];
    const requires = [{ versions: ">=1.1", apis: ["net.example.com/v1/Gateway"] }];
    const dir = await pulledProject(
      { operators: { app: pinned("app", "1.0.0", { requires }), net: pinned("net", "1.0.0") } },
      { ...releasesOf("app", MINORS), ...releasesOf("net", MINORS, gateway) },
    );
    expect(titlesOf((await routeOf(dir, { operators: ["app"] })).steps)).toEqual([
      "net 1.0.0 1.2.0",
      "app 1.0.0 1.3.0",
    ]);
  });

  it("waits for the Kubernetes that brings a required API, and says which APIs it has to assume", async () => {
    const apis = ["resource.k8s.io/v1", "absent.example.com/v1"];
    const operators = { app: pinned("app", "1.0.0", { requires: [{ versions: ">=1.1", apis }] }) };
    const dir = await pulledProject({ kubernetes: "1.33", operators }, releasesOf("app", ["1.0.0", "1.1.0"]));
    const { steps, warnings } = await routeOf(dir, { kubernetes: "1.34" });
    expect(titlesOf(steps)).toEqual(["Kubernetes 1.33 1.34", "app 1.0.0 1.1.0"]);
    expect(warnings).toEqual([expect.stringContaining("app 1.1.0 needs absent.example.com/v1, which no operator")]);
  });

  it("keeps to holds and update policies, and exits 3 with the removed API if one is in the way", async () => {
    const files = releasesOf("app", MINORS, (version) => [flowSchema("app", version < "1.2" ? "v1beta3" : "v1")]);
    const projectWith = (rest) =>
      pulledProject({ kubernetes: "1.31", operators: { app: pinned("app", "1.0.0", undefined, rest) } }, files);
    const free = await routeOf(await projectWith({}), { kubernetes: "1.32" });
    expect(titlesOf(free.steps)).toEqual(["app 1.0.0 1.3.0", "Kubernetes 1.31 1.32"]);

    const cwd = await projectWith({ hold: "waiting for the audit" });
    const { code, stdout } = await lading(["route", "--kubernetes", "1.34"], { cwd });
    expect([code, stdout.replace(/\s+/g, " ")]).toEqual([
      3,
      expect.stringContaining(
        "There is no route to Kubernetes 1.34. ✗ app 1.0.0 has FlowSchema app as flowcontrol.apiserver.k8s.io/v1beta3, which Kubernetes 1.32 removed. Its replacement is flowcontrol.apiserver.k8s.io/v1",
      ),
    ]);
    expect(stdout).toContain("app ends at 1.0.0: it is on hold: waiting for the audit");

    const narrow = await routeOf(await projectWith({ update: { allow: "patch" } }), { kubernetes: "1.32" });
    expect(narrow).toMatchObject({ found: false, steps: [], blockers: [{ api: { removedIn: "1.32" } }] });
    expect(titlesOf(narrow.partial)).toEqual(["app 1.0.0 1.0.1"]);
  });

  it("names a gap in upstream's versions", async () => {
    const operators = { app: pinned("app", "1.0.0", { maxMinors: 1 }) };
    const { blockers } = await routeOf(await pulledProject({ operators }, releasesOf("app", ["1.0.0", "1.2.0"])));
    expect(blockers.map(({ message }) => message)).toEqual([
      "app: 1.0.0 to 1.2.0 is 2 minor versions, and one step may cross 1, and there is no version between them",
    ]);
  });

  it("renders a chart for each Kubernetes, and goes by its kubeVersion", async ({ onTestFinished }) => {
    const limits = { "1.0.0": "<1.33.0-0", "2.0.0": ">=1.32.0-0" };
    const flow = JSON.stringify(flowSchema("app", "VERSION")).replace(
      "VERSION",
      '{{ semverCompare ">=1.32-0" .Capabilities.KubeVersion.Version | ternary "v1" "v1beta3" }}',
    );
    const charts = Object.entries(limits).map(([version, limit]) => [
      `/${version}.tgz`,
      archive(chart({ a: template("a", ""), flow }, { version: `${version}\nkubeVersion: "${limit}"` })),
    ]);
    // The index does not give the limits, so they show only when a chart is pulled.
    const demo = Object.keys(limits).map((version) => ({ name: "demo", version, urls: [`${version}.tgz`] }));
    const upstream = await startUpstream({ "/index.yaml": { entries: { demo } }, ...Object.fromEntries(charts) });
    onTestFinished(upstream.close);
    const operators = { app: { version: "1.0.0", namespace: "app", helm: { repo: upstream.url, chart: "demo" } } };
    const { steps } = await routeOf(await pulledProject({ kubernetes: "1.31", operators }), { kubernetes: "1.33" });
    expect(titlesOf(steps)).toEqual(["Kubernetes 1.31 1.32", "app 1.0.0 2.0.0", "Kubernetes 1.32 1.33"]);
  });

  it.each([
    [{ operators: ["ap"] }, "there is no operator named ap"],
    [{ kubernetes: "1.30" }, "the project is for Kubernetes 1.31, which cannot go down to 1.30"],
    [{ kubernetes: "latest" }, "expected a"],
  ])("refuses %j", async (options, message) => {
    const config = { kubernetes: "1.31", operators: { app: pinned("app", "1.0.0") } };
    const dir = await pulledProject(config, releasesOf("app", MINORS));
    expect((await failure(routeOf(dir, options))).message).toContain(message);
  });
});

it("validate and pull name an API that the Kubernetes version has removed", async () => {
  const config = { kubernetes: "1.31", operators: { app: pinned("app", "1.0.0") } };
  const old = flowSchema("mine", "v1beta3");
  const cwd = await pulledProject(config, { ...releasesOf("app", ["1.0.0"], () => [old]), "own.yaml": old });
  const removal = "v1beta3, which Kubernetes 1.32 removed. Its replacement is flowcontrol.apiserver.k8s.io/v1";
  expect((await lading(["validate", "own.yaml"], { cwd })).code).toBe(0);
  const { code, stdout } = await lading(["validate", "own.yaml", "--kubernetes", "1.32"], { cwd });
  expect([code, stdout]).toEqual([3, expect.stringMatching(`own.yaml:1.*FlowSchema mine.*${removal}`)]);
  const moved = await pulledProject(
    { ...config, kubernetes: "1.32" },
    releasesOf("app", ["1.0.0"], () => [old]),
  );
  expect((await lading(["pull"], { cwd: moved })).stderr.replace(/\s+/g, " ")).toContain(removal);
});
