import { expect, onTestFinished, test } from "vitest";
import { builtinType, CRDS, deleteObject, getObject, NAMESPACES } from "../../src/kube/resources.js";
import { defineWidgets, put } from "../kube/widgets.js";
import { sharedSandbox } from "../support/cluster.js";
import { createWebhook } from "../support/webhook.js";

const CONFIGURATIONS = builtinType("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration");

/** Has a webhook, which is not yet up, admit the Secrets of one namespace. */
async function guardSecrets({ cluster }, namespace, admit) {
  const webhook = await createWebhook({ namespace, admit });
  await put(cluster, { type: NAMESPACES }, namespace);
  const entry = {
    name: "secrets.sandbox.test",
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    clientConfig: webhook.clientConfig,
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": namespace } },
    rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["secrets"], operations: ["CREATE", "UPDATE"] }],
  };
  await put(cluster, { type: CONFIGURATIONS }, namespace, { webhooks: [entry] });
  onTestFinished(() => deleteObject(cluster, { type: CONFIGURATIONS, name: namespace }).finally(webhook.close));
  const write = (name) => put(cluster, { type: builtinType("v1", "Secret"), namespace }, name, {}, { dryRun: true });
  return { webhook, write };
}

test("admission webhooks are not called by default", async () => {
  const shared = await sharedSandbox();
  const { webhook, write } = await guardSecrets(shared, "hooks-off", () => "never");
  await shared.kubectl(["apply", "-f", "-"], webhook.service);
  await webhook.listen(shared.cluster);
  expect((await write("free")).metadata.name).toBe("free");
  expect(webhook.requests).toEqual([]);
});

test("with webhooks on, a write fails until the webhook is up, which then changes or refuses it", async () => {
  const shared = await sharedSandbox({ webhooks: true });
  const { webhook, write } = await guardSecrets(shared, "hooks-on", ({ name }) =>
    name === "bad" ? "not that one" : [{ op: "add", path: "/metadata/labels", value: { seen: "yes" } }],
  );
  const outcome = (name) =>
    expect.poll(
      () =>
        write(name).then(
          ({ metadata }) => metadata.labels,
          ({ code }) => code,
        ),
      { timeout: 30_000 },
    );
  await outcome("good").toBe("webhook-unreachable");
  await Promise.all([webhook.listen(shared.cluster), shared.kubectl(["apply", "-f", "-"], webhook.service)]);
  await outcome("good").toEqual({ seen: "yes" });
  await outcome("bad").toBe("denied");
  webhook.stop();
  await outcome("good").toBe("webhook-unreachable");
});

test("a conversion webhook is called, also with admission webhooks off", async () => {
  const { cluster, kubectl } = await sharedSandbox();
  const convert = (object, apiVersion) => ({ ...object, spec: { convertedTo: apiVersion } });
  const webhook = await createWebhook({ namespace: "default", name: "sandbox-conversion", convert });
  await kubectl(["apply", "-f", "-"], webhook.service);
  await webhook.listen(cluster);
  onTestFinished(() => kubectl(["delete", CRDS.plural, "widgets.conversion.sandbox.test"]).finally(webhook.close));
  const conversion = {
    strategy: "Webhook",
    webhook: { clientConfig: webhook.clientConfig, conversionReviewVersions: ["v1"] },
  };
  const type = await defineWidgets(cluster, "conversion.sandbox.test", { versions: ["v1", "v2"], conversion });
  await put(cluster, { type }, "a");
  const apiVersion = "conversion.sandbox.test/v2";
  expect((await getObject(cluster, { type: { ...type, apiVersion }, name: "a" })).spec).toEqual({
    convertedTo: apiVersion,
  });
});
