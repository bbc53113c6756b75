import { cached, uniqueBy } from "../../base/collections.js";
import type { ObjectRef } from "../../base/errors.js";
import { listAt, recordAt, textAt, valueAt } from "../../base/json.js";
import { BUILTIN_KINDS, definedKind, kindsDefinedBy } from "../../manifest/kinds.js";
import { groupKindOf, isCrd, isNamespace, type KubeObject, makeId, splitApiVersion } from "../../manifest/object.js";
import { matchesLabels } from "../../manifest/selector.js";
import { isLongRunningWorkload, podTemplate } from "../../manifest/workloads.js";
import { crdsOf, usesConversionWebhook } from "../crds.js";
import type { DesiredObject, DesiredState } from "../model.js";
import type { Graph } from "./graph.js";
import { node } from "./nodes.js";

type Items = ReadonlyMap<string, DesiredObject>;
type Typed = Pick<KubeObject, "apiVersion" | "kind">;

/** What makes the API server call a workload: an admission webhook, a conversion webhook or an APIService. */
export interface Caller {
  config: DesiredObject;
  /** The Service, and the workloads behind it, as far as they are among the desired objects. */
  service: DesiredObject | undefined;
  backends: DesiredObject[];
  serves(item: DesiredObject): boolean;
}

export const isWebhookConfiguration = (object: Typed) =>
  /^(Mutating|Validating)WebhookConfiguration\.admissionregistration\.k8s\.io$/.test(groupKindOf(object));

export const isApiService = (object: Typed) => groupKindOf(object) === "APIService.apiregistration.k8s.io";

const serviceId = (service: unknown) => makeId("Service", textAt(service, "namespace"), textAt(service, "name") ?? "");

/** The identities of the Services that the API server calls because of this object. */
export function servicesCalledBy(object: KubeObject): string[] {
  const clients = isCrd(object) ? [recordAt(object, "spec", "conversion", "webhook")] : listAt(object, "webhooks");
  const services = isApiService(object)
    ? [valueAt(object, "spec", "service")]
    : clients.map((client) => valueAt(client, "clientConfig", "service"));
  return services.filter(Boolean).map(serviceId);
}

export function findCallers(items: Items): Caller[] {
  const all = [...items.values()];
  const servers = all.filter(({ ref }) => isLongRunningWorkload(ref));
  const kinds = new Map([...BUILTIN_KINDS, ...kindsDefinedBy(all.map(({ object }) => object))]);
  // A webhook's rules tell objects apart by their type alone, so they are tried on one object of each.
  const types = new Map(all.map(({ id, ref }) => [id, `${ref.apiVersion} ${ref.kind} ${ref.namespace === undefined}`]));
  const samples = uniqueBy(all, ({ id }) => types.get(id)).filter(({ ref }) => !isWebhookConfiguration(ref));
  const caller = (config: DesiredObject, reference: unknown, serves: Caller["serves"]): Caller => {
    const service = items.get(serviceId(reference));
    const matchLabels = recordAt(service?.object, "spec", "selector");
    const isBehind = ({ ref, object }: DesiredObject) =>
      ref.namespace === textAt(reference, "namespace") &&
      matchesLabels({ matchLabels }, recordAt(podTemplate(object), "metadata", "labels"));
    // With no selector to go by, any of the operator's workloads beside the Service may be the backend.
    const isCandidate = (server: DesiredObject) =>
      Object.keys(matchLabels).length > 0 || server.operator === config.operator;
    return { config, service, backends: servers.filter((server) => isCandidate(server) && isBehind(server)), serves };
  };
  return all.flatMap((config) => {
    const { object } = config;
    if (isWebhookConfiguration(object)) {
      return listAt(object, "webhooks").map((webhook) => {
        const covered = samples.filter(({ ref }) => rulesCover(webhook, ref, kinds.get(groupKindOf(ref))?.plural));
        const coveredTypes = new Set(covered.map(({ id }) => types.get(id)));
        const intercepts = (item: DesiredObject) =>
          coveredTypes.has(types.get(item.id)) && selects(webhook, item, items);
        return caller(config, valueAt(webhook, "clientConfig", "service"), intercepts);
      });
    }
    if (isApiService(object)) {
      const apiVersion = `${textAt(object, "spec", "group")}/${textAt(object, "spec", "version")}`;
      return caller(config, valueAt(object, "spec", "service"), ({ ref }) => ref.apiVersion === apiVersion);
    }
    if (!isCrd(object) || !usesConversionWebhook(object)) return [];
    const service = valueAt(object, "spec", "conversion", "webhook", "clientConfig", "service");
    const kind = definedKind(object);
    return caller(config, service, ({ ref }) => groupKindOf(ref) === kind);
  });
}

/** Whether a webhook's rules, as shipped, cover a write of this object. */
function rulesCover(webhook: unknown, ref: ObjectRef, plural: string | undefined): boolean {
  const { group, version } = splitApiVersion(ref.apiVersion);
  return listAt(webhook, "rules").some((rule) => {
    const has = (list: string, ...values: unknown[]) =>
      listAt(rule, list).some((value) => value === "*" || values.includes(value));
    const scope = textAt(rule, "scope") ?? "*";
    return (
      has("apiGroups", group) &&
      (has("apiVersions", version) || textAt(webhook, "matchPolicy") !== "Exact") &&
      has("operations", "CREATE", "UPDATE") &&
      (plural === undefined || has("resources", plural, `${plural}/*`, "*/*")) &&
      (scope === "*" || (scope === "Namespaced") === (ref.namespace !== undefined))
    );
  });
}

function selects(webhook: unknown, { ref, object }: DesiredObject, items: Items): boolean {
  if (!matchesLabels(valueAt(webhook, "objectSelector"), object.metadata.labels ?? {})) return false;
  const name = isNamespace(ref) ? ref.name : ref.namespace;
  if (name === undefined) return true;
  const labels = items.get(makeId("Namespace", undefined, name))?.object.metadata.labels;
  return matchesLabels(valueAt(webhook, "namespaceSelector"), { ...labels, "kubernetes.io/metadata.name": name });
}

/** Orders a webhook's backend first, then its configuration, and then the writes that the webhook intercepts. */
export function addWebhookEdges(graph: Graph, desired: DesiredState, items: Items, callers: readonly Caller[]): void {
  for (const { config, service, backends } of callers) {
    if (isCrd(config.ref)) continue;
    for (const part of [service ?? [], backends].flat()) graph.prefer(node("tried", config.id), node("tried", part.id));
  }
  const suppliersByUser = findSuppliers(desired);
  for (const caller of callers) {
    const { config, backends } = caller;
    const ready = [
      ...backends.map(({ id }) => node("ready", id)),
      node(isApiService(config.ref) ? "served" : "written", config.id),
    ];
    if (isApiService(config.ref)) graph.require(node("served", config.id), node("written", config.id));
    const suppliers = (isWebhookConfiguration(config.ref) && suppliersByUser.get(config.operator)) || [];
    for (const item of items.values()) {
      if (!caller.serves(item)) continue;
      const tried = node("tried", item.id);
      const mustWait =
        !suppliers.includes(item.operator) && !mayBeNeeded(desired, caller, item) && !graph.closure(ready).has(tried);
      if (mustWait) graph.require(tried, ...ready);
      else graph.prefer(node("tried", config.id), tried);
    }
  }
}

/**
 * Whether a webhook's backend may need this item to start, as it needs its certificate. That goes for anything that its
 * operator ships in its namespace or cluster-wide, except resources of the operator's own kinds.
 */
function mayBeNeeded(desired: DesiredState, { config, backends }: Caller, { operator, ref }: DesiredObject): boolean {
  if (!isWebhookConfiguration(config.ref) || crdsOf(desired).get(groupKindOf(ref))?.operator === operator) return false;
  return backends.some(
    (backend) => backend.operator === operator && (ref.namespace ?? backend.ref.namespace) === backend.ref.namespace,
  );
}

/**
 * For each operator, the others that define a kind of which it ships resources, as a webhook's backend ships its
 * certificate.
 */
function findSuppliers(desired: DesiredState): Map<string, string[]> {
  const suppliers = new Map<string, string[]>();
  for (const { operator, ref } of desired.items) {
    const supplier = crdsOf(desired).get(groupKindOf(ref))?.operator;
    if (supplier !== undefined && supplier !== operator) cached(suppliers, operator, () => []).push(supplier);
  }
  return suppliers;
}
