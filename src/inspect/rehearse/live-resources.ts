import { mapLimited } from "../../base/async/concurrency.js";
import type { Report } from "../../base/events.js";
import { recordAt } from "../../base/json.js";
import { typeDefinedBy } from "../../install/crds.js";
import type { Cluster } from "../../kube/cluster.js";
import { createObject, listPages, type ResourceType } from "../../kube/resources.js";
import type { KubeObject } from "../../manifest/object.js";
import { versionsOf } from "../../schema/crd.js";
import { ensureNamespaces, installCrds, SANDBOX_CONCURRENCY } from "../scratch-cluster.js";

export interface ProgressContext {
  signal: AbortSignal;
  report: Report;
}

export interface LiveResource {
  /** As the cluster gave it, without the metadata that ties it to that cluster. */
  object: KubeObject;
  /** Who has written it, and at which version. */
  writers: { manager: string; apiVersion: string }[];
}

/** The resources of one kind, read at one version. */
export interface LiveKind {
  crd: KubeObject;
  type: ResourceType;
  resources: LiveResource[];
}

export async function readLiveKind(
  cluster: Cluster,
  crd: KubeObject,
  context: ProgressContext & { pageSize?: number | undefined },
): Promise<LiveKind> {
  const type = typeDefinedBy(crd);
  const resources: LiveResource[] = [];
  for await (const { items, remaining } of listPages(cluster, { type }, context)) {
    resources.push(...items.map(detach));
    const done = resources.length;
    if (done > 0 && (remaining || done > items.length)) {
      context.report({ type: "progress", task: `Reading ${type.plural}`, done, total: done + (remaining ?? 0) });
    }
  }
  return { crd, type, resources };
}

/** Drops owners, which would get the copy garbage-collected, and finalizers, which no controller would remove. */
function detach(live: KubeObject): LiveResource {
  const { name, namespace, labels, annotations, managedFields = [] } = live.metadata;
  return {
    object: { ...live, metadata: { name, namespace, labels, annotations } },
    writers: managedFields.flatMap(({ manager = "", apiVersion = "", subresource }) =>
      subresource ? [] : { manager, apiVersion },
    ),
  };
}

/**
 * Stores the resources in a sandbox exactly as they are. Their CRDs are installed without validation or subresources:
 * a cluster may hold what its own schema would now refuse, and each status has to be stored with its object.
 */
export async function copyResources(
  sandbox: Cluster,
  kinds: readonly LiveKind[],
  context: ProgressContext,
): Promise<void> {
  const { signal } = context;
  const nonEmpty = kinds.filter(({ resources }) => resources.length > 0);
  if (nonEmpty.length === 0) return;
  await installCrds(
    sandbox,
    nonEmpty.map(({ crd }) => withoutValidation(crd)),
    signal,
  );
  const copies = nonEmpty.flatMap(({ type, resources }) => resources.map(({ object }) => ({ type, object })));
  await ensureNamespaces(
    sandbox,
    copies.map(({ object }) => object.metadata.namespace),
    signal,
  );
  await mapWithProgress("Copying resources", copies, context, ({ type, object }) =>
    createObject(sandbox, { type, namespace: object.metadata.namespace }, object, { metadataOnly: true, signal }).then(
      () => {},
    ),
  );
}

function withoutValidation(crd: KubeObject): KubeObject {
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const versions = versionsOf(crd).map(({ name, served, storage }) => ({ name, served, storage, schema }));
  return { ...crd, spec: { ...recordAt(crd, "spec"), versions } };
}

/** Works through the items against a sandbox, with a progress bar. */
export function mapWithProgress<T, R>(
  task: string,
  items: readonly T[],
  { report }: Pick<ProgressContext, "report">,
  work: (item: T) => Promise<R>,
): Promise<R[]> {
  let done = 0;
  return mapLimited(items, SANDBOX_CONCURRENCY, async (item) => {
    const result = await work(item);
    report({ type: "progress", task, done: ++done, total: items.length });
    return result;
  });
}
