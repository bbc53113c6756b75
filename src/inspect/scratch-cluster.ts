import { randomUUID } from "node:crypto";
import { mapLimited } from "../base/concurrency.js";
import { backoff, pause } from "../base/deadline.js";
import { LadingError } from "../base/errors.js";
import { recordAt } from "../base/json.js";
import { crdAddress, typeDefinedBy } from "../install/crds.js";
import { readinessOf } from "../install/readiness/rules.js";
import { statesOf } from "../install/readiness/wait.js";
import { isApiError, tolerate } from "../kube/api-error.js";
import type { Cluster } from "../kube/cluster.js";
import { connectCluster } from "../kube/connect.js";
import { applyObject, CRDS, createObject, NAMESPACES } from "../kube/resources.js";
import { type KubeObject, refOf } from "../manifest/object.js";
import type { SandboxOptions } from "../sandbox/launch.js";
import { startSandbox } from "../sandbox/sandbox.js";

/** Requests in flight to a sandbox. */
export const SANDBOX_CONCURRENCY = 16;

const MANAGER = "lading-inspect";

/** Runs `work` on a sandbox of its own, never the one that is up, and then removes it with all its data. */
export async function withScratchCluster<T>(
  options: SandboxOptions,
  work: (cluster: Cluster) => Promise<T>,
): Promise<T> {
  const sandbox = await startSandbox(options);
  let cluster: Cluster | undefined;
  try {
    cluster = await connectCluster({ kubeconfig: sandbox.kubeconfig });
    return await work(cluster);
  } finally {
    await cluster?.close();
    await sandbox.stop();
  }
}

const refusal = (crd: KubeObject, cause: string) => new LadingError("invalid-crd", cause, { object: refOf(crd) });

/** Installs CRDs without their conversion webhooks, which a sandbox must not call, and waits until they are served. */
export async function installCrds(cluster: Cluster, crds: readonly KubeObject[], signal?: AbortSignal): Promise<void> {
  await mapLimited(crds, SANDBOX_CONCURRENCY, async (crd) => {
    const { name = "", annotations } = crd.metadata;
    const { conversion: _, ...spec } = recordAt(crd, "spec");
    const body = { apiVersion: crd.apiVersion, kind: crd.kind, metadata: { name, annotations }, spec };
    await applyObject(cluster, crdAddress(name), body, {
      manager: MANAGER,
      force: true,
      metadataOnly: true,
      signal,
    }).catch((error) => {
      throw isApiError(error, "invalid", "schema-mismatch") ? refusal(crd, error.message) : error;
    });
  });
  // Only now, and one at a time: a watch on a CRD that is still queued slows the server's work on all of them.
  for (const crd of crds) {
    for await (const live of statesOf({ cluster, signal }, crdAddress(crd.metadata.name ?? ""))) {
      const verdict = live && readinessOf(live);
      if (verdict?.state === "failed") throw refusal(crd, verdict.why);
      if (verdict?.state === "ready") break;
    }
  }
  await schemasInForce(cluster, signal);
}

/**
 * Returns once the server validates with the CRDs as they were last written, which no status tells. It takes CRD
 * updates in order, so when a later change to a CRD of our own shows, all earlier ones do.
 */
export async function schemasInForce(cluster: Cluster, signal?: AbortSignal): Promise<void> {
  const name = "markers.inspect.lading.dev";
  // The first round makes the server cache a schema, so that the second can only show by way of an update.
  for (const mark of [randomUUID(), randomUUID()]) {
    const openAPIV3Schema = { type: "object", properties: { mark: { type: "string", default: mark } } };
    const spec = {
      group: "inspect.lading.dev",
      scope: "Cluster",
      names: { kind: "Marker", plural: "markers" },
      versions: [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema } }],
    };
    const crd = { apiVersion: CRDS.apiVersion, kind: CRDS.kind, metadata: { name }, spec };
    await applyObject(cluster, crdAddress(name), crd, { manager: MANAGER, signal });
    const type = typeDefinedBy(crd, "v1");
    const probe = { apiVersion: type.apiVersion, kind: type.kind, metadata: { name: "probe" } };
    await until(signal, async () => {
      const options = { manager: MANAGER, dryRun: true, signal };
      const reply = await applyObject(cluster, { type, name: "probe" }, probe, options).catch(tolerate("not-served"));
      return reply?.mark === mark;
    });
  }
}

async function until(signal: AbortSignal | undefined, holds: () => Promise<boolean>): Promise<void> {
  for (let attempt = 0; !(await holds()); attempt++) await pause(backoff(attempt, 20, 500), signal);
}

/** Makes the namespaces that are missing. A name that cannot be one is left for its objects to be refused over. */
export async function ensureNamespaces(
  cluster: Cluster,
  names: Iterable<string | undefined>,
  signal?: AbortSignal,
): Promise<void> {
  await mapLimited([...new Set(names)].filter(Boolean), SANDBOX_CONCURRENCY, (name) =>
    createObject(cluster, { type: NAMESPACES }, { metadata: { name } }, { signal }).catch(
      tolerate("already-exists", "invalid"),
    ),
  );
}
