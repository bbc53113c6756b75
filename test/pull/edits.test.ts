// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Lading's placeholders
import { describe, expect, it } from "vitest";
import { openProject, pull } from "../../src/index.js";
import { check } from "../../src/operations/check.js";
import { snapshot, writeFiles } from "../support/files.js";
import { configMap, failure, pullWarnings } from "../support/objects.js";
import { hasCorpus } from "../support/paths.js";
import { corpusOperator, project, pulledProject, repull } from "../support/project.js";

const ACCOUNT =
  "# The account\napiVersion: v1\nkind:  ServiceAccount # odd spacing\nmetadata: {name: web, labels: {tier: a}}\n";
const SETTINGS = "# The settings\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: web, labels: {tier: b}}\n";
const WORKLOAD = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      activeDeadlineSeconds: 9007199254740993
      volumes: [{name: v, secret: {defaultMode: 0644}}]
      containers:
        - {name: main, image: "main:1", args: ["yes", "1.10", "2001-01-01"]}
        - {name: side, image: "side:1"}
`;
const ALL = `# Licence\n---\n${ACCOUNT}---\n${SETTINGS}---\n${WORKLOAD}`;

const editing = (entry, manifest = ALL, rest = {}) =>
  project({ operators: { demo: { path: "a.yaml", ...entry } }, ...rest }, { "a.yaml": manifest });
async function edited(entry, manifest?, rest?) {
  const dir = editing(entry, manifest, rest);
  await pull({ dir });
  return { text: snapshot(dir)["vendored/demo/local/01-a.yaml"], objects: (await openProject(dir)).resources("demo") };
}
const LABEL = "- {op: add, path: /metadata/annotations, value: {patched: 'yes'}}";

describe("exclude", () => {
  it("cuts a document out and keeps every other byte", async () => {
    expect((await edited({ exclude: ["ConfigMap/web"] })).text).toBe(`# Licence\n---\n${ACCOUNT}---\n${WORKLOAD}`);
    expect((await edited({ exclude: [{ labels: { tier: "*" } }] })).text).toBe(`# Licence\n---\n${WORKLOAD}`);
  });

  it("reaches into lists and JSON streams", async () => {
    const [a, b] = [configMap("a"), configMap("b")];
    for (const manifest of [{ apiVersion: "v1", kind: "List", items: [a, b] }, JSON.stringify(a) + JSON.stringify(b)]) {
      expect((await edited({ exclude: ["a"] }, manifest)).objects).toMatchObject([b]);
    }
  });

  it("knows an object by the namespace that it will get", async () => {
    expect((await edited({ namespace: "shop", exclude: ["ConfigMap/shop/web"] })).objects).toHaveLength(2);
  });
});

describe("patches", () => {
  it("merge lists by key, change no other value, and keep the other documents' bytes", async () => {
    const patch =
      "{kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: side, image: 'side:2'}]}}}}";
    const { text, objects } = await edited({ patches: [{ patch }] });
    expect(text).toContain(`# Licence\n---\n${ACCOUNT}---\n${SETTINGS}---\napiVersion: apps/v1\n`);
    expect(objects[2].spec.template.spec).toEqual({
      activeDeadlineSeconds: 9007199254740993n,
      volumes: [{ name: "v", secret: { defaultMode: 420 } }],
      containers: expect.arrayContaining([
        { name: "main", image: "main:1", args: ["yes", "1.10", "2001-01-01"] },
        { name: "side", image: "side:2" },
      ]),
    });
  });

  it.each([
    [{ kind: "Config.*|Deploy" }, ["ConfigMap"]],
    [{ group: "apps", version: "v1", name: "w.b" }, ["Deployment"]],
    [{ labelSelector: "tier in (a, b),tier!=b" }, ["ServiceAccount"]],
    [{ labelSelector: "!tier" }, ["Deployment"]],
  ])("go to the target %j", async (target, kinds) => {
    const { objects } = await edited({ patches: [{ patch: LABEL, target }] });
    expect(objects.filter((o) => o.metadata.annotations?.patched === "yes").map((o) => o.kind)).toEqual(kinds);
  });

  it("delete an object, and change each of two that are shipped alike", async () => {
    const patch =
      "kind: ConfigMap\nmetadata: {name: web}\ndata: {a: b}\n---\nkind: Deployment\nmetadata: {name: web}\n$patch: delete";
    const { objects } = await edited({ patches: [{ patch }] }, `${ALL}---\n${SETTINGS}`);
    expect(objects).toMatchObject([{ kind: "ServiceAccount" }, { kind: "ConfigMap", data: { a: "b" } }]);
  });

  it("come from a file, whose change check notices and pull takes in", async () => {
    const config = { operators: { demo: { kustomize: "k", patches: [{ path: "p.yaml" }] } } };
    const files = { "k/kustomization.yaml": { resources: ["a.yaml"] }, "k/a.yaml": configMap("a") };
    const dir = await pulledProject(config, { ...files, "p.yaml": configMap("a", { v: "1" }) });
    writeFiles(dir, { "p.yaml": configMap("a", { v: "2" }) });
    expect(await check({ dir })).toMatchObject([{ kind: "source", file: "p.yaml" }]);
    expect((await openProject(await repull(dir, undefined))).resources("demo")[0].data).toEqual({ v: "2" });
  });

  it("warn when upstream has made one needless", async () => {
    const dir = editing({ patches: [{ patch: "{kind: ConfigMap, metadata: {name: web, labels: {tier: b}}}" }] });
    expect(await pullWarnings(dir)).toEqual(["patches[0] changes nothing in demo local"]);
  });
});

describe("an edit that cannot be made", () => {
  it.each([
    [{ exclude: ["web", "Secret/web"] }, /^lading.yaml:\d: exclude\[1\] .*Secret.* matches nothing in demo local/],
    [{ patches: [{ patch: LABEL, target: { kind: "Secret" } }] }, /patches\[0\] .* matches nothing/],
    [{ patches: [{ patch: "{kind: ConfigMap, metadata: {name: w.b}}" }] }, /matches nothing/],
    [{ patches: [{ patch: LABEL }] }, /a JSON patch needs a `target`/],
    [{ patches: [{ target: {} }] }, /either `patch` or `path`/],
    [{ patches: [{ patch: LABEL, target: { name: "(" } }] }, /not a regular expression/],
    [
      { patches: [{ patch: "[{op: remove, path: /no/such}]", target: {} }] },
      /applied to ServiceAccount web\n.*\/no\/such/,
    ],
  ])("is an error: %j", async (entry, cause) => {
    expect((await failure(pull({ dir: editing(entry) }))).message).toMatch(cause);
  });
});

describe("an edit of an operator that substitutes", () => {
  const manifest = `apiVersion: example.com/v1
kind: Thing
metadata:
  name: \${NAME}
spec:
  plain: \${N}
  quoted: "\${N}"
  single: '\${N}'
  flow: [\${N}, "\${N}"]
  empty: \${UNSET:=""}
  inner: '\${UNSET:="a"}'
  escaped: "\${UNSET:=\\"a\\"}"
  mixed: --n=\${N},\${UNSET:=a: b}
  literal: $\${N}
  script: |
    echo "\${N}"
    echo \${UNSET:="x"}
`;
  const substitutions = { NAME: "thing", N: "3" };

  it("keeps each placeholder quoted or unquoted as it was, in the patch too", async () => {
    const patch = '- {op: add, path: /spec/added, value: [${N}, "${N}"]}';
    const [before] = (await edited({ substitute: true }, manifest, { substitutions })).objects;
    const entry = { substitute: true, patches: [{ patch, target: { name: "${NAME}" } }] };
    const { text, objects } = await edited(entry, manifest, { substitutions });
    expect(before.spec).toMatchObject({ plain: 3, quoted: "3", flow: [3, "3"] });
    expect(objects[0].spec).toEqual({ ...before.spec, added: [3, "3"] });
    expect(text).toContain('  plain: ${N}\n  quoted: "${N}"\n');
  });

  it("needs no value at pull time", async () => {
    expect((await pull({ dir: editing({ substitute: true }, manifest) })).written).toHaveLength(2);
  });
});

describe.skipIf(!hasCorpus)("Traefik beside gateway-api", () => {
  it("is refused by pull with both places, and exclude resolves it", async () => {
    const config = (entry) => ({
      operators: {
        traefik: { ...corpusOperator("traefik", "34.4.1"), namespace: "traefik", ...entry },
        "gateway-api": corpusOperator("gateway-api", "v1.5.1"),
      },
    });
    const error = await failure(pulledProject(config({})));
    expect(error.code).toBe("duplicate-object");
    expect(error.message).toMatch(
      /httproutes.gateway.networking.k8s.io: traefik \(.*:\d+\) and gateway-api \(.*:\d+\)/,
    );
    const exclude = ["CustomResourceDefinition/*.gateway.networking.k8s.io"];
    expect(error.hint).toContain(`exclude: ${JSON.stringify(exclude)}`);
    const opened = await openProject(await pulledProject(config({ exclude })));
    expect(opened.resources("traefik")).toHaveLength(32 - error.details.length);
  });
});
