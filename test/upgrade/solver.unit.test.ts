// Holds the solver against a breadth-first search over every version. The rules are stated here a second time, in numbers.

import { describe, expect, it } from "vitest";
import { findRoute } from "../../src/upgrade/route.js";
import { chooser } from "../support/mutations.js";

const CASES = 1500;
const textOf = ({ minor, patch }) => `1.${minor}.${patch}`;
const rangeOf = ([low, high]) => `>=1.${low} <1.${high + 1}`;
const isIn = (number, [low, high]) => low <= number && number <= high;

function generate(seed) {
  const { below } = chooser(seed);
  const upTo = (most) => below(most + 1);
  const chance = (share) => below(100) < share * 100;
  const kubernetes = Array.from({ length: 1 + upTo(3) }, (_, at) => 30 + at);
  const names = ["a", "b", "c"].slice(0, 1 + upTo(2));
  const operators = names.map((name) => {
    const minors = Array.from({ length: 1 + upTo(4) }, (_, minor) => minor).filter((minor) => !minor || chance(0.93));
    const other = names[upTo(names.length - 1)];
    const needsOf = (minor) => ({
      kubernetes: chance(0.5) ? [29 + upTo(minor), 30 + minor + upTo(3)] : undefined,
      other: other !== name && chance(0.4) ? [upTo(minor), minor + upTo(2)] : undefined,
      api: other !== name && chance(0.15),
      removedFrom: chance(0.12) ? 31 + upTo(2) : Infinity,
      servesApi: chance(0.8),
    });
    return {
      name,
      other,
      isGoal: chance(0.75),
      versions: minors.flatMap((minor) => Array.from({ length: 1 + upTo(2) }, (_, patch) => ({ minor, patch }))),
      needs: new Map(minors.map((minor) => [minor, needsOf(minor)])),
      maxMinors: chance(0.7) ? 1 + upTo(1) : undefined,
      latestPatchFirst: chance(0.3),
      stop: chance(0.3) ? { minor: 1 + upTo(2), patch: chance(0.5) ? upTo(1) : undefined } : undefined,
    };
  });
  return { kubernetes, operators };
}

function mayStep({ versions, maxMinors = Infinity, latestPatchFirst, stop }, from, to) {
  const side = ({ minor, patch }) => Math.sign(minor - stop.minor || patch - (stop.patch ?? patch));
  const hasNewerPatch = versions.some(({ minor, patch }) => minor === from.minor && patch > from.patch);
  if (to.minor - from.minor > maxMinors || (stop && side(from) < 0 && side(to) > 0)) return false;
  return !(latestPatchFirst && hasNewerPatch && to.minor > from.minor);
}

function holds({ kubernetes, operators }, [on, ...at]) {
  const minorOf = (name) => operators.flatMap((one, i) => (one.name === name ? one.versions[at[i]].minor : []))[0];
  return operators.every(({ name, other, needs }) => {
    const own = needs.get(minorOf(name));
    const provider = operators.find((one) => one.name === other);
    return (
      (!own.kubernetes || isIn(kubernetes[on], own.kubernetes)) &&
      (!own.other || isIn(minorOf(other), own.other)) &&
      (!own.api || provider.needs.get(minorOf(other)).servesApi) &&
      kubernetes[on] < own.removedFrom
    );
  });
}

function isEnd({ kubernetes, operators }, [on, ...at]) {
  const targetOf = ({ versions, needs }) => {
    const fits = ({ minor }) => isIn(kubernetes.at(-1), needs.get(minor).kubernetes ?? [0, 99]);
    return versions.some(fits) ? versions.findLastIndex(fits) : versions.length - 1;
  };
  return on === kubernetes.length - 1 && operators.every((one, i) => !one.isGoal || at[i] === targetOf(one));
}

function nextStates({ kubernetes, operators }, state) {
  const moves = operators.flatMap((one, i) =>
    one.versions.flatMap((to, index) =>
      index > state[i + 1] && mayStep(one, one.versions[state[i + 1]], to) ? [state.with(i + 1, index)] : [],
    ),
  );
  return state[0] < kubernetes.length - 1 ? [...moves, state.with(0, state[0] + 1)] : moves;
}

const startOf = ({ operators }) => [0, ...operators.map(() => 0)];

function shortest(problem) {
  const seen = new Set();
  for (let [steps, front] = [0, [startOf(problem)]]; front.length > 0; steps++) {
    if (front.some((state) => isEnd(problem, state))) return steps;
    front = front
      .flatMap((state) => nextStates(problem, state))
      .filter((state) => holds(problem, state) && !seen.has(`${state}`) && seen.add(`${state}`));
  }
}

function solve({ kubernetes, operators }) {
  const asRules = operators.map(({ name, other, isGoal, versions, needs, maxMinors, latestPatchFirst, stop }) => ({
    name,
    isGoal,
    version: textOf(versions[0]),
    newer: versions.slice(1).map(textOf),
    upgrade: {
      maxMinors,
      latestPatchFirst,
      earlier: [...new Map(versions.map((version) => [version.minor, textOf(version)])).values()],
      stops: stop && [{ version: stop.patch === undefined ? `1.${stop.minor}` : textOf(stop), reason: "" }],
      requires: [...needs].map(([minor, own]) => ({
        versions: `1.${minor}`,
        kubernetes: own.kubernetes && rangeOf(own.kubernetes),
        operators: own.other && { [other]: rangeOf(own.other) },
        apis: own.api ? [`${other}.example.com/v1`] : [],
      })),
    },
    facts: new Map(
      versions.map((version) => {
        const { servesApi, removedFrom } = needs.get(version.minor);
        const fault = [{ operator: name, message: `${name} ${textOf(version)} has a removed API` }];
        const faults = new Map(kubernetes.map((minor) => [`1.${minor}`, minor >= removedFrom ? fault : []]));
        return [textOf(version), { apis: [`${name}.example.com/${servesApi ? "v1" : "v2"}`], faults }];
      }),
    ),
  }));
  return findRoute(
    asRules,
    kubernetes.map((minor) => `1.${minor}`),
  );
}

/** The state after the moves. Each must be a step that the rules allow, to a state in which they hold. */
function replay(problem, moves, seed) {
  return moves.reduce((state, { operator, to }) => {
    const at = problem.operators.findIndex(({ name }) => name === operator);
    const index = operator
      ? problem.operators[at].versions.findIndex((version) => textOf(version) === to)
      : problem.kubernetes.indexOf(Number(to.slice(2)));
    const next = state.with(at + 1, index);
    expect(nextStates(problem, state).map(String), `seed ${seed}`).toContain(`${next}`);
    expect(holds(problem, next), `seed ${seed}`).toBe(true);
    return next;
  }, startOf(problem));
}

describe("the solver", () => {
  it("finds a route exactly when there is one, and none is shorter", () => {
    const counts = { found: 0, long: 0, blocked: 0 };
    for (let seed = 1; counts.found + counts.blocked < CASES; seed++) {
      const problem = generate(seed);
      if (!holds(problem, startOf(problem))) continue;
      const [{ moves, blockers }, length] = [solve(problem), shortest(problem)];
      const end = replay(problem, moves, seed);
      expect(blockers.length === 0, `seed ${seed}`).toBe(length !== undefined);
      if (length !== undefined) expect([moves.length, isEnd(problem, end)], `seed ${seed}`).toEqual([length, true]);
      counts[length === undefined ? "blocked" : "found"]++;
      if (length >= 6) counts.long++;
    }
    expect(Math.min(...Object.values(counts))).toBeGreaterThan(100);
  });

  const operator = (name, minors, upgrade, rest = {}) => ({
    name,
    version: "1.0.0",
    newer: Array.from({ length: minors }, (_, at) => `1.${at + 1}.0`),
    isGoal: true,
    upgrade,
    ...rest,
  });
  const titles = ({ moves }) => moves.map(({ operator = "Kubernetes", to }) => `${operator} ${to}`);

  it("leaves a rule that is broken today broken no longer than it must, and does not make it worse", () => {
    const requires = [
      { versions: "<1.2", kubernetes: "<1.30" },
      { versions: ">=1.2", kubernetes: ">=1.30" },
    ];
    const found = findRoute([operator("a", 2, { maxMinors: 1, requires })], ["1.30", "1.31"]);
    expect(found.alreadyBroken).toEqual(["a 1.0.0 needs Kubernetes <1.30, not 1.30"]);
    expect(found.stillBroken).toEqual(["a 1.1.0 needs Kubernetes <1.30, not 1.30"]);
    expect(titles(found)).toEqual(["a 1.1.0", "a 1.2.0", "Kubernetes 1.31"]);
  });

  it("takes forty operators, each a year behind and each tied to the one before, through four versions of Kubernetes", () => {
    const chain = Array.from({ length: 40 }, (_, at) => {
      const requires = Array.from({ length: 7 }, (_, minor) => ({
        versions: `1.${minor}`,
        kubernetes: `>=1.${28 + minor} <=1.${31 + minor}`,
        operators: at > 0 ? { [`o${at - 1}`]: `>=1.${minor}` } : {},
      }));
      return operator(`o${at}`, 6, { maxMinors: 1, requires });
    });
    const { moves, blockers } = findRoute(chain.toReversed(), ["1.30", "1.31", "1.32", "1.33", "1.34"]);
    expect([blockers, moves.length]).toEqual([[], 40 * 6 + 4]);
  });
});
