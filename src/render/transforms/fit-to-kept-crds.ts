import { describeObject } from "../../base/errors.js";
import type { Report } from "../../base/events.js";
import { formatPath, textAt, withValueAt } from "../../base/json.js";
import { listSome } from "../../base/text.js";
import { definedKind } from "../../manifest/kinds.js";
import { groupKindOf, isCrd, type KubeObject, splitApiVersion } from "../../manifest/object.js";
import { asResource, versionsOf } from "../../schema/crd.js";
import { unknownFields } from "../../schema/validate/decode.js";
import { identify, type RenderedObject, type Transform } from "../model.js";

/**
 * A rollback keeps the newer CRDs, so the old custom resources must fit them. Each becomes what the API server would
 * return had it stayed in the cluster: in a version that is still served, and without the fields that were removed.
 */
export const fitToKeptCrds: Transform = (rendering, { components, report }) => {
  const rolledBack = new Set(components.filter(({ content }) => content.rolledBack).map(({ name }) => name));
  const kept = rendering.items.filter(({ ref, operator }) => rolledBack.has(operator) && isCrd(ref));
  const crds = new Map(kept.map(({ object }) => [definedKind(object), object]));
  const items = rendering.items.map((item) => {
    const crd = crds.get(groupKindOf(item.ref));
    return crd ? fitToCrd(item, crd, report) : item;
  });
  return { ...rendering, items };
};

function fitToCrd(item: RenderedObject, crd: KubeObject, report: Report): RenderedObject {
  const { group, version: written } = splitApiVersion(item.ref.apiVersion);
  const served = versionsOf(crd).filter((version) => version.served);
  // Without a conversion webhook, the versions of a resource differ only in `apiVersion`.
  const hasWebhook = textAt(crd, "spec", "conversion", "strategy") === "Webhook";
  const fallback = hasWebhook ? undefined : (served.find(({ storage }) => storage) ?? served[0]);
  const version = served.find(({ name }) => name === written) ?? fallback;
  if (!version) return item;
  const removed = unknownFields(item.object, asResource(version.schema));
  if (removed.length > 0) {
    const message = `${describeObject(item.ref)} goes back without ${listSome(removed.map(formatPath))}, which its CRD no longer has`;
    report({ type: "warning", message });
  }
  const converted = { ...item.object, apiVersion: `${group}/${version.name}` };
  return { ...item, ...identify(removed.reduce((rest, path) => withValueAt(rest, path, undefined), converted)) };
}
