import { sha256 } from "../../base/digest.js";
import { LadingError } from "../../base/errors.js";
import { isRecord, type Path, recordAt, valueAt, withValueAt } from "../../base/json.js";
import { type ApiCause, isApiError } from "../../kube/api-error.js";
import { type Address, applyObject } from "../../kube/resources.js";
import { isSecret, type KubeObject } from "../../manifest/object.js";
import { selects } from "../../manifest/selector.js";
import type { DesiredObject, Session } from "../model.js";
import { MANAGER_PREFIX, PART_OF } from "../ownership.js";
import { isCertificateBundle } from "./body.js";
import { locate, startsWith } from "./field-path.js";
import { isInstaller } from "./managed-fields.js";

export interface Conflict {
  field: string;
  manager: string;
  subresource: string | undefined;
}

export interface ApplyRequest {
  item: DesiredObject;
  address: Address;
  body: KubeObject;
  adopting: boolean;
  /** Whether fields that others rightly hold may be taken. */
  force: boolean;
  dryRun?: boolean;
  metadataOnly?: boolean;
}

export interface ApplyResult {
  result: KubeObject;
  sent: KubeObject;
  /** Fields that were left to their managers, and why. */
  yielded: string[];
  /** Fields that were taken although we had never applied them. */
  seized: Conflict[];
}

function ignoredFields({ target }: Pick<Session, "target">, item: DesiredObject): string[] {
  const rules = target.operators.find(({ name }) => name === item.operator)?.ignoreFields ?? [];
  return rules.flatMap(({ fields, ...selector }) => (selects(selector, item.object) ? fields : []));
}

/** What the inventory compares to tell that the same thing is wanted as was last written. */
export function appliedDigest(session: Pick<Session, "target">, item: DesiredObject): string {
  const ignored = ignoredFields(session, item);
  return (ignored.length > 0 ? sha256(`${item.digest} ${ignored}`) : item.digest).slice(0, 32);
}

export const describeConflict = ({ field, manager }: Conflict) => `${field} is managed by ${manager}`;

/** Applies without force, and answers each conflict: it leaves the field out, takes it back, or gives up. */
export async function applyResolvingConflicts(session: Session, request: ApplyRequest): Promise<ApplyResult> {
  const { cluster, owner, signal } = session;
  const { item, address, dryRun, metadataOnly } = request;
  const send = (body: KubeObject, force: boolean) =>
    applyObject(cluster, address, body, { manager: owner.manager, force, dryRun, metadataOnly, signal });
  let sent = request.body;
  let conflicts: Conflict[];
  try {
    return { result: await send(sent, false), sent, yielded: [], seized: [] };
  } catch (error) {
    if (!isApiError(error, "field-conflict")) throw error;
    conflicts = error.causes.map(toConflict);
  }

  const yielded: string[] = [];
  const taken: Conflict[] = [];
  for (const conflict of conflicts) {
    if (conflict.manager.startsWith(MANAGER_PREFIX) && conflict.manager !== owner.manager) {
      throw otherStackError(conflict.manager.slice(MANAGER_PREFIX.length));
    }
    const [path] = locate(request.body, conflict.field);
    const reason = path && reasonToYield(session, request, conflict, path);
    if (!path || !reason) taken.push(conflict);
    else {
      sent = withoutField(sent, path);
      yielded.push(`${conflict.field} is left to ${conflict.manager}: ${reason}`);
    }
  }
  const earlier = taken.length > 0 && !request.adopting ? await lastApplied(session, item) : undefined;
  const isDue = (conflict: Conflict) =>
    conflict.field.endsWith(PART_OF) ||
    (request.adopting
      ? isInstaller(conflict)
      : conflict.manager === owner.manager || wasApplied(earlier, conflict.field));
  const seized = taken.filter((conflict) => !isDue(conflict));
  if (seized.length > 0 && !request.force) {
    throw new LadingError("field-conflict", "other managers own fields that the manifest sets", {
      details: seized.map(describeConflict),
      hint: `Take them with --force-conflicts=${item.operator}, or leave them with \`ignoreFields\`.`,
    });
  }
  return { result: await send(sent, taken.length > 0), sent, yielded, seized };
}

/** A map that is left empty goes too, since to send it is to claim it. In a spec it may be required. */
function withoutField(body: KubeObject, path: Path): KubeObject {
  const parent = path.slice(0, -1);
  const isLast = typeof parent.at(-1) === "string" && Object.keys(recordAt(body, ...parent)).length === 1;
  return withValueAt(body, isLast && parent[0] !== "spec" ? parent : path, undefined);
}

export function otherStackError(name: string): LadingError {
  return new LadingError("other-stack", `it belongs to the Stack ${name}`, {
    hint: `To move it, run \`lading uninstall --orphan\` for its operator in ${name}, and then apply here with --adopt.`,
  });
}

function toConflict({ field, message }: ApiCause): Conflict {
  const [, manager = "another manager", subresource] =
    /^conflict with "(.*?)"(?: with subresource "(.*?)")?/.exec(message) ?? [];
  return { field, manager, subresource };
}

function reasonToYield(
  session: Session,
  { item, body, adopting }: ApplyRequest,
  conflict: Conflict,
  path: Path,
): string | undefined {
  if (conflict.subresource === "scale") return "it was scaled";
  const ignored = ignoredFields(session, item).flatMap((field) => locate(body, field));
  if (ignored.some((prefix) => startsWith(path, prefix))) return "it is in ignoreFields";
  const value = valueAt(body, ...path);
  const isCredential = isSecret(body) || path.at(-1) === "caBundle";
  const isEmpty =
    value === "" || value === null || ((Array.isArray(value) || isRecord(value)) && Object.keys(value).length === 0);
  const isPlaceholder = isEmpty || (path.at(-1) === "caBundle" && !isCertificateBundle(value));
  // A person in an editor is no controller, but to wipe a credential is worse than to keep an edit.
  const isByHand = conflict.manager === "kubectl-edit" || (adopting && isInstaller(conflict));
  return isPlaceholder && (isCredential || !isByHand) ? "the manifest has only a placeholder" : undefined;
}

/** The manifest as we last applied it. A run that was cut short may have applied the present one without a record. */
export async function lastApplied(session: Session, item: DesiredObject): Promise<KubeObject | undefined> {
  const entry = session.inventory.entries.get(item.id);
  if (!entry) return undefined;
  if (!entry.from || entry.applied === appliedDigest(session, item)) return item.object;
  const items = await session.recall(entry.from);
  const isIt = ({ id, ref, unresolved }: DesiredObject) =>
    id === item.id || (unresolved && ref.kind === item.ref.kind && ref.name === item.ref.name);
  return items.find(isIt)?.object;
}

function wasApplied(earlier: KubeObject | undefined, field: string): boolean {
  const spellings = earlier && isSecret(earlier) ? [field, field.replace(/^\.data\./, ".stringData.")] : [field];
  return spellings.some((spelling) => locate(earlier, spelling).length > 0);
}
