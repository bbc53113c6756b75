import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import jsonata from "jsonata";
import { expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { runProgram } from "../../src/tools/run.js";
import { folder } from "../support/files.js";
import { commit, GIT_ENV, repository } from "../support/git.js";
import { root } from "../support/paths.js";
import { startUpstream } from "../support/upstream.js";

const text = readFileSync(join(root, "docs/renovate.json"), "utf8");
const [manager] = JSON.parse(text).customManagers;

it("finds each kind of pin that has a list of versions, and leaves out those on hold", async () => {
  const config = parse(`operators:
  chart: { version: 1.0.0, helm: { repo: "https://charts.example/", chart: demo } }
  registry: { version: 1.0.0, helm: { repo: "oci://registry.example/charts", chart: demo } }
  direct: { version: 1.0.0, helm: { chart: "oci://registry.example/demo" } }
  release: { version: 1.25.2, urls: ["https://github.com/acme/db/releases/download/v{version}/db.yaml"] }
  plain: { version: v1.2.0, urls: ["https://github.com/acme/web/releases/download/{version}/web.yaml"] }
  tagged: { version: v1.0.0, git: { repo: "https://git.example/a.git" } }
  held: { version: 1.0.0, hold: the audit, helm: { repo: "https://charts.example", chart: demo } }
  local: { version: 1.0.0, helm: { chart: ./chart } }
  elsewhere: { version: 1.0.0, urls: ["https://files.example/{version}.yaml"] }
  own: { path: manifests }
`);
  const found = await jsonata(manager.matchStrings[0]).evaluate(config);
  expect([...found].map(({ depName, datasource, packageName }) => `${depName} ${datasource} ${packageName}`)).toEqual([
    "chart helm demo",
    "registry docker registry.example/charts/demo",
    "direct docker registry.example/demo",
    "release github-releases acme/db",
    "plain github-releases acme/web",
    "tagged git-tags https://git.example/a.git",
  ]);
  const versionOf = (at, tag) => new RegExp(found[at].extractVersion).exec(tag)?.groups.version;
  expect([versionOf(3, "v1.30.0"), versionOf(4, "v1.3.0"), versionOf(4, "chart-9.0.0")]).toEqual([
    "1.30.0",
    "v1.3.0",
    undefined,
  ]);
});

// Renovate is some 800 packages, so this runs only where LADING_RENOVATE names the folder of an installed one.
it.skipIf(!process.env.LADING_RENOVATE)(
  "has the real Renovate propose a branch for each operator, and edit the right line",
  async () => {
    const entries = { demo: ["1.0.0", "1.1.0"].map((version) => ({ version, urls: [`demo-${version}.tgz`] })) };
    const upstream = await startUpstream(folder({ "index.yaml": JSON.stringify({ apiVersion: "v1", entries }) }));
    onTestFinished(() => upstream.close());
    const entry = `\n    version: 1.0.0\n    helm: { repo: "${upstream.url}", chart: demo }\n`;
    const config = `name: a\noperators:\n  first:${entry}  second:${entry}`;
    const dir = repository();
    commit(dir, { "lading.yaml": config, "renovate.json": text });

    const dist = join(process.env.LADING_RENOVATE, "dist");
    const env = {
      PATH: process.env.PATH,
      HOME: folder(),
      ...GIT_ENV,
      HTTPS_PROXY: "http://127.0.0.1:1",
      LOG_LEVEL: "debug",
      LOG_FORMAT: "json",
    };
    const run = (script, ...args) => runProgram(process.execPath, [join(dist, script), ...args], { cwd: dir, env });
    expect(await run("config-validator.js", "renovate.json")).toMatchObject({ code: 0 });
    const { stdout } = await run("renovate.js", "--platform=local", `--base-dir=${folder()}`);
    const logs = stdout.split("\n").flatMap((line) => (line.startsWith("{") ? JSON.parse(line) : []));
    const [{ deps, ...file }] = logs.find(({ msg }) => msg === "packageFiles with updates").config.jsonata;
    expect(
      deps.flatMap(({ updates }) => updates.map(({ branchName, newValue }) => `${branchName} ${newValue}`)),
    ).toEqual(["renovate/first-1.x 1.1.0", "renovate/second-1.x 1.1.0"]);

    // On the local platform Renovate only looks versions up, so the function that edits the file is called by itself.
    const load = createRequire(`${dist}/`);
    load("./config/global.js").GlobalConfig.set({ localDir: dir });
    const upgrade = {
      ...manager,
      ...file,
      ...deps[1],
      ...deps[1].updates[0],
      manager: "jsonata",
      depIndex: 1,
      autoReplaceGlobalMatch: true,
    };
    const edited = await load("./workers/repository/update/branch/auto-replace.js").doAutoReplace(
      upgrade,
      config,
      false,
    );
    expect(edited).toBe(config.replace("second:\n    version: 1.0.0", "second:\n    version: 1.1.0"));
  },
);
