// Expressions that test a whole object, whose top-level fields are their variables, as in Flux's health checks.

import type { ParseResult } from "@marcbachmann/cel-js";
import { cached } from "../../base/collections.js";
import { codeOf, messageOf } from "../../base/errors.js";
import { isRecord } from "../../base/json.js";
import type { KubeObject } from "../../manifest/object.js";
import { ANYTHING } from "../crd.js";
import { parseCel } from "./environment.js";
import { toCel } from "./value.js";

const FIELDS = ["apiVersion", "kind", "metadata", "spec", "status", "data"];

/** Errors that mean that the object does not have a field or an item yet. */
const ABSENCE = /^(no_such_key|index_out_of_(bounds|range)|optional_value_missing)$/;

export type TestResult = boolean | { isAbsent: boolean; cause: string };

const programs = new Map<string, ParseResult>();

const causeOf = (error: unknown) => messageOf(error).split("\n")[0]?.replaceAll("InKubernetes", "") ?? "";

const compile = (expression: string) => cached(programs, expression, () => parseCel(expression, [...FIELDS, "self"]));

/** Why the expression cannot be used as a test, if it cannot. */
export function faultInTest(expression: string): string | undefined {
  try {
    const { error, type } = compile(expression).check();
    if (codeOf(error) === "unknown_variable") return `${causeOf(error)}. There are ${FIELDS.join(", ")} and self`;
    if (error) return causeOf(error);
    return type === "bool" || type === "dyn" ? undefined : `it gives ${type}, and not true or false`;
  } catch (error) {
    return causeOf(error);
  }
}

export function runTest(expression: string, object: KubeObject): TestResult {
  const self = toCel(withoutNullFields(object), ANYTHING, false) as Map<string, unknown>;
  // So that `has(status.phase)` can be asked of an object that has no status yet.
  const fields = Object.fromEntries(FIELDS.map((name) => [name, self.get(name) ?? new Map()]));
  try {
    const answer: unknown = compile(expression)({ ...fields, self });
    return typeof answer === "boolean" ? answer : { isAbsent: false, cause: "it gives neither true nor false" };
  } catch (error) {
    return { isAbsent: ABSENCE.test(codeOf(error) ?? ""), cause: causeOf(error) };
  }
}

/** Controllers write `null` for what is not there yet. */
function withoutNullFields(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNullFields);
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, part]) => (part === null ? [] : [[key, withoutNullFields(part)]])),
  );
}
