import { join } from "node:path";
import { expect, it } from "vitest";
import { readCatalog } from "../../src/project/catalog/catalog.js";
import { runProgram } from "../../src/tools/run.js";
import { archive, helmProgram } from "../support/charts.js";
import { lading } from "../support/cli.js";
import { freshSandbox } from "../support/cluster.js";
import { folder } from "../support/files.js";
import { startInternet } from "../support/internet.js";
import { chartsFor, configIn } from "./support.js";

// Its own control plane: an import without names takes the releases of other tests too.
it("an import without names starts a project with every release, and finds their chart in the catalog", async ({
  onTestFinished,
}) => {
  const { repo, chart } = readCatalog().get("cilium").entry.helm;
  const files = { ...chartsFor("new").manager, "Chart.yaml": `apiVersion: v2\nname: ${chart}\nversion: 1.2.0\n` };
  const { host } = new URL(repo);
  const index = { apiVersion: "v1", entries: { [chart]: [{ name: chart, version: "1.2.0", urls: ["chart.tgz"] }] } };
  const internet = await startInternet([host], {
    [`${host}/index.yaml`]: JSON.stringify(index),
    [`${host}/chart.tgz`]: archive(files),
  });
  onTestFinished(() => internet.close());
  const box = await freshSandbox();
  onTestFinished(() => box.stop());
  const env = { KUBECONFIG: box.kubeconfig, HELM_REPOSITORY_CONFIG: join(folder(), "none.yaml") };
  for (const name of ["first", "second"]) {
    const args = ["install", name, folder(files), "--namespace", name, "--create-namespace"];
    const { code, stderr } = await runProgram(await helmProgram("4"), args, { env: { ...process.env, ...env } });
    expect(code, stderr).toBe(0);
  }

  const dir = folder();
  const { code, stdout, stderr } = await lading(["import"], { cwd: dir, env: { ...env, ...internet.env } });
  expect(code, stdout + stderr).toBe(0);
  const entry = (namespace) => ({ version: "1.2.0", namespace, helm: { repo, chart } });
  expect(configIn(dir).operators).toMatchObject({ first: entry("first"), second: entry("second") });
});
