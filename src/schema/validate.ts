import { formatPath, isRecord } from "../base/json.js";
import { nearest } from "../base/text.js";
import { type KubeObject, splitApiVersion } from "../manifest/object.js";
import { type Finding, versionsOf } from "./crd.js";
import { decodeResource } from "./decode.js";
import { checkValue, emptyVerdict, type Remark, walkValue } from "./values.js";

/** What the API server would say to creating this resource, with strict field validation. */
export function validateResource(object: KubeObject, crd: KubeObject): { faults: Finding[]; unchecked: Finding[] } {
  const served = versionsOf(crd).filter((version) => version.served);
  const version = served.find(({ name }) => name === splitApiVersion(object.apiVersion).version);
  if (!version) {
    const message = `${object.apiVersion} is not served; the CRD serves ${served.map(({ name }) => name).join(", ")}`;
    return { faults: [{ path: "apiVersion", message }], unchecked: [] };
  }
  const verdict = emptyVerdict();
  const decoded = decodeResource(object, version.schema, (at, known) => {
    const meant = nearest(String(at.at(-1)), known);
    verdict.faults.push({ at, message: `unknown field${meant ? `; did you mean ${meant}?` : ""}` });
  });
  if (isRecord(decoded) && version.subresources.includes("status")) delete decoded.status;
  checkValue(decoded, version.schema, [], verdict);
  walkValue(decoded, version.schema, [], (_, schema, at) => {
    for (const { rule } of schema["x-kubernetes-validations"] ?? []) verdict.unchecked.push({ at, message: rule });
  });
  const written = ({ at, message }: Remark) => ({ path: formatPath(at), message });
  return { faults: verdict.faults.map(written), unchecked: verdict.unchecked.map(written) };
}
