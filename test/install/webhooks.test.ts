import { beforeAll, describe, expect, it } from "vitest";
import { sharedSandbox } from "../support/cluster.js";
import { startProxy } from "../support/proxy.js";
import {
  api,
  caseFile,
  changed,
  changeOf,
  deadlineAt,
  failure,
  ofKind,
  stackOn,
  widget,
  writesOf,
} from "../support/stack.js";
import { createWebhook } from "../support/webhook.js";

let env;
let other;
beforeAll(async () => {
  env = await sharedSandbox({ webhooks: true });
  other = api(env.cluster);
});

/** A release whose webhook guards its own Service, Deployment, ConfigMap and Widget. */
async function release(name, { admit, resources } = {}) {
  const webhook = await createWebhook({ namespace: name, name: "hook", admit });
  const objects = JSON.parse(
    JSON.stringify(caseFile("webhook-own-objects", "v1")).replaceAll("webhook-own-objects", name),
  );
  const [hook] = ofKind(objects, "ValidatingWebhookConfiguration").webhooks;
  hook.clientConfig = webhook.clientConfig;
  if (resources) hook.rules[0].resources = resources;
  return { webhook, objects, stack: stackOn(env, name) };
}

/** A `report` that does `work` once, the first time that a write is held up by a webhook. */
function whenBlocked(work) {
  const report = ({ detail }) => {
    if (detail?.startsWith("waits for webhook")) report.done ??= work();
  };
  return report;
}

describe("a release with a webhook for its own kind", () => {
  it("installs in one run although the webhook comes up after its Deployment is ready", async () => {
    const { webhook, objects } = await release("late-hook");
    const proxy = await startProxy(env.kubeconfig);
    const report = whenBlocked(() => webhook.listen(env.cluster));
    await stackOn({ ...env, kubeconfig: proxy.kubeconfig }, "late-hook").install(objects, { report });
    expect(report.done).toBeDefined();
    expect(webhook.requests.map(({ kind }) => kind.kind)).toEqual(["Widget"]);
    const order = writesOf(proxy).map(({ path }) => path.split("/").at(-2));
    const at = (plural) => order.indexOf(plural);
    expect(Math.max(at("configmaps"), at("services"))).toBeLessThan(at("deployments"));
    expect(at("deployments")).toBeLessThan(at("validatingwebhookconfigurations"));
    expect(at("validatingwebhookconfigurations")).toBeLessThan(at("widgets"));
    proxy.close();
    webhook.close();
  });

  it("ends at the deadline and names the webhook if it never comes", async () => {
    const { objects, stack } = await release("no-hook");
    await stack.pin(objects);
    const { code, stdout, stderr } = await stack.cli("apply", "--yes", "--timeout", "6s", "-o", "json");
    expect(code).toBe(1);
    expect(stderr).toMatch(
      /error: .*Widget no-hook\/main: it could not be written in time: failed calling webhook "check\.no-hook\.example\.com"/,
    );
    expect(JSON.parse(stdout).changes.filter(({ outcome }) => outcome !== "done")).toMatchObject([
      { kind: "Widget", outcome: "failed" },
    ]);
    expect((await stack.object()).status.currentRevision).toBeUndefined();
  });

  it("never writes the resource while the backend is not ready, and says what waited and why", async () => {
    const { objects, stack } = await release("stuck-hook");
    await env.sandbox.setWorkloads([{ namespace: "stuck-hook", outcome: "waiting", message: "no such image" }]);
    ofKind(objects, "ValidatingWebhookConfiguration").webhooks[0].failurePolicy = "Ignore";
    const isStuck = ({ isBlocked, object }) => isBlocked && object.kind === "Deployment";
    const error = await failure(stack.install(objects, deadlineAt(isStuck, 3000)));
    await env.sandbox.setWorkloads([]);
    expect(error.message).toMatch(
      /Deployment stuck-hook\/operator: it did not become ready in time: 0 of 1 pods available/,
    );
    expect(error.message).toMatch(
      /Available=False[\s\S]*ImagePullBackOff: no such image[\s\S]*waiting for it, and not written: Widget stuck-hook\/main/,
    );
    expect(await other.get(widget("stuck-hook", "main"))).toBeUndefined();
  });

  it("fails at once when the webhook refuses, and before any write if the plan can tell", async () => {
    const admit = ({ object }) => (object?.spec?.size === "huge" ? "too big for us" : undefined);
    const { webhook, objects, stack } = await release("denying", { admit });
    const listening = webhook.listen(env.cluster);
    ofKind(objects, "Widget").spec.size = "huge";
    expect(await failure(stack.install(objects))).toMatchObject({
      code: "denied",
      message: expect.stringContaining("too big for us"),
    });
    await listening;
    ofKind(objects, "Widget").spec.size = "small";
    await stack.install(objects);
    ofKind(objects, "Widget").spec.size = "huge";
    expect((await failure(stack.install(objects))).code).toBe("denied");
    expect((await stack.history()).revisions).toHaveLength(2);
    webhook.close();
  });

  it("rolls back an upgrade whose new webhook never answers", async () => {
    const { objects, stack } = await release("regretted", { resources: ["configmaps"] });
    await stack.install(objects.filter(({ kind }) => kind !== "ValidatingWebhookConfiguration"));
    ofKind(objects, "ConfigMap").data.level = "debug";
    await stack.install(objects);
    await expect
      .poll(() => other.patch(ofKind(objects, "ConfigMap"), {}).catch(({ code }) => code), { timeout: 60_000 })
      .toBe("webhook-unreachable");
    await stack.rollback();
    expect((await other.get(ofKind(objects, "ConfigMap"))).data.level).toBe("info");
  });

  it("keeps its Lease and its records while a webhook of its own that covers them is still starting", async () => {
    const { webhook, objects, stack } = await release("covering");
    const [hook] = ofKind(objects, "ValidatingWebhookConfiguration").webhooks;
    hook.namespaceSelector = undefined;

    hook.rules = [
      {
        apiGroups: ["*"],
        apiVersions: ["*"],
        resources: ["leases", "secrets", "widgets"],
        operations: ["CREATE", "UPDATE"],
      },
    ];
    // It answers only after more renewals have failed than the Lease is trusted for.
    const proxy = await startProxy(env.kubeconfig);
    const renewals = () =>
      proxy.requests.filter(({ method, path }) => method === "PUT" && path.endsWith("/leases/covering")).length;
    const late = expect.poll(renewals, { timeout: 60_000 }).toBeGreaterThan(12);
    try {
      await Promise.all([
        stack.install(objects, { kubeconfig: proxy.kubeconfig }),
        late.then(() => webhook.listen(env.cluster)),
      ]);
      expect(await stack.status()).toMatchObject({ inForce: true });
    } finally {
      await env.kubectl(["delete", "validatingwebhookconfiguration/covering"]);
      proxy.close();
      webhook.close();
    }
  });

  it("plans around a dead webhook, and upgrades its backend although the backend's configuration is blocked", async () => {
    const { webhook, objects, stack } = await release("dead-hook", { resources: ["configmaps", "widgets"] });
    await Promise.all([webhook.listen(env.cluster), stack.install(objects)]);
    webhook.stop();
    ofKind(objects, "ConfigMap").data.level = "debug";
    ofKind(objects, "Deployment").spec.template.spec.containers[0].image = "example.invalid/operator:2";
    const planned = await (await stack.pin(objects)).plan();
    expect(changed(planned)).toEqual(["unknown ConfigMap settings", "update Deployment operator"]);
    expect(changeOf(planned, "ConfigMap").notes[0]).toMatch(/^not checked: .*failed calling webhook/);

    // The webhook answers again only once its new version has been written.
    let repaired;
    await stack.apply({
      report: ({ object, detail }) =>
        object?.kind === "Deployment" && detail === "updated" && (repaired = webhook.listen(env.cluster)),
    });
    await repaired;
    expect((await other.get(ofKind(objects, "ConfigMap"))).data.level).toBe("debug");
    webhook.close();
  });
});

it("holds a resource back for its conversion webhook, and retries until that answers", async () => {
  const name = "converting";
  const webhook = await createWebhook({ namespace: name, name: "hook" });
  const objects = JSON.parse(
    JSON.stringify(caseFile("conversion-webhook", "v1")).replaceAll("conversion-webhook", name),
  );
  objects[1].spec.conversion.webhook.clientConfig = webhook.clientConfig;
  const wanted = { ...widget(name, "main"), apiVersion: `${name}.example.com/v2` };
  let listening;
  const report = ({ detail }) =>
    detail === "waits for conversion webhook" && (listening ??= webhook.listen(env.cluster));
  const stack = stackOn(env, name);
  await stack.install([...objects, webhook.service, wanted], { report });
  expect(listening).toBeDefined();

  // With the webhook down the resource cannot even be read, and that must not stop the run that repairs it.
  webhook.stop();
  listening = undefined;
  wanted.spec.size = "large";
  await stack.install([...objects, webhook.service, wanted], { report });
  expect(listening).toBeDefined();
  expect((await other.get(widget(name, "main"))).spec).toEqual(wanted.spec);
  await env.kubectl(["delete", "crd", `widgets.${name}.example.com`]);
  webhook.close();
});
