// Readiness by the rules that operators state in `readiness`.

import { groupKindOf, isCrd, type KubeObject } from "../../manifest/object.js";
import type { ReadinessRule } from "../../project/settings/settings.js";
import type { TestResult } from "../../schema/cel/object-test.js";
import type { DesiredObject } from "../model.js";
import { hasReadiness, type Readiness, readinessOf, type Unreadiness, whyUnsettled } from "./rules.js";

type WithRules = { operators: readonly { name: string; settings: { readiness?: ReadinessRule[] | undefined } }[] };
type Expressions = Pick<ReadinessRule, "current" | "failed" | "inProgress">;
type Subject = Pick<DesiredObject, "operator" | "ref">;

/** The operator's own rule for this kind, or else another's: the operator that defines a kind knows it best. */
export function readinessRuleFor({ operators }: WithRules, { operator, ref }: Subject): ReadinessRule | undefined {
  // A CRD must be established before its resources are written, whatever a rule says.
  if (isCrd(ref)) return undefined;
  return [...operators.filter(({ name }) => name === operator), ...operators]
    .flatMap(({ settings }) => settings.readiness ?? [])
    .find((rule) => groupKindOf(rule) === groupKindOf(ref));
}

/** Whether this object can exist and yet not be ready. */
export function isWaitedFor(desired: WithRules, subject: Subject): boolean {
  return hasReadiness(subject.ref) || readinessRuleFor(desired, subject) !== undefined;
}

/** Gives the function that tells this object's readiness. */
export const readinessCheckFor = (desired: WithRules, subject: Subject) =>
  readinessCheckBy(readinessRuleFor(desired, subject));

/** CEL is loaded only if there is a rule. */
export async function readinessCheckBy(rule: Expressions | undefined): Promise<(live: KubeObject) => Readiness> {
  if (!rule) return readinessOf;
  const { runTest } = await import("../../schema/cel/object-test.js");
  return (live) => whyUnsettled(live) ?? readinessByRule(rule, (expression) => runTest(expression, live));
}

/**
 * An expression that reads a field which is not there yet is not true, so the object is then neither ready nor failed.
 */
function readinessByRule(rule: Expressions, test: (expression: string) => TestResult): Readiness {
  function explain(key: keyof Expressions, verdict: string, cause?: string): Unreadiness {
    const safeWhy = `its readiness rule \`${key}\` ${verdict}`;
    return { safeWhy, why: `${safeWhy}: ${rule[key]?.trim().replace(/\s+/g, " ")}${cause ? ` (${cause})` : ""}` };
  }
  let isAbsent = false;
  for (const key of ["inProgress", "failed", "current"] as const) {
    const result = test(rule[key] ?? "false");
    if (result === true && key === "current") return { state: "ready" };
    if (result === true) return { state: key === "failed" ? "failed" : "waiting", ...explain(key, "is true") };
    if (result && !result.isAbsent) return { state: "waiting", ...explain(key, "cannot be evaluated", result.cause) };
    isAbsent = result !== false;
  }
  return { state: "waiting", ...explain("current", isAbsent ? "reads a field that is not there yet" : "is false") };
}
