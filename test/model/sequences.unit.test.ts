import { expect, test } from "vitest";
import { sequenceOf, shrink } from "./sequences.js";

const SEQUENCES = Array.from({ length: 200 }, (_, seed) => sequenceOf(seed));

test("a seed always gives the same sequence, and the seeds give every sort of step", () => {
  expect(sequenceOf(7)).toEqual(SEQUENCES[7]);
  expect(new Set(SEQUENCES.flatMap(({ steps }) => steps.map((step) => step.do)))).toEqual(
    new Set(["run", "mark", "fill", "create", "own", "lose", "restore", "kill", "freeze", "silence", "resume", "wait"]),
  );
});

test("a failing sequence shrinks to the steps that the failure needs", async () => {
  const fails = ({ steps }) => /run.*mark/.test(steps.map((step) => step.do).join());
  const long = SEQUENCES.find((one) => one.full && one.controller && one.steps.length > 6 && fails(one));
  expect(await shrink(long, fails)).toMatchObject({
    full: false,
    controller: false,
    steps: [{ do: "run", deleteData: false, holdAt: null }, { do: "mark" }],
  });
});
