import { join } from "node:path";
import { expect, test } from "vitest";
import { ERROR_CODES, exitCodeOf, isTransient } from "../../src/base/error-codes.js";
import { snapshot } from "../support/files.js";
import { root } from "../support/paths.js";

const sources = Object.entries(snapshot(join(root, "src")))
  .filter(([path]) => path.endsWith(".ts") && !path.endsWith("error-codes.ts"))
  .map(([, text]) => text);

/** The expressions that give an error its code, or that compare a code with one. */
const CODE_EXPRESSIONS = [
  /new (?!Evaluation|Type|Range|Syntax|Aggregate|InvalidArgument|RefusedStream)\w+Error\(\s*([^,`]*),/g,
  /extends LadingError \{[^}]*?\bsuper\(([^,]*),/gs,
  /\bconst code = (.*[?].*);/g,
  /(?:\.code|\bcodeOf\([\w.]+\)) (?:[!=]==|\?\?) ("[^"]*")/g,
  /\b(?:isApiError|tolerate)\(([^()]*)\)/g,
  /type ApiErrorCode =([^;]*);/g,
];

function codesIn(source) {
  const expressions = CODE_EXPRESSIONS.flatMap((pattern) => [...source.matchAll(pattern)].map(([, found]) => found));
  return expressions.flatMap((expression) => expression.match(/(?<=")[a-z]+(-[a-z]+)*(?=")/g) ?? []);
}

test("codes are found wherever the source can write one", () => {
  const source = `
    throw new LadingError(\n"a", "text");
    throw new LadingError(isB ? "b" : "c", "text");
    const code = log.includes("some text") ? "d-e" : other;
    if (error.code === "f" || codeOf(error) !== "ENOENT" || isApiError(error, "g")) return;`;
  expect(codesIn(source).sort()).toEqual(["a", "b", "c", "d-e", "f", "g"]);
});

test("the table has every code that the source uses", () => {
  const missing = sources.flatMap(codesIn).filter((code) => !Object.hasOwn(ERROR_CODES, code));
  expect([...new Set(missing)], "add them to src/base/error-codes.ts").toEqual([]);
});

test("the source uses every code in the table", () => {
  const used = new Set(sources.flatMap(codesIn));
  // A code may also be passed to a function that makes the error, or be a parameter's default.
  const isPassed = (code) =>
    sources.some((source) => new RegExp(`(code = |code: |\\w\\(|, )"${code}"[,)]`).test(source));
  expect(Object.keys(ERROR_CODES).filter((code) => !used.has(code) && !isPassed(code))).toEqual([]);
});

test.each([
  ["usage", false, 2],
  ["invalid-config", false, 2],
  ["unknown-operator", false, 2],
  ["unreachable", true, 1],
  ["forbidden", false, 1],
  ["ENOENT", false, 1],
  ["constructor", false, 1],
  [undefined, false, 1],
])("%s: transient is %s, and the exit code is %i", (code, transient, exitCode) => {
  expect([isTransient(code), exitCodeOf(code)]).toEqual([transient, exitCode]);
});
