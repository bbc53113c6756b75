import { LadingError } from "../../base/errors.js";
import { type KubeObject, splitApiVersion } from "../../manifest/object.js";
import { matchesLabels } from "../../manifest/selector.js";
import type { PatchConfig } from "../../project/config/schema.js";

export type PatchTarget = NonNullable<PatchConfig["target"]>;

/** As in kustomize, each name is a regular expression for the whole text. */
export function matchesTarget(target: PatchTarget, { apiVersion, kind, metadata }: KubeObject): boolean {
  const { group, version } = splitApiVersion(apiVersion);
  return (
    matchesPattern(target.group, group) &&
    matchesPattern(target.version, version) &&
    matchesPattern(target.kind, kind) &&
    matchesPattern(target.name, metadata.name) &&
    matchesPattern(target.namespace, metadata.namespace) &&
    matchesLabels(parseSelector(target.labelSelector), metadata.labels ?? {}) &&
    matchesLabels(parseSelector(target.annotationSelector), metadata.annotations ?? {})
  );
}

function matchesPattern(pattern: string | undefined, text = ""): boolean {
  try {
    return !pattern || pattern === text || new RegExp(`^(?:${pattern})$`).test(text);
  } catch {
    throw new LadingError("invalid-config", `${pattern} in a patch's target is not a regular expression`);
  }
}

const REQUIREMENT = /^(!?)\s*([\w./-]+)\s*(?:(==?|!=)\s*([^\s=!()]*)|\s(in|notin)\s*\(([^()]*)\))?$/;

/** Reads a selector as kubectl's `-l` takes it. */
function parseSelector(selector: string | undefined): unknown {
  const matchExpressions = (selector ? selector.split(/,(?![^(]*\))/) : []).map((requirement) => {
    const [, not, key, sign, value = "", word, list] = REQUIREMENT.exec(requirement.trim()) ?? [];
    if (key === undefined || (not && (sign || word))) {
      throw new LadingError("invalid-config", `${selector} in a patch's target is not a label selector`);
    }
    if (!sign && !word) return { key, operator: not ? "DoesNotExist" : "Exists" };
    const values = (list ?? value).split(",").map((one) => one.trim());
    return { key, operator: sign === "!=" || word === "notin" ? "NotIn" : "In", values };
  });
  return { matchExpressions };
}
