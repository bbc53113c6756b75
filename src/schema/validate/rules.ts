import { Optional, type ParseResult } from "@marcbachmann/cel-js";
import { cached } from "../../base/collections.js";
import { codeOf, messageOf } from "../../base/errors.js";
import type { Path } from "../../base/json.js";
import { parseCel } from "../cel/environment.js";
import { toCel } from "../cel/value.js";
import type { Rule, Schema } from "../crd.js";

export type RuleOutcome =
  | { result: "passed" }
  | { result: "failed" | "unchecked"; message: string }
  /** It compares with the stored object, so the server does not run it for a new one. */
  | { result: "on-update" };

/** Errors that the server would raise too. Any other error means that the rule cannot be evaluated offline. */
const SERVER_ERRORS =
  /^(no_such_key|index_out_of_(bounds|range)|(division|modulo)_by_zero|optional_value_missing|invalid_argument)$/;

const programs = new Map<string, ParseResult | string>();

const firstLine = (error: unknown) => messageOf(error).split("\n")[0]?.replaceAll("InKubernetes", "") ?? "";

export const oneLine = (text: string) => text.trim().replace(/\s+/g, " ");

/** The expression ready to run, or why it cannot be. */
export function compileRule(expression: string): ParseResult | string {
  return cached(programs, expression, () => {
    try {
      const program = parseCel(expression);
      const { error } = program.check();
      return error ? firstLine(error) : program;
    } catch (error) {
      return firstLine(error);
    }
  });
}

/** Runs a rule on a decoded value, as the server does when the resource is created. */
export function runRule(rule: Rule, value: unknown, schema: Schema): RuleOutcome {
  if (value === null) return { result: "passed" };
  if (!rule.optionalOldSelf && mentionsOldSelf(rule.rule)) return { result: "on-update" };
  const run = (expression: string, sortSets = false): unknown => {
    const program = compileRule(expression);
    if (typeof program === "string") return new Error(program);
    try {
      return program({ self: toCel(value, schema, sortSets), oldSelf: Optional.none() });
    } catch (error) {
      return error;
    }
  };
  const unchecked = (cause: string): RuleOutcome => ({
    result: "unchecked",
    message: `${oneLine(rule.rule)} (${cause})`,
  });
  const staticMessage = oneLine(rule.message || `failed rule: ${rule.rule}`);

  const answer = run(rule.rule);
  if (answer === true) return { result: "passed" };
  if (answer !== false) {
    const failsOnServer = SERVER_ERRORS.test(codeOf(answer) ?? "");
    return failsOnServer
      ? { result: "failed", message: `${staticMessage} (${firstLine(answer)})` }
      : unchecked(firstLine(answer));
  }
  // The server compares sets without regard to order, and the library cannot.
  if (run(rule.rule, true) !== false) return unchecked("it depends on the order of a set");
  const computed = rule.messageExpression && run(rule.messageExpression);
  return { result: "failed", message: (typeof computed === "string" && oneLine(computed)) || staticMessage };
}

function mentionsOldSelf(rule: string): boolean {
  return /(?<![.\w])oldSelf\b/.test(rule.replace(/"(\\.|[^"\\])*"|'(\\.|[^'\\])*'/g, ""));
}

/** The field that a rule's failure is reported on, from its `fieldPath`: `.a.b`, or `['a.b']`. */
export function fieldPathOf({ fieldPath }: Rule): Path {
  return [...(fieldPath ?? "").matchAll(/\.([^.[]+)|\['(.*?)'\]/g)].map(([, plain, quoted]) => plain ?? quoted ?? "");
}
