import { expect, it } from "vitest";
import { sharedSandbox } from "../support/cluster.js";
import { configMap, stackOn } from "../support/stack.js";

it.each([
  ["plain", "x", 3550],
  ["escaped", "<", 590],
])(
  "a Stack with %s substitutions just within the limit takes one revision after another",
  async (name, character, length) => {
    const stack = stackOn(await sharedSandbox(), `size-${name}`);
    for (const round of [1, 2, 3, 4]) {
      const values = Array.from({ length: 128 }, (_, index) => [`V${index}`, character.repeat(length)]);
      const objects = [configMap("default", stack.name, { round: `${round}` })];
      await stack.install(objects, {}, { substitutions: Object.fromEntries(values) });
    }
    expect((await stack.history()).revisions.at(-1).revision).toBe(4);
    await stack.uninstall();
  },
);
