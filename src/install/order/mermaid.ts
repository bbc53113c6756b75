import { groupBy, unique } from "../../base/collections.js";
import { plural } from "../../base/text.js";
import { depthsOf } from "../../base/topological.js";
import { isWorkload } from "../../manifest/workloads.js";
import type { DesiredObject, DesiredState } from "../model.js";
import { Graph, type ReadonlyGraph } from "./graph.js";
import { node, parseNode } from "./nodes.js";

/** The install order as a Mermaid flowchart. Objects of one kind that have the same place in the order share a box. */
export function toMermaid(desired: DesiredState, graph: ReadonlyGraph): string {
  const items = new Map(desired.items.filter((item) => !item.hook).map((item) => [item.id, item]));
  const direct = (item: DesiredObject) =>
    unique(
      [...graph.dependenciesOf(node("tried", item.id))].flatMap((name) => items.get(parseNode(name).subject) ?? []),
    );
  const depths = depthsOf(items.values(), direct);
  const keyOf = (item: DesiredObject) =>
    `${item.operator} ${isWorkload(item.ref) ? item.id : `${item.ref.kind} ${depths.get(item)}`}`;
  const boxes = groupBy(items.values(), keyOf);
  const ids = new Map([...boxes.keys()].map((key, index) => [key, `n${index}`]));
  const order = new Graph();
  for (const item of items.values()) order.require(keyOf(item), ...direct(item).map(keyOf));

  const lines = ["flowchart LR"];
  const operatorId = (name: string) => `o${desired.operators.findIndex((operator) => operator.name === name)}`;
  for (const { name } of desired.operators) {
    lines.push(`  subgraph ${operatorId(name)}["${asText(name)}"]`);
    for (const [key, [first, ...others]] of boxes) {
      if (first?.operator !== name) continue;
      const { kind } = first.ref;
      const label = others.length > 0 ? plural(others.length + 1, kind, `× ${kind}`) : `${kind} ${first.ref.name}`;
      lines.push(`    ${ids.get(key)}["${asText(label)}"]`);
    }
    lines.push("  end");
  }
  for (const key of boxes.keys()) {
    const dependencies = [...order.dependenciesOf(key)];
    // An edge that a longer path already implies is left out (transitive reduction).
    const implied = order.closure(dependencies.flatMap((dependency) => [...order.dependenciesOf(dependency)]));
    for (const dependency of dependencies)
      if (!implied.has(dependency)) lines.push(`  ${ids.get(dependency)} --> ${ids.get(key)}`);
  }
  for (const { name, needs } of desired.operators) {
    for (const needed of needs) lines.push(`  ${operatorId(needed)} ==>|needs| ${operatorId(name)}`);
  }
  return lines.join("\n");
}

const asText = (label: string) => label.replace(/[^\w .:×-]/gu, (character) => `#${character.codePointAt(0)};`);
