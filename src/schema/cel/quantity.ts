import { type Environment, EvaluationError } from "@marcbachmann/cel-js";
import { addParser } from "./parser.js";

const NANO = 10n ** 9n;
const DECIMAL: Record<string, number> = { n: -9, u: -6, m: -3, "": 0, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };

/** In billionths, the finest precision that Kubernetes keeps. */
class Quantity {
  constructor(readonly nanos: bigint) {}
}

function parseQuantity(text: string): Quantity | undefined {
  const match = /^(?=.)([-+]?)(\d*)(?:\.(\d*))?(?:([KMGTPE])i|[eE]([-+]?\d+)|([numkMGTPE]?))$/.exec(text);
  if (!match) return undefined;
  const [, sign, whole = "", fraction = "", binary, exponent, suffix = ""] = match;
  const power = Number(exponent ?? DECIMAL[suffix]) + 9 - fraction.length;
  if (Math.abs(power) > 100 || whole + fraction === "")
    throw new EvaluationError(`${text} cannot be read as a quantity offline`);
  const digits = BigInt(whole + fraction) * 1024n ** BigInt(binary ? "KMGTPE".indexOf(binary) + 1 : 0);
  const scale = 10n ** BigInt(Math.abs(power));
  const nanos = power >= 0 ? digits * scale : (digits + scale - 1n) / scale;
  return new Quantity(sign === "-" ? -nanos : nanos);
}

export function addQuantityFunctions(environment: Environment): void {
  environment.registerType("Quantity", Quantity);
  addParser(environment, { test: "isQuantity", convert: "quantity", type: "Quantity" }, parseQuantity);
  const signOf = (value: bigint) => BigInt(Math.sign(Number(value)));
  environment
    .registerOperator("Quantity == Quantity", (a: Quantity, b: Quantity) => a.nanos === b.nanos)
    .registerFunction("sign(Quantity): int", ({ nanos }: Quantity) => signOf(nanos))
    .registerFunction("Quantity.asApproximateFloat(): double", ({ nanos }: Quantity) => Number(nanos) / 1e9)
    .registerFunction("Quantity.compareTo(Quantity): int", (a: Quantity, b: Quantity) => signOf(a.nanos - b.nanos))
    .registerFunction("Quantity.isLessThan(Quantity): bool", (a: Quantity, b: Quantity) => a.nanos < b.nanos)
    .registerFunction("Quantity.isGreaterThan(Quantity): bool", (a: Quantity, b: Quantity) => a.nanos > b.nanos);
  for (const [name, sign] of Object.entries({ add: 1n, sub: -1n })) {
    const shifted = (a: Quantity, nanos: bigint) => new Quantity(a.nanos + sign * nanos);
    environment
      .registerFunction(`Quantity.${name}(Quantity): Quantity`, (a: Quantity, b: Quantity) => shifted(a, b.nanos))
      .registerFunction(`Quantity.${name}(int): Quantity`, (a: Quantity, b: bigint) => shifted(a, b * NANO));
  }
}
