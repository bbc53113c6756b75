import { cached } from "../../base/collections.js";
import { findCycle } from "../../base/topological.js";

export type NodeResult =
  | { state: "done" }
  | { state: "failed"; error: unknown }
  /** `because` is the failed node that it was waiting for. */
  | { state: "skipped"; because: string };

/** A graph that can be read and run, and not changed. */
export type ReadonlyGraph = Readonly<Omit<Graph, "require" | "prefer">>;

/** Named pieces of work, each of which comes after some others. */
export class Graph {
  readonly #after = new Map<string, Set<string>>();

  get nodes(): string[] {
    return [...this.#after.keys()];
  }

  dependenciesOf(node: string): ReadonlySet<string> {
    return this.#after.get(node) ?? new Set();
  }

  /** Adds `node`, after each of `dependencies`. */
  require(node: string, ...dependencies: string[]): void {
    const after = cached(this.#after, node, () => new Set());
    for (const dependency of dependencies) {
      this.require(dependency);
      after.add(dependency);
    }
  }

  /** Like `require`, but the edge is left out if it would make a cycle. Says whether it is there. */
  prefer(node: string, dependency: string): boolean {
    if (this.dependenciesOf(node).has(dependency)) return true;
    if (this.closure([dependency]).has(node)) return false;
    this.require(node, dependency);
    return true;
  }

  /** These nodes, and all that must come before them. */
  closure(nodes: Iterable<string>): Set<string> {
    const all = new Set(nodes);
    for (const node of all) for (const dependency of this.dependenciesOf(node)) all.add(dependency);
    return all;
  }

  /** Some cycle, each node followed by one that it waits for. */
  findCycle(): string[] | undefined {
    return findCycle(this.nodes, (node) => this.dependenciesOf(node));
  }

  /** Runs `goals` and what they need, each as soon as it may. A failure stops what depends on it, and nothing else. */
  run(goals: Iterable<string>, work: (node: string) => Promise<void>): Promise<Map<string, NodeResult>> {
    const nodes = [...this.closure(goals)];
    const { blocked, dependents } = this.#countdown(nodes);
    const results = new Map<string, NodeResult>();
    return new Promise((resolve) => {
      const finish = (node: string, result: NodeResult) => {
        results.set(node, result);
        for (const dependent of dependents.get(node) ?? []) if (decrement(blocked, dependent)) start(dependent);
        if (results.size === nodes.length) resolve(results);
      };
      const start = (node: string) => {
        const [because] = [...this.dependenciesOf(node)].flatMap((dependency) => {
          const result = results.get(dependency);
          return result?.state === "failed" ? dependency : result?.state === "skipped" ? result.because : [];
        });
        if (because !== undefined) queueMicrotask(() => finish(node, { state: "skipped", because }));
        else
          work(node).then(
            () => finish(node, { state: "done" }),
            (error) => finish(node, { state: "failed", error }),
          );
      };
      if (nodes.length === 0) resolve(results);
      nodes.filter((node) => blocked.get(node) === 0).forEach(start);
    });
  }

  #countdown(nodes: readonly string[]) {
    const dependents = new Map<string, string[]>();
    for (const node of nodes) {
      for (const dependency of this.dependenciesOf(node)) cached(dependents, dependency, () => []).push(node);
    }
    return { dependents, blocked: new Map(nodes.map((node) => [node, this.dependenciesOf(node).size])) };
  }
}

function decrement(counts: Map<string, number>, key: string): boolean {
  const left = (counts.get(key) ?? 0) - 1;
  counts.set(key, left);
  return left === 0;
}
