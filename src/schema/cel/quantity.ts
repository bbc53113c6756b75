import { type Environment, EvaluationError } from "@marcbachmann/cel-js";
import { nanosOf, QUANTITY } from "../../manifest/quantity.js";
import { addParser } from "./parser.js";

const NANO = 10n ** 9n;

/** In billionths, the finest precision that Kubernetes keeps. */
class Quantity {
  constructor(readonly nanos: bigint) {}
}

function parseQuantity(text: string): Quantity | undefined {
  if (!QUANTITY.test(text)) return undefined;
  const nanos = nanosOf(text);
  if (nanos === undefined) throw new EvaluationError(`${text} cannot be read as a quantity offline`);
  return new Quantity(nanos);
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
