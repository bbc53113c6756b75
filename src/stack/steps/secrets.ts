// What the secrets that a run could read, and those that it could not, mean for its plan.

import { mapLimited } from "../../base/async/concurrency.js";
import { LadingError } from "../../base/errors.js";
import { warn } from "../../base/events.js";
import { dependenciesFirst } from "../../base/topological.js";
import { isApplied, recordOf } from "../../install/inventory.js";
import {
  type DesiredObject,
  type DesiredOperator,
  type DesiredState,
  type InstallRequest,
  isSelected,
  operatorNamed,
} from "../../install/model.js";
import type { InstallPlan } from "../../install/plan/model.js";

import { isCrdOrNamespace } from "../../manifest/object.js";
import type { SecretsOutcome } from "../../values/provider.js";
import { isLackOfAccess, type Unread } from "../../values/secrets/reader.js";
import type { StackContext } from "../api/stack.js";
import type { IndexEntry } from "../storage/revision/encoding.js";

export interface UnreadSecret extends Unread {
  operator: string;
}

export interface ResolvedSecrets {
  items: DesiredObject[];
  /** With what is known of their secrets. */
  operators: DesiredOperator[];
  unread: UnreadSecret[];
}

export async function applySecretsOutcomes(
  state: DesiredState,
  outcomes: ReadonlyMap<string, SecretsOutcome>,
  entries: readonly IndexEntry[],
  request: Pick<InstallRequest, "only" | "inventory">,
): Promise<ResolvedSecrets> {
  if (outcomes.size === 0) return { items: state.items, operators: state.operators, unread: [] };
  const { describeSecrets, withRotatedRevision } = await import("../../values/secrets/rotation.js");
  const recordFor = (operator: DesiredOperator) => recordOf(request.inventory, operator, state.operators);
  const unread = [...outcomes].flatMap(([operator, outcome]) =>
    "unread" in outcome ? outcome.unread.map((one) => ({ ...one, operator })) : [],
  );
  const described = await mapLimited(state.operators, 4, async (operator) => {
    const [outcome, record] = [outcomes.get(operator.name), recordFor(operator)];
    if (!outcome || "unread" in outcome) return operator;
    return {
      ...operator,
      secrets: await describeSecrets(outcome.values, record?.secrets, record?.digest === operator.digest),
    };
  });

  const isDue = (operator: DesiredOperator) =>
    isSelected(request, operator.name) &&
    (!isApplied(recordFor(operator), operator) || unread.some((one) => one.operator === operator.name));
  const operators = described.map((operator): DesiredOperator => {
    const own = unread.filter((one) => one.operator === operator.name);
    const isAwaiting =
      own.length > 0 && own.every(({ awaits }) => awaits) && allNeeded(described, operator).some(isDue);
    return isAwaiting ? { ...operator, isPostponed: true } : operator;
  });

  const items = state.items.flatMap((item) => {
    const operator = operators.find(({ name }) => name === item.operator);
    if (!operator || !outcomes.has(operator.name)) return item;
    const record = recordFor(operator);
    const recorded = record?.digest === operator.digest ? record.secrets : undefined;
    const revision = entries.find(({ name }) => name === operator.name)?.releaseRevision;
    const rotated = revision
      ? withRotatedRevision(item, revision, (operator.secrets ?? recorded)?.rotations ?? 0)
      : item;
    // This run could not read the secrets. The same content is applied and the inventory lacks this object, so the
    // chart leaves it out with the real values.
    const isOff =
      !operator.secrets &&
      isApplied(record, operator) &&
      !(item.hook || item.unresolved || isCrdOrNamespace(item.ref) || request.inventory.entries.has(rotated.id));
    return isOff ? [] : rotated;
  });
  return { items, operators, unread };
}

/** All that an operator needs, directly or not. */
export function allNeeded(operators: readonly DesiredOperator[], operator: DesiredOperator): DesiredOperator[] {
  const neededBy = ({ needs }: DesiredOperator) => operators.filter(({ name }) => needs.includes(name));
  return dependenciesFirst(neededBy(operator), neededBy);
}

export function unreadError(unread: readonly Unread[]): LadingError {
  const [first, ...others] = unread.map(({ error }) => error);
  const { code = "missing-secret", summary = "", details = [], hint } = first ?? {};
  return new LadingError(code, summary, {
    ...first,
    details: [...details, ...others.map(({ message }) => message)],
    hint,
  });
}

type WithSecrets = { plan: InstallPlan; unread: readonly UnreadSecret[] };

const isPostponed = ({ plan }: WithSecrets, { operator }: UnreadSecret) =>
  operatorNamed(plan.request.desired, operator)?.isPostponed;

/** Throws unless each secret was read, or is one that the run itself will bring about. */
export function assertSecretsRead(planned: WithSecrets): void {
  const lacking = planned.unread.filter((one) => !isPostponed(planned, one));
  if (lacking.length > 0) throw unreadError(lacking);
}

/** Says why a plan has unknown fields. */
export function warnOfUnreadSecrets(context: Pick<StackContext, "report">, planned: WithSecrets): void {
  for (const one of planned.unread.filter(({ error }) => isLackOfAccess(error))) {
    const consequence = isPostponed(planned, one)
      ? "An apply waits for it, once the operators in `needs` are ready, and then fills in the unknown fields"
      : "The fields that depend on secrets are unknown, and an apply would stop";
    warn(context, `${one.error.summary}. ${consequence}`);
  }
}
