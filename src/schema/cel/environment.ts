import { type ASTNode, Environment, EvaluationError, Optional, type ParseResult } from "@marcbachmann/cel-js";
import { cached } from "../../base/collections.js";
import { sameJson } from "../../base/json.js";
import { formatTest, isDnsLabel, isDnsSubdomain, isLabelValue, isQualifiedName } from "../validate/formats.js";
import { addNetworkFunctions } from "./network.js";
import { addQuantityFunctions } from "./quantity.js";
import { addStringFunctions, sortKey } from "./strings.js";

const environments = new Map<string, Environment>();

/** Parses an expression in CEL with Kubernetes' libraries. The default variables are those of a CRD's rules. */
export function parseCel(expression: string, variables: readonly string[] = ["self", "oldSelf"]): ParseResult {
  const environment = cached(environments, variables.join(), () => createEnvironment(variables));
  const program = environment.parse(renameOverriddenCalls(expression));
  compareBySortKey(program.ast, environment);
  return program;
}

function createEnvironment(variables: readonly string[]): Environment {
  const environment = new Environment({
    enableOptionalTypes: true,
    homogeneousAggregateLiterals: false,
  }).registerFunction("sortKeyInKubernetes(dyn): dyn", sortKey);
  for (const name of variables) environment.registerVariable(name, "dyn");
  for (const add of [addHas, addStringFunctions, addLists, addFormats, addNetworkFunctions, addQuantityFunctions])
    add(environment);
  return environment;
}

const TEXT_OR_WORD = /[rR](?:"""[\s\S]*?"""|'''[\s\S]*?'''|"[^"]*"|'[^']*')|("""|'''|"|')(?:\\.|[^\\])*?\1|\/\/.*|\w+/g;

/**
 * Functions that cel-js has, but not as Kubernetes does: its `has` takes no index, its `matches` takes JavaScript's
 * patterns, and the rest count UTF-16 units or use JavaScript's rules for case and white space.
 */
const OVERRIDDEN = /^(has|matches|indexOf|lastIndexOf|substring|split|trim|lowerAscii|upperAscii)$/;

/** cel-js cannot replace a function, so calls are renamed to the versions that are registered here. */
function renameOverriddenCalls(expression: string): string {
  return expression.replace(TEXT_OR_WORD, (token: string, _, at: number) =>
    OVERRIDDEN.test(token) && /^\s*\(/.test(expression.slice(at + token.length)) ? `${token}InKubernetes` : token,
  );
}

/** cel-js cannot replace an operator either, so each operand of `<`, `<=`, `>` and `>=` is wrapped in `sortKey`. */
function compareBySortKey(tree: unknown, environment: Environment): void {
  if (Array.isArray(tree)) for (const child of tree) compareBySortKey(child, environment);
  if (typeof tree !== "object" || tree === null || !("op" in tree)) return;
  const node = tree as ASTNode;
  compareBySortKey(node.args, environment);
  if (node.op !== "<" && node.op !== "<=" && node.op !== ">" && node.op !== ">=") return;
  for (const [index, operand] of node.args.entries()) {
    const call = environment.parse("sortKeyInKubernetes(operand)").ast as Extract<ASTNode, { op: "call" }>;
    call.args[1][0] = operand;
    node.args[index] = call;
  }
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
    return list.reduce((best, item) => (isBeyond(sortKey(item), sortKey(best)) ? item : best));
  };
  class Sets {}
  environment
    .registerFunction("list.isSorted(): bool", (list: Ordered[]) =>
      list.every((item, i) => sortKey(list[i - 1] ?? item) <= sortKey(item)),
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
    .registerFunction("list.indexOfInKubernetes(dyn): int", (list: unknown[], item) =>
      BigInt(list.findIndex(equalTo(item))),
    )
    .registerFunction("list.lastIndexOfInKubernetes(dyn): int", (list: unknown[], item) =>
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
