import { mapLimited } from "../../base/async/concurrency.js";
import { unique } from "../../base/collections.js";
import { LadingError } from "../../base/errors.js";
import { crdAddress, crdsOf, versionNames } from "../../install/crds.js";
import type { DesiredObject, DesiredState } from "../../install/model.js";
import { isApiError } from "../../kube/api-error.js";
import { Discovery } from "../../kube/discovery.js";
import { getObject, NAMESPACES } from "../../kube/resources.js";
import { isCustom } from "../../manifest/kinds.js";
import {
  groupKindOf,
  idOf,
  isCrd,
  isNamespace,
  type KubeObject,
  refOf,
  splitApiVersion,
} from "../../manifest/object.js";
import type { NamedComponent } from "../../project/component.js";
import { compareCrds } from "../../schema/compare/crds.js";
import { assertEnvironment } from "../../stack/api/environment.js";
import { inputsFor } from "../../stack/api/spec.js";
import { currentRevision, type Stack, type StackContext, substitutionsOf } from "../../stack/api/stack.js";
import type { DesiredSpec } from "../../stack/change/model.js";
import type { Pins } from "../../stack/change/specs/apply.js";
import { specForApply } from "../../stack/change/specs/apply.js";
import { readRecords } from "../../stack/records/read.js";
import { componentsOf, loadSpecComponents } from "../../stack/storage/components.js";
import { renderRevision } from "../../stack/storage/revision/render.js";
import { type LiveKind, readLiveKind } from "./live-resources.js";

/** A spec with all its content at hand, so that it can be installed elsewhere. */
export interface LoadedSpec extends Omit<DesiredSpec, "components"> {
  components: NamedComponent[];
  desired: DesiredState;
  contentID: string;
}

export interface AffectedKind extends LiveKind {
  operator: string;
  /** Absent if the upgrade no longer ships it. */
  next: KubeObject | undefined;
}

/** All that a rehearsal needs to know of a cluster. */
export interface ClusterSnapshot {
  kubernetes: string;
  /** Absent if Lading has not installed anything there. */
  current: (LoadedSpec & { revision: number }) | undefined;
  next: LoadedSpec;
  /** The live CRDs that either spec ships or has resources of. */
  crds: KubeObject[];
  /** The namespaces that either spec uses and does not ship, where the cluster has them. */
  namespaces: string[];
  /** Each with the resources that users made. Those that a spec ships are installed from that spec instead. */
  affected: AffectedKind[];
}

export interface SnapshotRequest {
  /** The version that the cluster runs. */
  kubernetes: string;
  pins: Pins;
  environment: string | undefined;
  only: readonly string[] | undefined;
  pageSize: number | undefined;
  /** Also takes the resources of kinds whose CRDs the pins leave as they are, since something else will change. */
  hasEveryKind: boolean;
}

/** Reads the cluster, with nothing but GET requests. */
export async function takeClusterSnapshot(
  context: StackContext,
  { kubernetes, pins, environment, only, pageSize, hasEveryKind }: SnapshotRequest,
): Promise<ClusterSnapshot> {
  const { cluster, signal } = context;
  const records = await readRecords(context);
  const { stack } = records;
  assertEnvironment(stack, environment);
  const revision = currentRevision(stack);
  const current = revision && {
    revision: revision.revision,
    ...(await load(context, stack, {
      components: componentsOf(revision),
      substitutions: substitutionsOf(revision),
      unmanaged: revision.unmanagedCustomResourceDefinitions ?? [],
    })),
  };
  const next = await load(context, stack, await specForApply(context, records, pins, only, {}));
  const items = [...next.desired.items, ...(current?.desired.items ?? [])];
  const names = unique([
    ...items.flatMap(({ ref }) => (isCrd(ref) ? ref.name : [])),
    ...(await externalCrds(context, items, next.desired)),
  ]);
  const crds = (await mapLimited(names, 8, (name) => getObject(cluster, crdAddress(name), { signal }))).filter(
    (crd) => crd !== undefined,
  );

  const shipped = new Set(items.map(({ id }) => id));
  const affected: AffectedKind[] = [];
  for (const crd of crds) {
    const { name = "" } = crd.metadata;
    const item = items.find(({ ref }) => isCrd(ref) && ref.name === name);
    if (!item || next.unmanaged.includes(name) || !(only?.includes(item.operator) ?? true)) continue;
    const wanted = next.desired.items.includes(item) ? item.object : undefined;
    const isSame = wanted && compareCrds(crd, wanted).every(({ type }) => type === "description-changed");
    if ((isSame && !hasEveryKind) || versionNames(crd, "served").length === 0) continue;
    const kind = await readLiveKind(cluster, crd, { ...context, pageSize }).catch((cause) => {
      if (!isApiError(cause)) throw cause;
      throw new LadingError(cause.code, `the ${name} in ${cluster.name} cannot be listed`, {
        details: [cause.message],
        cause,
      });
    });
    const resources = kind.resources.filter(({ object }) => !shipped.has(idOf(refOf(object))));
    affected.push({ ...kind, resources, operator: item.operator, next: wanted });
  }
  const namespaces = await externalNamespaces(context, items);
  return {
    kubernetes,
    current,
    next,
    crds,
    namespaces,
    affected,
  };
}

async function load(context: StackContext, stack: Stack | undefined, spec: DesiredSpec): Promise<LoadedSpec> {
  const components = await loadSpecComponents(context, stack, spec.components);
  const { desired, contentID } = await renderRevision(components, inputsFor(spec), context.report);
  return { ...spec, components, desired, contentID };
}

/** The names of the CRDs that someone else provides for objects that are shipped. */
async function externalCrds(
  { cluster, signal }: StackContext,
  items: readonly DesiredObject[],
  desired: DesiredState,
): Promise<string[]> {
  const discovery = new Discovery(cluster, signal);
  const foreign = items.filter(({ ref }) => isCustom(ref) && !crdsOf(desired).has(groupKindOf(ref)));
  const types = await Promise.all(foreign.map(({ ref }) => discovery.anyVersion(ref)));
  return types.flatMap((type) => (type ? `${type.plural}.${splitApiVersion(type.apiVersion).group}` : []));
}

async function externalNamespaces(
  { cluster, signal }: StackContext,
  items: readonly DesiredObject[],
): Promise<string[]> {
  const used = unique(items.flatMap(({ ref }) => ref.namespace ?? []));
  const unshipped = used.filter((name) => !items.some(({ ref }) => isNamespace(ref) && ref.name === name));
  const found = await mapLimited(unshipped, 8, async (name) => {
    // Someone who may not see namespaces can still rehearse.
    const unseen = (error: unknown) => isApiError(error, "forbidden") || Promise.reject(error);
    return (await getObject(cluster, { type: NAMESPACES, name }, { signal, metadataOnly: true }).catch(unseen))
      ? [name]
      : [];
  });
  return found.flat();
}
