import { type ASTNode, Environment, EvaluationError, Optional } from "@marcbachmann/cel-js";
import { sameJson } from "../../base/json.js";
import { compilePattern } from "../pattern.js";
import { formatTest, isDnsLabel, isDnsSubdomain, isLabelValue, isQualifiedName } from "../validate/formats.js";
import { addNetworkFunctions } from "./network.js";
import { addQuantityFunctions } from "./quantity.js";

/** CEL with Kubernetes' libraries, `self` and `oldSelf`. Pass a rule through `renameOverriddenCalls` first. */
export function createEnvironment(): Environment {
  const environment = new Environment({ enableOptionalTypes: true, homogeneousAggregateLiterals: false })
    .registerVariable("self", "dyn")
    .registerVariable("oldSelf", "dyn");
  for (const add of [addHas, addText, addLists, addFormats, addNetworkFunctions, addQuantityFunctions])
    add(environment);
  return environment;
}

const TEXT_OR_WORD = /[rR](?:"""[\s\S]*?"""|'''[\s\S]*?'''|"[^"]*"|'[^']*')|("""|'''|"|')(?:\\.|[^\\])*?\1|\/\/.*|\w+/g;

/**
 * The library's `matches` takes JavaScript's patterns and its `has` takes no index. Neither can be overridden, so calls
 * to them are renamed.
 */
export function renameOverriddenCalls(rule: string): string {
  return rule.replace(TEXT_OR_WORD, (token: string, _, at: number) =>
    /^(has|matches)$/.test(token) && /^\s*\(/.test(rule.slice(at + token.length)) ? `${token}InKubernetes` : token,
  );
}

function addHas(environment: Environment): void {
  type Checker = { check(node: ASTNode, scope: unknown): unknown; getType(name: string): unknown };
  type Evaluator = { run(node: ASTNode, scope: unknown): unknown };
  environment.registerFunction("hasInKubernetes(ast): bool", ({ args: [selection] }: { args: [ASTNode] }) => {
    if (selection.op !== ".") throw new EvaluationError("has() takes a field");
    const [parent, field] = selection.args;
    return {
      async: false,
      typeCheck: (checker: Checker, _: unknown, scope: unknown) =>
        checker.check(parent, scope) && checker.getType("bool"),
      evaluate(evaluator: Evaluator, _: unknown, scope: unknown) {
        const found = evaluator.run(parent, scope);
        const value = found instanceof Optional ? found.orValue(new Map()) : found;
        if (value instanceof Map) return value.has(field);
        throw new EvaluationError("has() was given something other than an object");
      },
    };
  });
}

function addText(environment: Environment): void {
  const compile = (pattern: string) => {
    const compiled = compilePattern(pattern);
    if (!compiled) throw new EvaluationError(`${pattern} is not a pattern`);
    return compiled;
  };
  const matches = (text: string, pattern: string) => compile(pattern).test(text);
  const findAll = (text: string, pattern: string, most = -1n) => {
    const found: string[] = [];
    const matcher = compile(pattern).matcher(text);
    while (found.length !== Number(most) && matcher.find()) found.push(matcher.group() ?? "");
    return found;
  };
  const replace = (text: string, old: string, next: string, most = -1n) => {
    let done = 0n;
    return text.replaceAll(old, () => (most < 0n || done++ < most ? next : old));
  };
  environment
    .registerFunction("string.matchesInKubernetes(string): bool", matches)
    .registerFunction("matchesInKubernetes(string, string): bool", matches)
    .registerFunction("string.find(string): string", (text, pattern) => findAll(text, pattern, 1n)[0] ?? "")
    .registerFunction("string.findAll(string): list<string>", findAll)
    .registerFunction("string.findAll(string, int): list<string>", findAll)
    .registerFunction("string.replace(string, string): string", replace)
    .registerFunction("string.replace(string, string, int): string", replace)
    .registerFunction("string.charAt(int): string", (text: string, index: bigint) => {
      const character = [...text, ""][Number(index)];
      if (character === undefined)
        throw new EvaluationError({ code: "index_out_of_range", message: "index out of range" });
      return character;
    });
}

function addLists(environment: Environment): void {
  type Ordered = string | number | bigint;
  const plain = (value: unknown): unknown => {
    if (value instanceof Map) return Object.fromEntries([...value].map(([key, part]) => [key, plain(part)]));
    return Array.isArray(value) ? value.map(plain) : (value?.valueOf() ?? null);
  };
  const equalTo = (a: unknown) => (b: unknown) => sameJson(plain(a), plain(b));
  const contains = (all: unknown[], some: unknown[]) => some.every((item) => all.some(equalTo(item)));
  const extreme = (isBeyond: (a: Ordered, b: Ordered) => boolean) => (list: Ordered[]) => {
    if (list.length === 0) throw new EvaluationError({ code: "invalid_argument", message: "the list is empty" });
    return list.reduce((best, item) => (isBeyond(item, best) ? item : best));
  };
  class Sets {}
  environment
    .registerFunction("list.isSorted(): bool", (list: Ordered[]) =>
      list.every((item, i) => (list[i - 1] ?? item) <= item),
    )
    .registerFunction(
      "list.min(): dyn",
      extreme((a, b) => a < b),
    )
    .registerFunction(
      "list.max(): dyn",
      extreme((a, b) => a > b),
    )
    .registerFunction("list.sum(): dyn", (list: unknown[]) => {
      if (list.every((item) => typeof item === "bigint")) return list.reduce((sum, item) => sum + item, 0n);
      if (list.every((item) => typeof item === "number")) return list.reduce((sum, item) => sum + item);
      throw new EvaluationError("only numbers can be summed offline");
    })
    .registerFunction("list.indexOf(dyn): int", (list: unknown[], item) => BigInt(list.findIndex(equalTo(item))))
    .registerFunction("list.lastIndexOf(dyn): int", (list: unknown[], item) =>
      BigInt(list.findLastIndex(equalTo(item))),
    )
    .registerType("Sets", Sets)
    .registerConstant("sets", "Sets", new Sets())
    .registerFunction("Sets.contains(list, list): bool", (_, a, b) => contains(a, b))
    .registerFunction("Sets.equivalent(list, list): bool", (_, a, b) => contains(a, b) && contains(b, a))
    .registerFunction("Sets.intersects(list, list): bool", (_, a: unknown[], b) =>
      a.some((item) => contains(b, [item])),
    );
}

function addFormats(environment: Environment): void {
  type Test = (text: string) => boolean | undefined;
  class Formats {}
  class Format {
    constructor(readonly test: Test | undefined) {}
  }
  const isDns1035Label = (text: string) => isDnsLabel(text) && /^[a-z]/.test(text);
  const prefixOf = (test: Test) => (text: string) => test(text.replace(/.-$/, "a"));
  const tests: Record<string, Test | undefined> = {
    dns1123Label: isDnsLabel,
    dns1123Subdomain: isDnsSubdomain,
    dns1035Label: isDns1035Label,
    dns1123LabelPrefix: prefixOf(isDnsLabel),
    dns1123SubdomainPrefix: prefixOf(isDnsSubdomain),
    dns1035LabelPrefix: prefixOf(isDns1035Label),
    qualifiedName: isQualifiedName,
    labelValue: isLabelValue,
    ...Object.fromEntries(["uri", "uuid", "byte", "date", "datetime"].map((name) => [name, formatTest(name)])),
  };
  environment
    .registerType("Formats", Formats)
    .registerType("Format", Format)
    .registerConstant("format", "Formats", new Formats())
    .registerFunction("Format.validate(string): optional<list<string>>", ({ test }: Format, text: string) => {
      const passes = test?.(text);
      if (passes === undefined) throw new EvaluationError("the format cannot be decided offline");
      return passes ? Optional.none() : Optional.of(["does not have the format"]);
    });
  for (const [name, test] of Object.entries(tests)) {
    environment.registerFunction(`Formats.${name}(): Format`, () => new Format(test));
  }
}
