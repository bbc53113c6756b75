import { readFileSync } from "node:fs";
import { beforeAll, describe, expect, it } from "vitest";
import { chart, inFolder } from "../support/charts.js";
import { sharedSandbox } from "../support/cluster.js";
import { untilEstablished } from "../support/crds.js";
import { writeFiles } from "../support/files.js";
import { encryptManifests, secret } from "../support/sops.js";
import { api, deployment, eventually, failure, job, namespace, widget, widgetCrd } from "../support/stack.js";
import { createWebhook } from "../support/webhook.js";
import { replayArgo, replayFlux } from "./replay.js";
import { exported, objectsIn, projectOf } from "./support.js";

let box;
let others;
beforeAll(async () => {
  box = await sharedSandbox({ webhooks: true });
  others = api(box.cluster);
});

/**
 * An operator whose webhook gives each Widget a size, with one Widget of its own, and a second operator with another. The
 * webhook is down until the tool waits for its Deployment. With `isLate`, it has no rules until then either, like Knative's.
 */
async function platform(name, isLate, onTestFinished) {
  const webhook = await createWebhook({
    namespace: name,
    admit: () => [{ op: "add", path: "/spec/size", value: "defaulted" }],
  });
  onTestFinished(() => webhook.close());
  const rules = [{ apiGroups: [`${name}.example.com`], apiVersions: ["*"], resources: ["*"], operations: ["CREATE"] }];
  const configuration = (more) => ({
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "MutatingWebhookConfiguration",
    metadata: { name },
    webhooks: [
      {
        name: "default.example.com",
        admissionReviewVersions: ["v1"],
        sideEffects: "None",
        clientConfig: webhook.clientConfig,
        ...more,
      },
    ],
  });
  const service = { ...webhook.service, spec: { ...webhook.service.spec, selector: { app: "webhook" } } };
  const widgets = [widget(name, "own", {}), widget(name, "users", {})];
  const dir = await projectOf({
    operator: [
      namespace(name),
      widgetCrd(name),
      service,
      deployment(name, "webhook"),
      configuration(isLate ? {} : { rules }),
      widgets[0],
    ],
    team: { objects: [widgets[1]], needs: ["operator"] },
  });
  await box.setWorkloadsIn(name, { outcome: "unready" });
  // The server learns of a webhook's rules a moment after they are stored. A tool's own requests take longer than that.
  const probe = () => box.kubectl(["create", "--dry-run=server", "-o=json", "-f", "-"], widget(name, "probe", {}));
  async function onWait() {
    await webhook.listen(box.cluster);
    if (isLate) await others.apply(configuration({ rules }), "webhook");
    await eventually(async () => (await probe()).includes("defaulted"));
    await box.setWorkloadsIn(name);
  }
  const sizes = () => Promise.all(widgets.map(async (one) => (await others.get(one))?.spec.size));
  return { dir, onWait, sizes };
}

const REPLAYS = {
  argocd: {
    ordered: (dir, onWait) => replayArgo(box, exported(dir, "argocd").objects, onWait),
    unordered(dir, onWait) {
      const { objects } = exported(dir, "argocd");
      for (const { metadata } of objects) delete metadata.annotations["argocd.argoproj.io/sync-wave"];
      return replayArgo(box, objects, onWait);
    },
  },
  flux: {
    ordered: (dir, onWait) => replayFlux(box, dir, exported(dir, "flux").control, onWait),
    unordered(dir, onWait) {
      const files = {
        "all/all.yaml": exported(dir, "flux").objects,
        "all/kustomization.yaml": "resources: [all.yaml]",
      };
      const one = { metadata: { name: "all" }, spec: { path: "all", wait: true } };
      return replayFlux(box, writeFiles(dir, files), [one], onWait);
    },
  },
};

describe.each(["argocd", "flux"])("in the order of %s", (tool) => {
  it.for([false, true])("an export installs in one pass, with late rules: %s", async (isLate, { onTestFinished }) => {
    const { dir, onWait, sizes } = await platform(`${tool}-ordered-${isLate}`, isLate, onTestFinished);
    await REPLAYS[tool].ordered(dir, onWait);
    expect(await sizes()).toEqual(["defaulted", "defaulted"]);
  });

  it("the same objects without the order get past a webhook that has no rules yet", async ({ onTestFinished }) => {
    const { dir, onWait, sizes } = await platform(`${tool}-unordered`, true, onTestFinished);
    await REPLAYS[tool].unordered(dir, onWait);
    expect(await sizes()).toEqual([undefined, undefined]);
  });

  it("a chart's hooks run before and after its workload, each waited for", async () => {
    const name = `${tool}-hooks`;
    const hook = (jobName, phase) =>
      JSON.stringify(job(name, jobName, undefined, { annotations: { "helm.sh/hook": phase } }));
    const templates = {
      app: JSON.stringify(deployment(name, "app")),
      before: hook("z-migrate", "pre-install,pre-upgrade"),
      after: hook("a-check", "post-install,post-upgrade"),
    };
    const dir = await projectOf({ app: { namespace: name, helm: { chart: "chart" } } }, {}, inFolder(chart(templates)));
    const seen = [];
    await REPLAYS[tool].ordered(dir, async () => {
      seen.push((await box.kubectl(["get", "jobs,deployments", "-n", name, "-o=name"])).match(/[\w-]+$/gm).sort());
    });
    expect(seen).toEqual([["z-migrate"], ["app", "z-migrate"], ["a-check", "app", "z-migrate"]]);
  });
});

it("Argo CD's order without the waves is refused while the webhook is down", async ({ onTestFinished }) => {
  const { dir, onWait } = await platform("argocd-refused", false, onTestFinished);
  const { objects } = exported(dir, "argocd");
  for (const { metadata } of objects) delete metadata.annotations["argocd.argoproj.io/sync-wave"];
  const [widgets, rest] = [true, false].map((is) => objects.filter(({ kind }) => (kind === "Widget") === is));
  await others.apply(namespace("argocd-refused"));
  await replayArgo(
    box,
    rest.filter(({ kind }) => kind !== "Deployment"),
    onWait,
  );
  await eventually(async () =>
    box.kubectl(["create", "--dry-run=server", "-f", "-"], widgets[0]).then(
      () => false,
      () => true,
    ),
  );
  expect((await failure(replayArgo(box, objects, onWait))).message).toContain("failed calling webhook");
});

it("Flux's stages without `dependsOn` are refused", async ({ onTestFinished }) => {
  const { dir, onWait } = await platform("flux-refused", false, onTestFinished);
  const stages = exported(dir, "flux").control.map((one) => ({ ...one, spec: { ...one.spec, dependsOn: [] } }));
  await failure(replayFlux(box, dir, stages, onWait));
  expect(await others.get(widget("flux-refused", "users"))).toBeUndefined();
});

// The CRDs are Argo CD's `application-crd.yaml` and kustomize-controller's, which are not part of this repository.
const realCrds = process.env.LADING_GITOPS_CRDS?.split(",") ?? [];

it.skipIf(realCrds.length === 0)("the tools' own CRDs take every field of an export", async () => {
  for (const crd of realCrds.flatMap((file) => objectsIn(readFileSync(file, "utf8")))) {
    await others.apply(crd);
    await untilEstablished(box.cluster, crd.metadata.name);
  }
  const readiness = [{ apiVersion: "real.example.com/v1", kind: "Widget", current: "status.phase == 'Up'" }];
  const operator = {
    objects: [widgetCrd("real"), deployment("real", "app"), widget("real", "one")],
    ignoreFields: [{ kind: "Deployment", fields: ["spec.replicas"] }],
    readiness,
  };
  const sealed = { "secret.yaml": await encryptManifests(secret("real", "token", { token: "value" })) };
  const control = [
    ...exported(await projectOf({ operator }), "argocd", { namespace: "default" }).control,
    ...exported(await projectOf({ operator, sealed: { path: "secret.yaml" } }, {}, sealed), "flux", {
      namespace: "default",
    }).control,
  ];
  const keys = control.flatMap(({ spec }) => Object.keys(spec));
  expect(keys).toEqual(
    expect.arrayContaining(["ignoreDifferences", "ignore", "healthCheckExprs", "decryption", "dependsOn"]),
  );
  const args = ["apply", "--server-side", "--dry-run=server", "--validate=strict", "-f", "-"];
  expect((await box.kubectl(args, control)).trim().split("\n")).toHaveLength(control.length);
});
