import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { applyObject, CRDS, createObject } from "../../src/kube/resources.js";
import { generate } from "../../src/operations/generate.js";
import { render } from "../../src/operations/render.js";
import { structuralFaults } from "../../src/schema/structural.js";
import { freshSandbox } from "../support/cluster.js";
import { compile, manifestChecks } from "../support/compile.js";
import { corpusObjects, crdWith, untilEstablished } from "../support/crds.js";
import { corpus, hasCorpus } from "../support/paths.js";
import { corpusOperator, pulledProject } from "../support/project.js";

const GENERATE = { out: "generated" };

async function withReports(work) {
  const messages = [];
  return { result: await work((event) => messages.push(event.message)), messages };
}

describe("a small JSON Schema", () => {
  const crd = crdWith("a.example.com", "Tree", {
    nodes: { type: "array" },
    port: { "x-kubernetes-int-or-string": true },
    size: { type: "string", maxLength: 3 },
    extra: { type: "array" },
  });
  const projectWith = ($defs) =>
    pulledProject(
      { operators: { ours: { path: "crd.yaml", schemas: "schema.json" } }, generate: GENERATE },
      { "crd.yaml": crd, "schema.json": JSON.stringify({ $defs }) },
    );
  const treeOf = (properties) => ({ properties: { spec: { properties } } });
  const nodes = { type: "array", items: { $ref: "#/$defs/Node" } };

  test("fills gaps with recursive types, wins a disagreement, and leaves the rest", async () => {
    const dir = await projectWith({
      Tree: treeOf({ nodes, port: { type: "string" }, size: { type: "integer" } }),
      Node: { properties: { label: { type: ["string", "null"] }, nodes } },
    });
    const tree = (spec) => ({ apiVersion: "a.example.com/v1", kind: "Tree", metadata: {}, spec });
    const valid = [tree({ nodes: [{ nodes: [{ label: null }] }], port: 80, size: 1, extra: [1] })];
    const invalid = [tree({ nodes: [{ nodes: [{ lable: "a" }] }] }), tree({ size: "1" })];
    expect(await compile(dir, { "use.ts": manifestChecks(valid, invalid) })).toEqual([]);

    const { result, messages } = await withReports((report) => render({ dir, report }));
    expect(structuralFaults(result[0])).toEqual([]);
    expect(messages).toEqual([
      "repaired trees.a.example.com: filled in the items of an array at spec.nodes",
      "repaired trees.a.example.com: changed the type from string to integer at spec.size",
      "repaired trees.a.example.com: let a field that nothing describes take any value at spec.extra[]",
    ]);
  });

  const doubling = Array.from({ length: 40 }, (_, level) => {
    const next = { $ref: `#/$defs/N${level + 1}` };
    return [level === 0 ? "Node" : `N${level}`, { properties: { left: next, right: next } }];
  });

  test.each([
    ["a reference to nothing", {}, "#/$defs/Node is not in this file"],
    ["a reference to another file", { Node: { $ref: "other.json#/Node" } }, "other files are not read"],
    ["references that only go round", { Node: { $ref: "#/$defs/Node" } }, "or only to each other"],
    ["references that double at each level", { ...Object.fromEntries(doubling), N40: {} }, "too large"],
  ])("with %s is refused", async (_, definitions, cause) => {
    await expect(projectWith({ Tree: treeOf({ nodes }), ...definitions })).rejects.toThrow(cause);
  });
});

describe.skipIf(!hasCorpus)("Argo Workflows at ecd91b1", () => {
  const argo = corpusOperator("argo-workflows", "ecd91b1");
  const workflowWith = (step) => ({
    apiVersion: "argoproj.io/v1alpha1",
    kind: "Workflow",
    metadata: { name: "a" },
    spec: { templates: [{ steps: [[step]] }] },
  });
  const nested = (step) => workflowWith({ inline: { steps: [[{ inline: { steps: [[step]] } }]] } });
  let dir;

  beforeAll(async () => {
    const schemas = corpus("argo-workflows/jsonschema/ecd91b1-schema.json");
    dir = await pulledProject({ operators: { argo: { ...argo, schemas } }, generate: GENERATE });
  });

  test("without its JSON Schema, steps is unknown[][], with one warning", async () => {
    const bare = await pulledProject({ operators: { argo }, generate: GENERATE });
    const { messages } = await withReports((report) => generate({ dir: bare, report }));
    expect(readFileSync(join(bare, "generated/argoproj.io/v1alpha1.ts"), "utf8")).toContain("steps?: unknown[][];");
    expect(messages.filter((message) => message.includes("steps"))).toEqual([
      expect.stringMatching(/^spec\.templates\[\]\.steps\[\] of .* is an array with no `items`/),
    ]);
  });

  test("with it, steps are typed at every depth", async () => {
    const probed = { inline: { container: { image: "a", livenessProbe: { tcpSocket: { port: 80 } } } } };
    const valid = [
      ...corpusObjects("argo-workflows", "examples"),
      nested({ withItems: ["a", { b: 1 }] }),
      nested(probed),
    ];
    const invalid = [workflowWith({ tempalte: "a" }), nested({ tempalte: "a" }), nested({ when: 1 })];
    expect(await compile(dir, { "use.ts": manifestChecks(valid, invalid) })).toEqual([]);
  });

  test("the five refused CRDs are repaired, install, keep every field of the examples, and explain steps", async () => {
    const { result: crds, messages } = await withReports((report) => render({ dir, report }));
    const shipped = corpusObjects("argo-workflows", "ecd91b1");
    const changed = crds.filter((crd, index) => JSON.stringify(crd) !== JSON.stringify(shipped[index]));
    expect(changed).toHaveLength(5);
    for (const { metadata } of changed) {
      expect(messages).toContainEqual(expect.stringContaining(`repaired ${metadata.name}: filled in the items`));
    }

    // Its own control plane, since CRDs of this size slow every later OpenAPI request.
    const { cluster, kubectl, stop } = await freshSandbox();
    try {
      for (const crd of crds)
        await applyObject(cluster, { type: CRDS, name: crd.metadata.name }, crd, { manager: "test" });
      await untilEstablished(cluster, "workflows.argoproj.io");
      const type = { apiVersion: "argoproj.io/v1alpha1", kind: "Workflow", plural: "workflows", namespaced: true };
      for (const example of [...corpusObjects("argo-workflows", "examples"), nested({ name: "deep" })]) {
        const stored = await createObject(cluster, { type, namespace: "default" }, example, { strict: true });
        expect(stored.spec).toEqual(example.spec);
      }
      const explained = () => kubectl(["explain", "workflows.spec.templates.steps.arguments"]);
      await expect.poll(explained, { timeout: 60_000, interval: 500 }).toContain("parameters");
    } finally {
      await stop();
    }
  });
});
