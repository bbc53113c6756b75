import { type Environment, EvaluationError } from "@marcbachmann/cel-js";

/** Registers `isThing(text)`, and `thing(text)`, which fails the rule where the former is false. */
export function addParser<T>(
  environment: Environment,
  names: { test: string; convert: string; type: string },
  parse: (text: string) => T | undefined,
): (text: string) => T {
  const convert = (text: string) => {
    const value = parse(text);
    if (value !== undefined) return value;
    throw new EvaluationError({ code: "invalid_argument", message: `${names.convert}() cannot read ${text}` });
  };
  environment
    .registerFunction(`${names.test}(string): bool`, (text: string) => parse(text) !== undefined)
    .registerFunction(`${names.convert}(string): ${names.type}`, convert);
  return convert;
}
