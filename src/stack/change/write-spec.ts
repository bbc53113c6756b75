import { retry } from "../../base/async/retry.js";
import { sameJson } from "../../base/json.js";
import { MUST_NOT_EXIST } from "../../install/apply/conflicts.js";
import { isApiError, tolerate } from "../../kube/api-error.js";
import { applyObject, patchObject } from "../../kube/resources.js";
import { currentUser } from "../../kube/self-review.js";
import { AUDIT_ANNOTATION, encodeAudit } from "../api/annotations/audit.js";
import {
  ANSWER_ANNOTATION,
  answerOn,
  encodeRequest,
  pendingRequest,
  REQUEST_ANNOTATION,
} from "../api/annotations/request.js";
import { encodeRollback, ROLLBACK_ANNOTATION } from "../api/annotations/rollback-mark.js";
import { approvalsFor, consentsUsedBy } from "../api/approvals.js";
import type { Stack, StackContext } from "../api/stack.js";
import { RECORDS_MANAGER, readStack, STACKS, stackAddress } from "../api/stack.js";
import { newIdentity } from "../lease/identity.js";
import { storeContent } from "../storage/content/chunks.js";
import { contentInUse } from "../storage/garbage.js";
import { SHOWN_LOSSES_ANNOTATION, storeShownLosses } from "../storage/shown-losses.js";
import type { PreparedChange } from "./model.js";

import { revisionNumberOf } from "./prepared.js";

/**
 * Stores the content, and then the spec that refers to it. Gives nothing if someone has changed the spec since the
 * change was planned: it must then be planned again. `request` asks the controller to apply it.
 */
export async function writeSpec(
  context: StackContext,
  prepared: PreparedChange,
  request?: string,
): Promise<Stack | undefined> {
  const { records, content, inputs, spec, plan } = prepared;
  const { stack } = records;
  const store = async () =>
    content.blobs.size > 0 &&
    storeContent(context, content.blobs, await contentInUse(context, stack, records.inventory));
  const [audit] = await Promise.all([auditOf(context, prepared), store()]);
  const orphans = (spec.orphan ?? []).map((operator) => ({ consent: "orphan" as const, operator }));
  const approvals = approvalsFor(content.contentID, [...consentsUsedBy(plan), ...orphans]);
  const fields = {
    ...inputs,
    environment: prepared.request.environment,
    ...(spec.decryption && { decryption: spec.decryption }),
    approvals: approvals.length > 0 ? approvals : undefined,
  };
  // This run removes another run's request. An answer in this run's name tells that run who overtook it.
  const withdrawn = request === undefined && stack && pendingRequest(stack) !== undefined;
  const annotations = {
    [ROLLBACK_ANNOTATION]: spec.rollback && encodeRollback(spec.rollback, content.contentID),
    [AUDIT_ANNOTATION]: audit,
    [SHOWN_LOSSES_ANNOTATION]: await storeShownLosses(context, approvals, content.contentID, plan.losses),
    [REQUEST_ANNOTATION]: request,
    [ANSWER_ANNOTATION]: withdrawn
      ? JSON.stringify({ request: encodeRequest({ wait: true, by: newIdentity() }) })
      : undefined,
  };

  let base = stack;
  for (;;) {
    const write = () =>
      base ? patchStack(context, base, annotations, fields) : createStack(context, annotations, fields);
    const written = await retry(write, { when: mayBeOldSchema, signal: context.signal });
    if (written) return written;
    const now = await readStack(context);
    // The server may have taken the write, and its reply been lost.
    if (now && request !== undefined && (pendingRequest(now) ?? answerOn(now)?.request) === request) return now;
    // The controller writes the status all the time, which is no reason to plan again.
    if (!now || !base || !isSameIntent(now, base)) return undefined;
    base = now;
  }
}

/** The annotation for the revision that this change makes, if it makes one. */
async function auditOf(context: StackContext, prepared: PreparedChange): Promise<string | undefined> {
  const revision = revisionNumberOf(prepared);
  if (revision === prepared.records.revisions.at(-1)?.revision) return undefined;
  const [user, given] = await Promise.all([currentUser(context), prepared.request.audit?.()]);
  const message = given?.message && context.redactor.text(given.message);
  return encodeAudit({ user, ...given, message }, revision, prepared.content.contentID);
}

/** Just after the Stack's CRD was upgraded, the server may still go by the old schema, which knows fewer consents. */
function mayBeOldSchema(error: unknown, failures: number): boolean {
  return isApiError(error, "invalid") && error.causes.some(({ field }) => field.endsWith(".consent")) && failures < 10;
}

/** Whether `a`, which was read later than `b`, has the same spec and rollback mark, and no new request. */
function isSameIntent(a: Stack, b: Stack): boolean {
  const intentOf = ({ metadata: { uid, generation, annotations } }: Stack) => [
    uid,
    generation,
    annotations?.[ROLLBACK_ANNOTATION],
  ];
  return sameJson(intentOf(a), intentOf(b)) && [undefined, pendingRequest(b)].includes(pendingRequest(a));
}

/** A merge patch. Server-side apply would keep another manager's variables, and is refused if it empties the spec. */
function patchStack({ cluster, name, signal }: StackContext, base: Stack, annotations: object, fields: object) {
  const orNull = (map: object) => Object.fromEntries(Object.entries(map).map(([key, value]) => [key, value ?? null]));
  const metadata = { resourceVersion: base.metadata.resourceVersion, annotations: orNull(annotations) };
  return patchObject(
    cluster,
    stackAddress(name),
    { metadata, spec: orNull(fields) },
    { manager: RECORDS_MANAGER, signal },
  ).catch(tolerate("conflict", "not-found")) as Promise<Stack | undefined>;
}

/** Uses server-side apply, since the server delays a POST for two seconds after a CRD was established. */
function createStack({ cluster, name, signal }: StackContext, annotations: object, spec: object) {
  const hasAny = Object.values(annotations).some((value) => value !== undefined);
  const metadata = { name, resourceVersion: MUST_NOT_EXIST, annotations: hasAny ? annotations : undefined };
  const body = { apiVersion: STACKS.apiVersion, kind: STACKS.kind, metadata, spec };
  const create = () =>
    applyObject(cluster, stackAddress(name), body, { manager: RECORDS_MANAGER, force: true, signal });
  // Among several API servers, one may not serve a CRD yet that another has established.
  const when = (error: unknown, failures: number) => isApiError(error, "not-served") && failures < 10;
  return retry(create, { when, signal }).catch(tolerate("conflict")) as Promise<Stack | undefined>;
}
