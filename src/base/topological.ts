/**
 * `nodes` and all that they depend on, each after its dependencies and otherwise in the order given. A cycle is cut at
 * the edge that closes it.
 */
export function dependenciesFirst<T>(nodes: Iterable<T>, dependenciesOf: (node: T) => Iterable<T>): T[] {
  const visited = new Set<T>();
  const sorted: T[] = [];
  // An explicit stack, since a chain of dependencies can be as long as the input.
  const stack: { node?: { value: T }; rest: Iterator<T> }[] = [{ rest: nodes[Symbol.iterator]() }];
  for (let top = stack.at(-1); top; top = stack.at(-1)) {
    const next = top.rest.next();
    if (next.done) {
      stack.pop();
      if (top.node) sorted.push(top.node.value);
    } else if (!visited.has(next.value)) {
      visited.add(next.value);
      stack.push({ node: next, rest: dependenciesOf(next.value)[Symbol.iterator]() });
    }
  }
  return sorted;
}

/** The length of each node's longest chain of dependencies. Nodes of one depth do not depend on each other. */
export function depthsOf<T>(nodes: Iterable<T>, dependenciesOf: (node: T) => Iterable<T>): Map<T, number> {
  const depths = new Map<T, number>();
  for (const node of dependenciesFirst(nodes, dependenciesOf)) {
    let depth = 0;
    for (const dependency of dependenciesOf(node)) depth = Math.max(depth, (depths.get(dependency) ?? -1) + 1);
    depths.set(node, depth);
  }
  return depths;
}

/** One cycle, in which each node depends on the next and the last on the first, or `undefined` if there is none. */
export function findCycle<T>(nodes: Iterable<T>, dependenciesOf: (node: T) => Iterable<T>): T[] | undefined {
  const position = new Map(dependenciesFirst(nodes, dependenciesOf).map((node, index) => [node, index]));
  for (const [node, index] of position) {
    // Only an edge that closes a cycle leads to a node that is not sorted earlier.
    const start = [...dependenciesOf(node)].find((dependency) => (position.get(dependency) ?? 0) >= index);
    if (start !== undefined) return shortestPath(start, node, dependenciesOf);
  }
  return undefined;
}

function shortestPath<T>(from: T, to: T, dependenciesOf: (node: T) => Iterable<T>): T[] | undefined {
  const paths = new Map([[from, [from]]]);
  for (const [node, path] of paths) {
    if (node === to) return path;
    for (const next of dependenciesOf(node)) if (!paths.has(next)) paths.set(next, [...path, next]);
  }
  return undefined;
}
