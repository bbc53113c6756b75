import { expect, it } from "vitest";
import { deleteObject } from "../../src/kube/resources.js";
import { plan } from "../../src/operations/plan.js";
import { lading } from "../support/cli.js";
import { controlledSandbox, deploymentAt } from "../support/controller.js";
import { BENCH_STACK, hasCorpus } from "../support/paths.js";
import { corpusOperator, pulledProject } from "../support/project.js";
import { hasRegistry, loginEnv, startRegistry } from "../support/registry.js";

it.skipIf(!hasCorpus || !hasRegistry)(
  "installs the bench stack from a registry, upgrades Knative and repairs a deleted Deployment",
  { timeout: 600_000 },
  async ({ onTestFinished }) => {
    // Every release of the bench stack ships the Secrets that its pods require, or marks them optional.
    const [box, registry] = await Promise.all([controlledSandbox({ strictPods: true }), startRegistry()]);
    onTestFinished(() => Promise.all([box.stop(), registry.stop()]));
    const env = loginEnv();
    await box.start({ env });
    async function deploy(knative) {
      const pins = Object.entries({ ...BENCH_STACK, "knative-serving": { version: knative } });
      const operators = Object.fromEntries(
        pins.map(([name, pin]) => [name, { ...pin, ...corpusOperator(name, pin.version) }]),
      );
      const dir = await pulledProject({ name: "bench", operators });
      await box.kubectl(["apply", "-f", "-"], (await lading(["push", "-C", dir, registry.host], { env })).stdout);
      await box.kubectl(["wait", "--for=condition=Ready", "stack/bench", "--timeout=240s"]);
      return dir;
    }
    const activator = deploymentAt("knative-serving", "activator");
    const version = (deployment) => deployment?.metadata.labels["app.kubernetes.io/version"];

    await deploy("v1.15.0");
    expect(version(await box.get(activator))).toBe("1.15.0");
    const dir = await deploy("v1.22.1");
    expect(version(await box.get(activator))).toBe("1.22.1");
    await deleteObject(box.cluster, activator);
    await box.until(activator, (deployment) => version(deployment) === "1.22.1");
    expect((await box.verdict("bench")).status.currentRevision).toMatch(/^2-/);
    expect(await plan({ dir, kubeconfig: box.kubeconfig })).toMatchObject({ hasChanges: false });
  },
);
