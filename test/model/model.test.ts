// A model-based test. CONTRIBUTING.md says how to run more seeds, and how to replay one sequence.

import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { sharedSandbox } from "../support/cluster.js";
import { isLong } from "../support/long.js";
import { root } from "../support/paths.js";
import { stackOn } from "../support/stack.js";
import { weakenedBuild } from "../support/weakened.js";
import { play } from "./play.js";
import { WIDGET_CRD } from "./releases.js";
import { sequenceOf, shrink } from "./sequences.js";
import { stopWorkers } from "./workers.js";

const {
  LADING_MODEL_SEEDS: range,
  LADING_MODEL_REPLAY: replay,
  LADING_MODEL_WITHOUT: without,
  LADING_MODEL_LOG: log,
  LADING_MODEL_SHRINK: shrinks,
} = process.env;
const [first, last = first] = (range ?? (isLong ? "1-6" : "1-3")).split("-").map(Number);
const SEQUENCES = replay
  ? [["the given sequence", JSON.parse(replay)]]
  : Array.from({ length: last - first + 1 }, (_, index) => [`seed ${first + index}`, sequenceOf(first + index)]);

let env;
let dist;
beforeAll(async () => {
  env = await sharedSandbox();
  dist = without ? weakenedBuild(without) : join(root, "dist");
  await stackOn(env, "model-first").install([WIDGET_CRD]);
});

afterAll(stopWorkers);

const kindOf = (breach) => breach.split(":")[0];

it.concurrent.each(SEQUENCES)("keeps its promises through %s", { timeout: 1_800_000 }, async (name, sequence) => {
  let outcome = await play(env, dist, sequence);
  if (log)
    appendFileSync(
      log,
      `${JSON.stringify({ name, sequence: JSON.stringify(sequence), ...outcome, transcript: outcome.breaches.length > 0 ? outcome.transcript : undefined })}\n`,
    );
  const [breach] = outcome.breaches;
  const shortest =
    breach === undefined || shrinks === "no"
      ? sequence
      : await shrink(sequence, async (simpler) => {
          const tried = await play(env, dist, simpler);
          const stillFails = tried.breaches.map(kindOf).includes(kindOf(breach));
          if (stillFails) outcome = tried;
          return stillFails;
        });
  expect(outcome.breaches, `LADING_MODEL_REPLAY='${JSON.stringify(shortest)}'\n${outcome.transcript}`).toEqual([]);
});

describe.concurrent.skipIf(range || replay)("notices a safeguard that is taken out", () => {
  const run = (command, holdAt, cli = 0) => ({ do: "run", cli, command, pins: { a: 2, b: 2 }, holdAt });
  it.concurrent.each([
    ["stale-verdict", false, [run("apply", "object"), { do: "mark", target: 0 }], /^data: ConfigMap a-only-1 is gone/],
    [
      "no-precondition",
      true,
      [run("apply b", "spec"), run("apply a", null, 1)],
      /^success: .*an operator that it did not name/,
    ],
    [
      "no-rebuild",
      false,
      [{ do: "lose", what: "inventory" }, run("uninstall", null)],
      /^success: `lading uninstall` exited 0, but/,
    ],
  ])("%s", async (name, controller, steps, expected) => {
    const sequence = { controller, full: false, scripted: true, steps, pins: { a: 2, b: 2 } };
    const [weakened, real] = await Promise.all([weakenedBuild(name), dist].map((build) => play(env, build, sequence)));
    expect(weakened.breaches, weakened.transcript).toContainEqual(expect.stringMatching(expected));
    expect(real.breaches, real.transcript).toEqual([]);
  });
});
