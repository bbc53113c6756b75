import { listAt, recordAt, textAt } from "../base/json.js";
import { type KubeObject, splitApiVersion } from "./object.js";

/** Picks objects in `lading.yaml`. Every key that is set must match, and `*` stands for any text. */
export interface Selector {
  apiVersion?: string | undefined;
  group?: string | undefined;
  kind?: string | undefined;
  namespace?: string | undefined;
  name?: string | undefined;
  labels?: Record<string, string> | undefined;
}

export function selects(selector: Selector, object: KubeObject): boolean {
  const matches = (pattern: string | undefined, text = "") => pattern === undefined || matchesGlob(pattern, text);
  return (
    matches(selector.apiVersion, object.apiVersion) &&
    matches(selector.group, splitApiVersion(object.apiVersion).group) &&
    matches(selector.kind, object.kind) &&
    matches(selector.namespace, object.metadata.namespace ?? "") &&
    matches(selector.name, object.metadata.name ?? "") &&
    Object.entries(selector.labels ?? {}).every(([key, pattern]) => {
      const value = textAt(object.metadata.labels, key);
      return value !== undefined && matchesGlob(pattern, value);
    })
  );
}

/** Whether `text` is `pattern` with any text in the place of each `*`. */
export function matchesGlob(pattern: string, text: string): boolean {
  const [first = "", ...rest] = pattern.split("*");
  const last = rest.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const part of rest) {
    at = text.indexOf(part, at);
    if (at === -1) return false;
    at += part.length;
  }
  return text.length - at >= last.length && text.endsWith(last);
}

/** Evaluates a Kubernetes LabelSelector. One that is absent or empty matches everything. */
export function matchesLabels(selector: unknown, labels: Record<string, unknown> = {}): boolean {
  return (
    Object.entries(recordAt(selector, "matchLabels")).every(([key, value]) => textAt(labels, key) === value) &&
    listAt(selector, "matchExpressions").every((expression) => {
      const value = textAt(labels, textAt(expression, "key") ?? "");
      const listed = listAt(expression, "values").includes(value);
      const operator = textAt(expression, "operator");
      if (operator === "In" || operator === "NotIn") return listed === (operator === "In");
      return (value !== undefined) === (operator === "Exists");
    })
  );
}

/** Whether a ClusterRole's `aggregationRule` selects another ClusterRole, and so takes its rules. */
export function aggregates(role: KubeObject, part: KubeObject): boolean {
  const selectors = listAt(role, "aggregationRule", "clusterRoleSelectors");
  return selectors.some((selector) => matchesLabels(selector, part.metadata.labels));
}
