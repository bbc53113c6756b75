import { describe, expect, it } from "vitest";
import { writeYamlStream } from "../../src/manifest/yaml/yaml.js";
import { renderComponents } from "../../src/render/pipeline.js";
import { renderRevision } from "../../src/stack/storage/revision/render.js";
import { configMap } from "../support/objects.js";

const component = (name, objects, { needs = [], ...content } = {}) => ({
  name,
  needs,
  content: {
    formatVersion: 1,
    manifests: [{ name: "a.yaml", text: typeof objects === "string" ? objects : writeYamlStream(objects) }],
    ...content,
  },
});

function render(components) {
  const warnings = [];
  const { items } = renderComponents(components, {
    substitutions: {},
    report: (event) => warnings.push(event.message),
  });
  return { items, warnings, owners: items.map(({ ref, operator }) => `${ref.name} of ${operator}`) };
}

describe("an object that two operators ship", () => {
  const components = [
    component("app", [configMap("shared"), configMap("web")], { needs: ["base"], namespace: "shop" }),
    component("base", [configMap("core"), configMap("shared")], { namespace: "shop" }),
  ];

  it("belongs to the one that is needed, and keeps its place in the project's order", () => {
    expect(render(components).owners).toEqual(["shop of base", "shared of base", "web of app", "core of base"]);
  });

  it("has the same owner in a revision", async () => {
    const { desired: target } = await renderRevision(components, {}, () => {});
    const owners = target.items.map(({ ref, operator }) => `${ref.name} of ${operator}`);
    expect(owners.sort()).toEqual(render(components).owners.sort());
  });
});

describe("a custom resource of a CRD that a rollback kept", () => {
  const version = (name, served, storage) => ({
    name,
    served,
    storage,
    schema: { openAPIV3Schema: { type: "object", properties: { size: { type: "integer" } } } },
  });
  const crd = (conversion?) => ({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: "widgets.example.com" },
    spec: {
      group: "example.com",
      scope: "Cluster",
      names: { kind: "Widget", plural: "widgets" },
      versions: [version("v1", false, false), version("v2", true, false), version("v3", true, true)],
      ...(conversion && { conversion }),
    },
  });
  const widget = { apiVersion: "example.com/v1", kind: "Widget", metadata: { name: "a" }, size: 1, colour: "red" };
  const rolledBack = { digest: "sha256:0" };

  it("moves to the storage version and loses the fields that were removed", () => {
    const { items, warnings } = render([component("app", [crd(), widget], { rolledBack })]);
    expect(items[1].object).toEqual({ ...widget, apiVersion: "example.com/v3", colour: undefined });
    expect(warnings).toEqual([expect.stringContaining("Widget a goes back without colour")]);
  });

  it.each([
    ["without a rollback", component("app", [crd(), widget])],
    ["if only a webhook could convert it", component("app", [crd({ strategy: "Webhook" }), widget], { rolledBack })],
  ])("is left as it is %s", (_, app) => expect(render([app]).items[1].object).toEqual(widget));
});

describe("an operator without objects", () => {
  const testHook = configMap("test", {}, { annotations: { "helm.sh/hook": "test" } });

  it.each([
    ["an empty file", "", {}],
    ["only comments", "# nothing\n---\n", {}],
    ["null", "null\n", {}],
    ["an empty List", "apiVersion: v1\nkind: List\nitems: []\n", {}],
    ["only a test hook", [testHook], { hooks: true }],
    ["only the namespace that its settings imply", "", { namespace: "shop" }],
  ])("gets a warning: %s", (_, manifests, content) => {
    const { warnings } = render([component("full", [configMap("a")]), component("hollow", manifests, content)]);
    expect(warnings).toEqual([expect.stringMatching(/^hollow has no objects.*prunes/)]);
  });

  it("is not one whose objects all belong to another operator", () => {
    expect(render([component("a", [configMap("a")]), component("b", [configMap("a")])]).warnings).toEqual([]);
  });
});
