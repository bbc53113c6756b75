import fc from "fast-check";
import { expect, test } from "vitest";
import { mergeReal } from "../../src/values/secrets/merge.js";

const HELD = "<secret:A>";
const env = (name, value = name) => ({ name, value });

test.each([
  ["a field", { a: "sample", b: 1 }, { a: HELD, b: 2 }, { a: "real", b: 1 }, { a: "real", b: 2 }, [["a"]]],
  ["a field that a patch replaced", { a: "sample" }, { a: "mine" }, { a: "real" }, { a: "mine" }, []],
  ["a field that a patch removed", { a: "sample" }, {}, { a: "real" }, {}, []],
  ["a field that goes", { a: "sample" }, { a: HELD }, {}, {}, []],
  ["a field that comes", {}, { b: 1 }, { a: "real" }, { b: 1, a: "real" }, [["a"]]],
  ["a value that equals its sample", { a: 2 }, { a: HELD }, { a: 2 }, { a: 2 }, [["a"]]],
  ["a placeholder that a patch added", {}, { a: HELD }, {}, { a: HELD }, []],
  ["text that becomes a map", { a: "sample" }, { a: HELD }, { a: { b: 1 } }, { a: { b: 1 } }, [["a"]]],
  [
    "arguments around a patch's",
    ["x", "sample", "y"],
    ["p", "x", "q", HELD, "y"],
    ["x", "real", "y"],
    ["p", "x", "q", "real", "y"],
    [[3]],
  ],
  ["two secrets in a row", ["s1", "s2"], [HELD, HELD, "p"], ["r1", "r2"], ["r1", "r2", "p"], [[0], [1]]],
  ["an argument that goes", ["x", "sample", "y"], ["x", HELD, "y", "p"], ["x", "y"], ["x", "y", "p"], []],
  ["an argument that comes", ["x", "y"], ["p", "x", "y"], ["x", "real", "y"], ["p", "x", "real", "y"], [[2]]],
  [
    "named entries",
    [env("a"), env("b", "sample")],
    [env("p"), env("a"), env("b", HELD)],
    [env("b", "real")],
    [env("p"), env("b", "real")],
    [[1, "value"]],
  ],
])("the real values reach %s", (_, sampled, vendored, real, value, paths) => {
  expect(mergeReal(sampled, vendored, real)).toEqual({ value, paths });
});

const json = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom("a", "b", "c", 1, null),
    fc.array(tie("value"), { maxLength: 4 }),
    fc.dictionary(fc.constantFrom("name", "x", "y"), tie("value"), { noNullPrototype: true }),
  ),
})).value;

test("without edits the result is the real render, and without secrets it is the vendored object", () => {
  fc.assert(
    fc.property(json, json, (one, other) => {
      expect(mergeReal(one, one, other).value).toEqual(other);
      expect(mergeReal(one, other, one)).toEqual({ value: other, paths: [] });
    }),
    { numRuns: 3000 },
  );
});

test("named entries take the order of the real render", () => {
  const [sampled, real] = [
    [env("a"), env("b")],
    [env("b"), env("a")],
  ];
  expect(mergeReal(sampled, sampled, real).value).toEqual(real);
});
