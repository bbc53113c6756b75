// A model of the order in which Argo CD and Flux apply objects, as their sources have it. The server is a real one. Nothing
// is retried, so a replay succeeds only if the tool would need one pass.
import { join } from "node:path";
import { groupBy } from "../../src/base/collections.js";
import { findProgram } from "../../src/tools/programs.js";
import { runProgram } from "../../src/tools/run.js";
import { untilEstablished } from "../support/crds.js";
import { api, eventually } from "../support/stack.js";
import { objectsIn } from "./support.js";

/** Argo CD's order within a wave. Other kinds come last. */
const ARGO_KINDS =
  "Namespace ServiceAccount Secret ConfigMap PersistentVolumeClaim CustomResourceDefinition ClusterRole ClusterRoleBinding Role RoleBinding Service Deployment StatefulSet Job".split(
    " ",
  );

const byKind = (rankOf) => (a, b) => rankOf(a) - rankOf(b) || a.metadata.name.localeCompare(b.metadata.name);

async function applyInTurn({ cluster }, objects, manager) {
  for (const object of objects) {
    await api(cluster).apply(object, manager);
    if (object.kind === "CustomResourceDefinition") await untilEstablished(cluster, object.metadata.name);
  }
}

/** `onWait` is told of each workload when the tool starts to wait for it. */
async function untilHealthy({ cluster }, objects, onWait) {
  for (const object of objects.filter(({ kind }) => kind === "Deployment" || kind === "Job")) {
    await onWait(object);
    await eventually(async () => {
      const { status } = await api(cluster).get(object);
      return (status.availableReplicas ?? status.succeeded) === 1;
    });
  }
}

/** Wave by wave, each by kind and name. The next starts when all of this one is healthy. */
export async function replayArgo(box, objects, onWait) {
  const waveOf = ({ metadata }) => Number(metadata.annotations?.["argocd.argoproj.io/sync-wave"] ?? 0);
  const rankOf = ({ kind }) => (ARGO_KINDS.includes(kind) ? ARGO_KINDS.indexOf(kind) : ARGO_KINDS.length);
  for (const [, wave] of [...groupBy(objects, waveOf)].sort(([a], [b]) => a - b)) {
    await applyInTurn(box, wave.toSorted(byKind(rankOf)), "argocd-controller");
    await untilHealthy(box, wave, onWait);
  }
}

/**
 * Each Kustomization is built by the real kustomize once those in its `dependsOn` are ready. Of those that may start, all
 * are applied before any is waited for, the last in the file first, so that only `dependsOn` gives an order.
 */
export async function replayFlux(box, dir, kustomizations, onWait) {
  const kustomize = await findProgram("kustomize");
  const rankOf = ({ kind }) =>
    ["CustomResourceDefinition", "Namespace"].includes(kind) ? 0 : kind.endsWith("WebhookConfiguration") ? 2 : 1;
  const ready = new Set();
  while (ready.size < kustomizations.length) {
    const next = kustomizations.filter(
      ({ metadata, spec }) => !ready.has(metadata.name) && (spec.dependsOn ?? []).every(({ name }) => ready.has(name)),
    );
    if (next.length === 0) throw new Error("the Kustomizations wait for each other");
    const awaited = [];
    for (const { spec } of next.toReversed()) {
      const { code, stdout, stderr } = await runProgram(kustomize, ["build", join(dir, spec.path)], {});
      if (code !== 0) throw new Error(stderr);
      const objects = objectsIn(stdout).sort(byKind(rankOf));
      await applyInTurn(box, objects, "kustomize-controller");
      if (spec.wait) awaited.push(...objects);
    }
    await untilHealthy(box, awaited, onWait);
    for (const { metadata } of next) ready.add(metadata.name);
  }
}
