import { listAt, type Path, textAt, valueAt, withValueAt } from "../../base/json.js";
import { nearest } from "../../base/text.js";
import { type KubeObject, splitApiVersion } from "../../manifest/object.js";
import { asResource, type CrdVersion, type Finding, versionsOf } from "../crd.js";
import { decode, type OnUnknown } from "./decode.js";
import { resourceFaults } from "./metadata.js";
import { fieldPathOf, runRule } from "./rules.js";
import { checkValue, emptyResult, type FieldIssue, toFinding, type ValidationResult, walkValue } from "./values.js";

export interface ResourceValidation extends ValidationResult {
  /** The rules that compare with the stored object, and so do not apply to a new one. */
  onUpdate: FieldIssue[];
}

/** What the API server would say to creating this resource, with strict field validation. */
export function validateResource(object: KubeObject, crd: KubeObject): { faults: Finding[]; unchecked: Finding[] } {
  const { faults, unchecked } = checkResource(object, crd);

  return { faults: faults.map(toFinding), unchecked: unchecked.map(toFinding) };
}

/** `validateResource`, with paths as arrays of steps. */
export function checkResource(object: KubeObject, crd: KubeObject): ResourceValidation {
  const served = versionsOf(crd).filter((version) => version.served);
  const version = served.find(({ name }) => name === splitApiVersion(object.apiVersion).version);
  if (!version) {
    const message = `${object.apiVersion} is not served; the CRD serves ${served.map(({ name }) => name).join(", ")}`;
    return { faults: [{ at: ["apiVersion"], message }], unchecked: [], onUpdate: [] };
  }
  const result = checkVersion(textAt(crd, "spec", "scope") === "Cluster" ? withoutNamespace(object) : object, version);
  const entry = listAt(crd, "spec", "versions").find((one) => textAt(one, "name") === version.name);
  const at = textAt(entry, "subresources", "scale", "specReplicasPath")?.split(".").slice(1);
  const replicas = at && valueAt(object, ...at);
  if (at && replicas != null && result.faults.length === 0) {
    checkValue(replicas, { type: "integer", minimum: 0, maximum: 2 ** 31 - 1 }, at, result);
  }
  return result;
}

const withoutNamespace = (object: KubeObject) => withValueAt(object, ["metadata", "namespace"], undefined);

function checkVersion(object: KubeObject, version: CrdVersion): ResourceValidation {
  const schema = asResource(version.schema);
  const result: ResourceValidation = { ...emptyResult(), onUpdate: [] };
  const onUnknown: OnUnknown = (at, known) => {
    const suggestion = nearest(String(at.at(-1)), known);
    result.faults.push({
      at,
      message: `unknown field${suggestion ? `; did you mean ${suggestion}?` : ""}`,
      shape: "unknown",
    });
  };
  let decoded = decode(withGeneratedName(object), schema, [], onUnknown);
  if (version.subresources.includes("status")) decoded = withValueAt(decoded, ["status"], undefined);

  checkValue(decoded, schema, [], result);
  // A rule that reads a value of the wrong shape would only repeat that fault.
  const shapeFaults = result.faults.filter(({ shape }) => shape === "type" || shape === "missing");
  const hasShapeFault = (at: Path) => shapeFaults.some((fault) => at.every((step, index) => fault.at[index] === step));
  walkValue(decoded, schema, [], (value, field, at) => {
    if (field["x-kubernetes-embedded-resource"] && value !== null) {
      result.faults.push(...resourceFaults(value, at, onUnknown));
    }
    for (const rule of field["x-kubernetes-validations"] ?? []) {
      if (hasShapeFault(at)) return;
      const outcome = runRule(rule, value, field);
      if (outcome.result === "failed")
        result.faults.push({ at: [...at, ...fieldPathOf(rule)], message: outcome.message });
      else if (outcome.result === "unchecked") result.unchecked.push({ at, message: outcome.message });
      else if (outcome.result === "on-update") result.onUpdate.push({ at, message: rule.message ?? rule.rule });
    }
  });
  return result;
}

/** The server generates a name before it validates: five characters after at most 58 of the prefix. */
function withGeneratedName(object: KubeObject): KubeObject {
  const { name, generateName } = object.metadata;
  if (name || typeof generateName !== "string" || generateName === "") return object;
  return withValueAt(object, ["metadata", "name"], `${generateName.slice(0, 58)}xxxxx`);
}
