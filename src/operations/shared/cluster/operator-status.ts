import { mapLimited } from "../../../base/async/concurrency.js";
import { describeObject } from "../../../base/errors.js";
import { silent } from "../../../base/events.js";
import { sameJson } from "../../../base/json.js";
import type { ReadonlyInventory } from "../../../install/inventory.js";
import { isApplied, isRotated } from "../../../install/inventory.js";
import type { DesiredState } from "../../../install/model.js";
import { operatorNamed } from "../../../install/model.js";

import type { InstallPlan, Step } from "../../../install/plan/model.js";
import { awaitsFirstConsumer } from "../../../install/readiness/claims.js";
import { readinessCheckFor } from "../../../install/readiness/custom.js";
import { isCrd } from "../../../manifest/object.js";
import { digestOfComponent } from "../../../project/component.js";
import { inputsFor } from "../../../stack/api/spec.js";
import { type Stack, type StackContext, substitutionsOf } from "../../../stack/api/stack.js";
import type { Pins } from "../../../stack/change/specs/apply.js";
import type { Planned } from "../../../stack/steps/planning.js";
import { loadStoredComponent } from "../../../stack/storage/content/component-blobs.js";
import type { IndexEntry } from "../../../stack/storage/revision/encoding.js";
import { renderRevision } from "../../../stack/storage/revision/render.js";
import { maskedChange } from "./plan-result.js";

export async function inspectOperator(
  context: StackContext,
  name: string,
  inventory: ReadonlyInventory,
  plan: InstallPlan | undefined,
) {
  const record = inventory.operators.get(name);
  const operator = plan && operatorNamed(plan.request.desired, name);
  const steps = plan?.steps.filter(({ item }) => item.operator === name) ?? [];
  const changes = steps.map(({ change }) => maskedChange(context.redactor, change));
  const notReady = plan ? await mapLimited(steps, 8, (step) => whyNotReady(context, plan.request.desired, step)) : [];
  for (const { phase, lastRun } of plan?.hooks.filter((hooks) => hooks.operator === name) ?? []) {
    if (lastRun === "failed") notReady.push([`its ${phase} hooks failed. The next apply runs them again`]);
    if (lastRun === "running") notReady.push([`its ${phase} hooks have not finished`]);
  }
  const isDone = operator !== undefined && isApplied(record, { digest: operator.digest });
  const notApplied = steps.flatMap(({ item }) =>
    (inventory.entries.get(item.id)?.unapplied ?? []).map((field) => `${describeObject(item.ref)}: ${field.slice(1)}`),
  );
  return {
    isDone,
    name,
    version: isDone ? operator.version : record?.version,
    pendingVersion: isDone ? undefined : operator?.version,
    installed: record !== undefined,
    ready: isDone && notReady.flat().length === 0,
    notReady: notReady.flat(),
    drift: changes.filter(({ drift }) => drift),
    unchecked: changes.flatMap((change) =>
      change.action === "unknown" ? `${describeObject(change)}: ${change.notes?.[0] ?? "not checked"}` : [],
    ),
    notApplied,
    secretsChanged: operator !== undefined && isRotated(record, operator),
  };
}

async function whyNotReady(
  context: StackContext,
  desired: DesiredState,
  { item, live, change, kind }: Step,
): Promise<string[]> {
  const name = describeObject(item.ref);
  if (!live && (kind === "unchanged" || kind === "unmanaged")) return [];
  if (!live) return [`${name}: ${change.action === "unknown" ? "it cannot be read" : "it does not exist"}`];
  // Of a CRD that is known to be established and unchanged, only the metadata was read.
  const readiness = isCrd(item.ref) && !live.spec ? undefined : (await readinessCheckFor(desired, item))(live);
  if (!readiness || readiness.state === "ready" || (await awaitsFirstConsumer(context, desired.items, live))) return [];
  return [`${name}: ${context.redactor.text(readiness.why, item.ref)}`];
}

/** The operators whose desired content is what the pins give, apart from CRDs that a rollback left in place. */
export async function matchingOperators(
  context: StackContext,
  stack: Stack,
  { content }: Planned,
  pins: Pins,
): Promise<Set<string>> {
  const sameValues = sameJson(substitutionsOf(stack.spec), pins.substitutions);
  const matching = new Set<string>();
  let fresh: ReturnType<typeof renderRevision> | undefined;
  for (const component of pins.components) {
    const entry = content.entries.find(({ name }) => name === component.name);
    if (!entry || entry.version !== component.content.version || !sameJson(entry.needs, component.needs)) continue;
    const digest = digestOfComponent(component.content);
    const running =
      entry.component === digest
        ? undefined
        : await loadStoredComponent(context, entry.component).catch(() => undefined);
    const isSameComponent = entry.component === digest || running?.rolledBack?.digest === digest;
    if (isSameComponent && (sameValues || !component.content.substitute)) matching.add(component.name);
    else {
      fresh ??= renderRevision(pins.components, inputsFor({ ...pins, components: [] }), silent);
      const isSame = ({ rendered, secrets }: IndexEntry) => rendered === entry.rendered && secrets === entry.secrets;
      if ((await fresh).entries.some(isSame)) matching.add(component.name);
    }
  }
  return matching;
}
