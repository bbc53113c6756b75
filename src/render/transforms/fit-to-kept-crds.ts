import { describeObject } from "../../base/errors.js";
import type { Report } from "../../base/events.js";
import { formatPath, withValueAt } from "../../base/json.js";
import { listSome } from "../../base/text.js";
import { typeDefinedBy, usesConversionWebhook } from "../../install/crds.js";
import { definedKind } from "../../manifest/kinds.js";
import { groupKindOf, isCrd, refOf, splitApiVersion } from "../../manifest/object.js";
import { asResource, versionsOf } from "../../schema/crd.js";
import { unknownFields } from "../../schema/validate/decode.js";
import type { RenderedObject } from "../model.js";

/**
 * After a rollback, old resources meet the newer CRDs that `holders` kept. Each is made what the server would have made
 * of it had it been stored all along: without the fields that have gone, and in a version that is still served.
 */
export function fitToKeptCrds(
  items: readonly RenderedObject[],
  holders: readonly string[],
  report: Report,
): RenderedObject[] {
  const held = items.filter(({ ref, operator }) => isCrd(ref) && holders.includes(operator));
  const crds = new Map(held.map(({ object }) => [definedKind(object), object]));
  return items.map((item) => {
    const crd = crds.get(groupKindOf(item.ref));
    if (!crd) return item;
    const served = versionsOf(crd).filter((version) => version.served);
    const versionOf = (apiVersion: string) => served.find(({ name }) => name === splitApiVersion(apiVersion).version);
    const mayRelabel = !versionOf(item.ref.apiVersion) && !usesConversionWebhook(crd);
    const { apiVersion } = mayRelabel ? typeDefinedBy(crd) : item.ref;
    const version = versionOf(apiVersion);
    if (!version) return item;
    const gone = unknownFields(item.object, asResource(version.schema));
    if (gone.length > 0) {
      const message = `${describeObject(item.ref)} goes back without ${listSome(gone.map(formatPath))}, which its CRD no longer has`;
      report({ type: "warning", message });
    }
    const object = gone.reduce((rest, path) => withValueAt(rest, path, undefined), { ...item.object, apiVersion });
    return { ...item, object, ref: refOf(object) };
  });
}
