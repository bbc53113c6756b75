import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { silent } from "../../src/base/events.js";
import { writeYamlStream } from "../../src/manifest/yaml/yaml.js";
import { ensureSystem } from "../../src/stack/api/setup.js";
import { storeContent } from "../../src/stack/storage/content/chunks.js";
import { renderRevision } from "../../src/stack/storage/revision/render.js";
import { findStoredRenders } from "../../src/stack/storage/revision/stored-renders.js";
import { sharedSandbox } from "../support/cluster.js";
import { crdWith } from "../support/crds.js";
import { configMap } from "../support/objects.js";
import { startProxy } from "../support/proxy.js";
import { api, changed, failure, stackOn, writesOf } from "../support/stack.js";

let env;
beforeAll(async () => {
  env = await sharedSandbox();
  await ensureSystem({ cluster: env.cluster, signal: new AbortController().signal });
});

const component = (name, { objects, needs = [], ...content }) => ({
  name,
  needs,
  folder: `vendored/${name}`,
  content: { formatVersion: 1, manifests: [{ name: "a.yaml", text: writeYamlStream(objects) }], ...content },
});
const componentsOf = (operators) => Object.entries(operators).map(([name, one]) => component(name, one));
const withValue = (value) => ({ manifestSubstitutions: [{ key: "VALUE", value }] });

/** Stores `before`, and renders `after` with what is stored and without. */
async function renderAfter(before, after, [oldInputs, inputs] = [{}, {}]) {
  const context = { cluster: env.cluster, name: "renders", signal: new AbortController().signal };
  const old = await renderRevision(componentsOf(before), oldInputs, silent);
  await storeContent(context, old.blobs, new Set());
  const components = componentsOf(after);
  const stored = await findStoredRenders(context, { name: "1", index: old.index }, components, inputs);
  const outcome = (rendering) => rendering.then(({ index }) => index).catch(({ message }) => message);
  const rendering = renderRevision(components, inputs, silent, stored);
  const [result, expected] = [await outcome(rendering), await outcome(renderRevision(components, inputs, silent))];
  const { blobs } = await rendering.catch(() => ({ blobs: new Map() }));
  const reused = [...stored].flatMap(([name, { blob }]) => (blobs.get(blob.digest) === blob ? name : []));
  return { result, expected, reused };
}

const widgets = (scope, properties = {}) => crdWith("renders.test", "Widget", properties, { spec: { scope } });
const widget = (metadata = {}) => ({
  apiVersion: "renders.test/v1",
  kind: "Widget",
  metadata: { name: "w", ...metadata },
  spec: { size: 1 },
});
const app = { objects: [widget(), configMap("shared")], namespace: "shop" };
const base = { objects: [widgets("Namespaced")] };

test.each([
  ["another operator changes", { base: { objects: [widgets("Namespaced", { a: { type: "string" } })] } }, ["app"]],
  ["an operator is added", { more: { objects: [configMap("more")] } }, ["base", "app"]],
  ["its needs change", { app: { ...app, needs: ["base"] } }, ["base", "app"]],
  ["its kind's scope changes", { base: { objects: [widgets("Cluster")] } }, []],
  ["its kind is no longer defined", { base: { objects: [configMap("only")] } }, []],
  ["another operator takes over its Namespace", { base: { ...base, namespace: "shop" } }, []],
  ["another operator ships its object otherwise", { base: { ...app, objects: [configMap("shared", { a: "b" })] } }, []],
])("when %s, the stored objects stand in only where that gives the same revision", async (_, change, reused) => {
  const rendered = await renderAfter({ base, app }, { base, app, ...change });
  expect(rendered.result).toBe(rendered.expected);
  expect(rendered.reused).toEqual(reused);
});

test("an operator gets back an object that it had left to another one", async () => {
  const first = { objects: [configMap("shared")], namespace: "shop" };
  const rendered = await renderAfter({ first, app }, { first: { ...first, objects: [configMap("own")] }, app });
  expect(rendered).toEqual({ result: rendered.expected, expected: expect.stringMatching(/^sha256/), reused: [] });
});

test("a variable that changes renders only the operators with substitution again", async () => {
  const operators = { base, app: { objects: [configMap("a", { value: "${VALUE}" })], substitute: {} } };
  const rendered = await renderAfter(operators, operators, [withValue("one"), withValue("two")]);
  expect(rendered).toEqual({ result: rendered.expected, expected: expect.stringMatching(/^sha256/), reused: ["base"] });
});

test("whatever changes around an operator, a render with stored objects equals one without", async () => {
  const objects = [
    widgets("Namespaced"),
    widgets("Cluster"),
    widget(),
    widget({ namespace: "other" }),
    configMap("shared"),
    configMap("shared", {}, { namespace: "shop", annotations: { "helm.sh/hook": "pre-delete" } }),
    { apiVersion: "v1", kind: "Namespace", metadata: { name: "shop" } },
  ];
  const operator = fc.record(
    {
      objects: fc.shuffledSubarray(objects, { maxLength: 2 }),
      namespace: fc.constantFrom("shop", "other"),
      rolledBack: fc.oneof(
        { weight: 5, arbitrary: fc.constant(undefined) },
        { weight: 1, arbitrary: fc.constant({ digest: "d" }) },
      ),
    },
    { requiredKeys: ["objects"] },
  );
  let reuses = 0;
  const property = fc.asyncProperty(operator, operator, operator, fc.boolean(), async (kept, old, next, isFirst) => {
    const around = (other) => (isFirst ? { kept, other } : { other, kept });
    fc.pre(await renderRevision(componentsOf(around(old)), {}, silent).then(Boolean, () => false));
    const { result, expected, reused } = await renderAfter(around(old), around(next));
    expect(result).toBe(expected);
    reuses += reused.length;
  });
  await fc.assert(property, { numRuns: 100 });
  expect(reuses).toBeGreaterThan(10);
});

test("the missing variables of all operators are listed together", async () => {
  const using = (name) => ({ objects: [configMap(name, { value: `\${${name}}` })], substitute: {} });
  const { message } = await failure(renderRevision(componentsOf({ a: using("one"), b: using("two") }), {}, silent));
  expect(message).toMatch(/vendored\/a\/a.yaml[\s\S]*vendored\/b\/a.yaml/);
});

test("content that does not say what it was made from is compared by digest, and says so after a change", async () => {
  const proxy = await startProxy(env.kubeconfig);
  const stack = stackOn({ ...env, kubeconfig: proxy.kubeconfig }, "sources");
  const other = api(env.cluster);
  const operators = (value) => ({ a: [configMap("sources-a")], b: [configMap("sources-b", { value })] });
  const pieces = async () =>
    (await other.list({ apiVersion: "v1", kind: "Secret", metadata: { namespace: "lading-system" } })).filter(
      ({ metadata }) => metadata.name.startsWith("sources.") && metadata.annotations?.["lading.dev/source"],
    );
  const setSources = async (secrets, source) => {
    for (const secret of secrets)
      await other.patch(secret, { metadata: { annotations: { "lading.dev/source": source } } });
  };
  await stack.install(operators("1"));
  const written = await pieces();
  expect(written).toHaveLength(4);

  for (const source of ["another", null]) {
    await setSources(written, source);
    proxy.requests.length = 0;
    expect(changed(await stack.apply())).toEqual([]);
    expect(writesOf(proxy)).toEqual([]);
  }
  expect(changed(await stack.install(operators("2")))).toEqual(["update ConfigMap sources-b"]);
  expect(await pieces()).toHaveLength(4);
  proxy.close();
});

test("a change to another operator repeats an operator's warnings, and its failure still names its file", async () => {
  const stack = stackOn(env, "repeats");
  const warned = [configMap("repeats-a"), configMap("repeats-test", {}, { annotations: { "helm.sh/hook": "test" } })];
  const other = (value) => [configMap("repeats-b", { value })];
  await stack.install({ warned, other: other("1") });
  await stack.pin({ warned, other: other("2") });
  stack.events.length = 0;
  await stack.plan();
  expect(stack.warnings()).toContain("this Helm test hook is left out");

  // Its Namespace is new, so only the run finds out that the server refuses it.
  const invalid = { objects: [configMap("repeats-c", { "not a key": "" })], namespace: "repeats" };
  await failure(stack.install({ warned, invalid, other: other("2") }));
  await stack.pin({ warned, invalid, other: other("3") });
  expect((await failure(stack.plan())).message).toMatch(/^vendored\/invalid\/.*\.yaml:\d+: ConfigMap/);
});
