import { unique } from "../../base/collections.js";
import { listAt, sameJson, textAt, valueAt } from "../../base/json.js";
import { listSome } from "../../base/text.js";
import { type KubeObject, splitApiVersion } from "../../manifest/object.js";

export interface WebhookChange {
  type: "added" | "removed" | "changed";
  /** `mutating`, `validating`, or `policy` for an admission policy. */
  kind: string;
  name: string;
  message: string;
}

interface AdmissionCheck {
  kind: string;
  name: string;
  settings: unknown;
  /** Each as `CREATE deployments.apps`. */
  writes: string[];
}

/** The settings that matter, with the server's defaults. */
const DEFAULTS = {
  failurePolicy: "Fail",
  timeoutSeconds: 10,
  matchPolicy: "Equivalent",
  reinvocationPolicy: "Never",
  namespaceSelector: {},
  objectSelector: {},
  matchConditions: [],
  validations: [],
  mutations: [],
};

/** The admission webhooks and policies among these objects, by kind and name. */
export function webhooksOf(objects: readonly KubeObject[]): Map<string, AdmissionCheck> {
  const checks = objects
    .filter(({ apiVersion }) => splitApiVersion(apiVersion).group === "admissionregistration.k8s.io")
    .flatMap((object): AdmissionCheck[] => {
      if (object.kind.endsWith("AdmissionPolicy")) {
        const writes = writesOf(listAt(object, "spec", "matchConstraints", "resourceRules"));
        return [{ kind: "policy", name: object.metadata.name ?? "", settings: object.spec, writes }];
      }
      const kind = object.kind.startsWith("Mutating") ? "mutating" : "validating";
      return listAt(object, "webhooks").map((settings) => {
        return { kind, name: textAt(settings, "name") ?? "", settings, writes: writesOf(listAt(settings, "rules")) };
      });
    });
  return new Map(checks.map((check) => [`${check.kind} ${check.name}`, check]));
}

function writesOf(rules: readonly unknown[]): string[] {
  const writes = rules.flatMap((rule) =>
    listAt(rule, "apiGroups").flatMap((group) =>
      listAt(rule, "resources").flatMap((resource) =>
        listAt(rule, "operations").map((operation) => `${operation} ${resource}${group ? `.${group}` : ""}`),
      ),
    ),
  );
  return unique(writes);
}

export function compareWebhooks(old: readonly KubeObject[], next: readonly KubeObject[]): WebhookChange[] {
  const [before, after] = [webhooksOf(old), webhooksOf(next)];
  const changes: WebhookChange[] = [];
  for (const [key, check] of after) {
    const { kind, name, settings, writes } = check;
    const was = before.get(key);
    if (was) {
      for (const message of differences(was, check)) changes.push({ type: "changed", kind, name, message });
      continue;
    }
    const policy = textAt(settings, "failurePolicy") ?? DEFAULTS.failurePolicy;
    const message = `is added, for ${listSome(writes, 3) || "rules that are set at run time"} (failurePolicy ${policy})`;
    changes.push({ type: "added", kind, name, message });
  }
  for (const [key, { kind, name }] of before) {
    if (!after.has(key)) changes.push({ type: "removed", kind, name, message: "is removed" });
  }
  return changes;
}

function* differences(was: AdmissionCheck, is: AdmissionCheck): Iterable<string> {
  const only = (a: AdmissionCheck, b: AdmissionCheck) =>
    listSome(
      a.writes.filter((write) => !b.writes.includes(write)),
      3,
    );
  if (only(is, was)) yield `now also sees ${only(is, was)}`;
  if (only(was, is)) yield `no longer sees ${only(was, is)}`;
  for (const [key, fallback] of Object.entries(DEFAULTS)) {
    const [from, to] = [was, is].map(({ settings }) => valueAt(settings, key) ?? fallback);
    if (!sameJson(from, to)) yield `changes ${key}${typeof to === "object" ? "" : ` from ${from} to ${to}`}`;
  }
  const [from, to] = [was, is].map(backendOf);
  if (from !== to) yield `moves from ${from} to ${to}`;
}

function backendOf({ settings }: AdmissionCheck): string {
  const service = (key: string) => valueAt(settings, "clientConfig", "service", key);
  const address = `${service("name")}.${service("namespace")}:${service("port") ?? 443}${service("path") ?? ""}`;
  return textAt(settings, "clientConfig", "url") ?? address;
}
