import { expect, it, vi } from "vitest";
import { createLimiter } from "../../src/base/async/concurrency.js";
import { apply } from "../../src/operations/apply.js";
import { uninstall } from "../../src/operations/uninstall.js";
import { runProgram } from "../../src/tools/run.js";
import { fixtureChart, HELMS_ON_CLUSTER, helmProgram, inFolder } from "../support/charts.js";
import { sharedSandbox } from "../support/cluster.js";
import { folder } from "../support/files.js";
import { pulledProject, repull } from "../support/project.js";

const serially = createLimiter(1);

/** Pulls with this Helm. The variable is the whole process's, so one pull runs at a time. */
const withHelm = (version, pull) =>
  serially(async () => {
    vi.stubEnv("LADING_HELM", await helmProgram(version));
    return pull().finally(() => vi.unstubAllEnvs());
  });

/** The control plane is shared, so each test has its own group, and its own names outside its namespace. */
const renamed = (files, name) =>
  inFolder(
    Object.fromEntries(
      Object.entries(files).map(([path, text]) => [
        path,
        text
          .replaceAll("charts.example.com", `${name}.example.com`)
          .replace(/(other|stray)-namespace|gate(?=\nwebhooks)/g, name),
      ]),
    ),
  );

it.concurrent.each(HELMS_ON_CLUSTER)(
  "runs a chart's hooks in their phases and keeps its CRDs, under Helm %s",
  async (version) => {
    const { kubeconfig, kubectl } = await sharedSandbox();
    const name = `hooks-${version}`;
    const files = renamed(fixtureChart("crds-and-hooks"), name);
    const dir = await withHelm(version, () =>
      pulledProject({ name, operators: { demo: { namespace: name, helm: { chart: "chart" } } } }, files),
    );
    async function doneBy(operation) {
      const done = [];
      const report = ({ object, state }) =>
        state === "done" && /Job|ServiceAccount|Pod/.test(object.kind) && done.push(object.name);
      await operation({ dir, kubeconfig, report });
      return done;
    }
    expect(await doneBy(apply)).toEqual(["prepare", "no-namespace", "check"]);
    expect(await kubectl(["get", "serviceaccount/no-namespace", "-n", name, "-o", "name"])).toContain("no-namespace");
    expect(await doneBy(apply)).not.toContain("prepare");

    await withHelm(version, () =>
      repull(dir, undefined, {
        "chart/Chart.yaml": files["chart/Chart.yaml"].replace("version: 0.1.0", "version: 0.2.0"),
      }),
    );
    expect((await doneBy(apply)).filter((one) => one !== "no-namespace")).toEqual(["prepare"]);
    expect(await doneBy(uninstall)).toEqual(["wipe", "no-namespace"]);
    const crds = (await kubectl(["get", "crds", "-o", "name"])).match(new RegExp(`\\w+(?=\\.${name}\\.)`, "g"));
    expect(crds).toEqual(["bolts", "nuts", "washers"]);
  },
);

it("adopts what `helm install` made, with the secrets that it generated", async () => {
  const { kubeconfig, kubectl } = await sharedSandbox();
  const name = "from-helm";
  const config = { name, operators: { demo: { namespace: name, volatile: true, helm: { chart: "chart" } } } };
  const dir = await pulledProject(config, renamed(fixtureChart("random-secrets"), name));
  const env = { HOME: folder(), KUBECONFIG: kubeconfig };
  const args = ["install", "demo", "./chart", "--namespace", name, "--create-namespace"];
  const { code, stderr } = await runProgram(await helmProgram("3"), args, { cwd: dir, env });
  expect(code, stderr).toBe(0);
  const made = () =>
    kubectl([
      "get",
      "-n",
      name,
      "secret/gate-login",
      "secret/gate-ca",
      "deployment/gate",
      "-o",
      "jsonpath={.items[*].data} {.items[2].spec.template}",
    ]);
  const before = await made();
  expect(before).toContain("tls.key");
  await apply({ dir, kubeconfig, adopt: true });
  expect(await made()).toBe(before);
  await uninstall({ dir, kubeconfig });
});
