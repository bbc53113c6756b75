import { LadingError, recogniseAcrossCopies } from "../base/errors.js";
import { listAt, textAt } from "../base/json.js";
import { shorten } from "../base/text.js";

/**
 * What a refusal means. The HTTP status is not enough: some permanent failures come as 500, and some transient ones as
 * 404.
 */
export type ApiErrorCode =
  | "not-found"
  /** The kind or its version is not served. The object may still exist. */
  | "not-served"
  | "namespace-missing"
  | "already-exists"
  /** A resourceVersion or uid precondition failed. */
  | "conflict"
  /** Another field manager owns a field. */
  | "field-conflict"
  | "invalid"
  /** An unknown field, a wrong type or a duplicate key in what was sent. */
  | "schema-mismatch"
  /** The stored object no longer fits its CRD, or is stored in a version that was removed. */
  | "stored-object-mismatch"
  /** An entry of `managedFields` names a version that no longer fits. */
  | "stale-managed-fields"
  | "webhook-unreachable"
  | "denied"
  | "too-large"
  | "unauthorized"
  | "forbidden"
  /** The namespace or the CRD is being deleted. */
  | "terminating"
  /** A PodDisruptionBudget forbids the eviction for now. */
  | "disruption-budget"
  | "throttled"
  | "expired"
  | "unavailable"
  | "bad-request";

export interface ApiCause {
  reason: string;
  field: string;
  message: string;
}

/** The API server's refusal of a request. */
export class ApiError extends LadingError {
  override readonly name = "ApiError";
  declare readonly code: ApiErrorCode;
  /** The HTTP status. */
  readonly status: number;
  /** Kubernetes' own `reason`, if it gave one. */
  readonly reason: string | undefined;
  readonly causes: readonly ApiCause[];
  /** Why RBAC refused a `forbidden` request: the user lacks a permission, or would grant one that they do not hold. */
  readonly denial?: "missing-permission" | "escalation" | undefined;
  /** The name of the admission webhook that denied the request or did not answer. */
  readonly webhook?: string | undefined;

  /** `body` is a Status object, or the text of a reply that was not one. */
  constructor(status: number, body: unknown) {
    const text = typeof body === "string" ? shorten(body.trim(), 500) : textAt(body, "message");
    const causes = listAt(body, "details", "causes").map((cause) => ({
      reason: textAt(cause, "reason") ?? "",
      field: textAt(cause, "field") ?? "",
      message:
        textAt(cause, "field") === "patch"
          ? withoutPatchedObject(textAt(cause, "message") ?? "")
          : (textAt(cause, "message") ?? ""),
    }));
    const isOfPatch = causes.some(({ field }) => field === "patch");
    const message = (text && isOfPatch ? withoutPatchedObject(text) : text) || `the server answered ${status}`;
    const code = classify(status, message, body, causes);
    super(code, message, { hint: HINTS[code] });
    this.status = status;
    this.reason = textAt(body, "reason");
    this.causes = causes;
    this.denial = code === "forbidden" ? denialIn(message) : undefined;
    this.webhook = code === "denied" || code === "webhook-unreachable" ? WEBHOOK_NAME.exec(message)?.[1] : undefined;
  }
}

recogniseAcrossCopies(ApiError, "lading.ApiError");

const HINTS: Partial<Record<ApiErrorCode, string>> = {
  unauthorized: "The cluster did not accept the credentials in your kubeconfig. Log in again.",
  "webhook-unreachable": "Repair that webhook's backend, or delete the configuration that has it.",
};

const BY_MESSAGE: [RegExp, ApiErrorCode][] = [
  [/^[^:]*admission webhook "[^"]*" denied the request|ValidatingAdmissionPolicy '.*' denied request/, "denied"],
  [/failed calling webhook|conversion webhook for/, "webhook-unreachable"],
  [/request is too large|trying to send message larger than max/, "too-large"],
  [
    /failed to create typed patch object|failed to convert new object.*unable to convert unstructured object/,
    "schema-mismatch",
  ],
  [/failed to create typed live object|convert CR from an invalid group\/version/, "stored-object-mismatch"],
  [/field not declared in schema|convert CR to an invalid group\/version/, "stale-managed-fields"],
];

const BY_STATUS: Record<number, ApiErrorCode> = {
  401: "unauthorized",
  403: "forbidden",
  408: "unavailable",
  409: "conflict",
  410: "expired",
  413: "too-large",
  422: "invalid",
  429: "throttled",
};

const WEBHOOK_NAME = /(?:admission|failed calling) webhook "([^"]+)"/;

function denialIn(message: string): ApiError["denial"] {
  if (message.includes("attempting to grant")) return "escalation";
  // Kubernetes 1.31 gives no reason when an apply lacks the permission to create.
  return /cannot \w+ resource|is forbidden: *$/.test(message) ? "missing-permission" : undefined;
}

/** An apply fails with 500 instead, which `BY_MESSAGE` has. */
function isUndecodable(status: number, message: string, [cause]: readonly ApiCause[]): boolean {
  if (status === 400)
    return /^\S+ in version "[^"]*" cannot be handled as a |^error strict decoding YAML/.test(message);
  return status === 422 && cause?.field === "patch" && cause.message.startsWith(PATCHED_OBJECT);
}

const PATCHED_OBJECT = "the patched object: ";

/** The server quotes the whole object that a patch would give, which for a Secret holds its data. */
const withoutPatchedObject = (text: string) =>
  text.replace(/(?<=^|\bpatch: )Invalid value: "(?:\{|map\[)[^"\\]*(?:\\.[^"\\]*)*": /, PATCHED_OBJECT);

function classify(status: number, message: string, body: unknown, causes: readonly ApiCause[]): ApiErrorCode {
  // A 4xx message may quote the user's own values, so only the pattern for a denial is tried on it.
  const patterns = status >= 500 ? BY_MESSAGE : BY_MESSAGE.slice(0, 1);
  const byMessage = patterns.find(([pattern]) => pattern.test(message));
  if (byMessage) return byMessage[1];
  if (status === 404) {
    if (!textAt(body, "details", "name")) return "not-served";
    return textAt(body, "details", "kind") === "namespaces" ? "namespace-missing" : "not-found";
  }
  if (causes.some((cause) => cause.reason === "FieldManagerConflict")) return "field-conflict";
  if (causes.some((cause) => cause.reason === "DisruptionBudget")) return "disruption-budget";
  if (isUndecodable(status, message, causes)) return "schema-mismatch";
  if (textAt(body, "reason") === "AlreadyExists") return "already-exists";
  const isTerminating = causes.some((cause) => cause.reason === "NamespaceTerminating");
  if (isTerminating || message.includes("definition is terminating")) return "terminating";
  return BY_STATUS[status] ?? (status >= 500 ? "unavailable" : "bad-request");
}

export function isApiError(error: unknown, ...codes: ApiErrorCode[]): error is ApiError {
  return error instanceof ApiError && (codes.length === 0 || codes.includes(error.code));
}

/** For `.catch`: gives `undefined` for these codes, and rethrows any other error. */
export function tolerate(...codes: ApiErrorCode[]): (error: unknown) => undefined {
  return (error) => {
    if (isApiError(error, ...codes)) return undefined;
    throw error;
  };
}

/** The fields for which strict field validation refused an object. */
export function unknownFieldsIn({ message }: ApiError): string[] {
  const found = message.includes("strict decoding error") ? [...message.matchAll(/unknown field "([^"]*)"/g)] : [];
  return found.map(([, field = ""]) => field);
}

/** Whether this cause is no fault, and only says that other faults kept the server from running the CEL rules. */
export const isSkippedRulesNotice = ({ message }: ApiCause) =>
  message.includes("some validation rules were not checked");

export interface Conflict {
  /** As the API server spells it. */
  field: string;
  manager: string;
  subresource: string | undefined;
}

export function toConflict({ field, message }: ApiCause): Conflict {
  const [, manager = "another manager", subresource] =
    /^conflict with "(.*?)"(?: with subresource "(.*?)")?/.exec(message) ?? [];
  return { field, manager, subresource };
}
