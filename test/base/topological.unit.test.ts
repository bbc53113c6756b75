import fc from "fast-check";
import { expect, test } from "vitest";
import { dependenciesFirst, depthsOf, findCycle } from "../../src/base/topological.js";

/** For each node, counted from 0, the nodes that it depends on; and the nodes to start from. */
const graphs = fc.integer({ min: 1, max: 7 }).chain((size) => {
  const node = fc.nat(size - 1);
  const edges = fc.array(fc.array(node, { maxLength: 3 }), { minLength: size, maxLength: size });
  return fc.record({ edges, roots: fc.array(node, { maxLength: size }) });
});
const acyclicGraphs = graphs.map(({ edges, roots }) => ({
  edges: edges.map((targets, node) => targets.filter((target) => target < node)),
  roots,
}));

/** By brute force: every path from `node` that repeats no node. */
function pathsFrom(edges, node, before = []) {
  const path = [...before, node];
  return [path, ...edges[node].filter((next) => !path.includes(next)).flatMap((next) => pathsFrom(edges, next, path))];
}
const reachable = (edges, roots) => [...new Set(roots.flatMap((root) => pathsFrom(edges, root).flat()))].sort();
const check = (arbitrary, predicate) => fc.assert(fc.property(arbitrary, predicate), { numRuns: 500 });

test("each reachable node is sorted once, after every dependency that is not in a cycle with it", () => {
  check(graphs, ({ edges, roots }) => {
    const sorted = dependenciesFirst(roots, (node) => edges[node]);
    expect(sorted.toSorted()).toEqual(reachable(edges, roots));
    for (const node of sorted) {
      const outside = edges[node].filter((dependency) => !reachable(edges, [dependency]).includes(node));
      for (const dependency of outside) expect(sorted.indexOf(dependency)).toBeLessThan(sorted.indexOf(node));
    }
  });
});

test("an order that is already valid is kept", () => {
  check(acyclicGraphs, ({ edges }) => {
    expect(dependenciesFirst(edges.keys(), (node) => edges[node])).toEqual([...edges.keys()]);
  });
});

test("a node's depth is the length of its longest path", () => {
  check(acyclicGraphs, ({ edges, roots }) => {
    const longest = (node) => Math.max(...pathsFrom(edges, node).map((path) => path.length - 1));
    const expected = new Map(reachable(edges, roots).map((node) => [node, longest(node)]));
    expect(depthsOf(roots, (node) => edges[node])).toEqual(expected);
  });
});

test("a cycle is found exactly when there is one, and it is a real one", () => {
  check(graphs, ({ edges, roots }) => {
    const cycle = findCycle(roots, (node) => edges[node]);
    const hasCycle = reachable(edges, roots).some((node) => reachable(edges, edges[node]).includes(node));
    expect(cycle !== undefined).toBe(hasCycle);
    if (!cycle) return;
    expect(new Set(cycle).size).toBe(cycle.length);
    for (const [index, node] of cycle.entries()) expect(edges[node]).toContain(cycle[(index + 1) % cycle.length]);
  });
});

test("a long chain does not overflow the stack", () => {
  expect(depthsOf([50_000], (node) => (node > 0 ? [node - 1] : [])).get(50_000)).toBe(50_000);
});
