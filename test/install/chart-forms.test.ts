import { beforeAll, expect, it } from "vitest";
import { deleteObject, SECRETS } from "../../src/kube/resources.js";
import { capture } from "../../src/operations/capture.js";
import { check } from "../../src/operations/check.js";
import { openProject } from "../../src/operations/open-project.js";
import { chart, configMap as configMapTemplate, inFolder } from "../support/charts.js";
import { sharedSandbox } from "../support/cluster.js";
import { writeFiles } from "../support/files.js";
import { api, changed, configMap, namespace, stackOn, widgetCrd } from "../support/stack.js";

let env;
let other;
beforeAll(async () => {
  env = await sharedSandbox();
  other = api(env.cluster);
});

const settings = configMapTemplate("settings", 'level: "{{ .Values.level }}"');

/** A Stack with one chart, and a function that pins it with a value. */
function chartStack(name, templates, { files, ...operator } = {}) {
  const stack = stackOn(env, name);
  writeFiles(stack.dir, inFolder(chart({ settings, ...templates }, files)));
  return {
    ...stack,
    pinLevel: (level, config?) =>
      stack.pin({ app: { namespace: name, ...operator, helm: { chart: "chart", values: { level } } } }, config),
    dataOf: async (object) => (await other.get(configMap(name, object)))?.data,
  };
}

const gate = configMapTemplate("gate", "{{ if .Release.IsInstall }}policy: Ignore, seed: x, kept: x, {{ end }}mode: a");
const hook = (phase) =>
  `{{ if .Release.IsUpgrade }}\n${configMapTemplate("migrate", "").replace("name: migrate", `name: migrate\n  annotations: { helm.sh/hook: "${phase}" }`)}{{ end }}`;
const hooksIn = ({ hooks }) => hooks.map(({ phase, name }) => `${phase} ${name}`);

it.concurrent("leaves what only an install sets to others, and takes the rest away with the next change", async () => {
  const first = `{{ if .Release.IsInstall }}\n${configMapTemplate("first", "")}---\n${configMapTemplate("second", "")}{{ end }}`;
  const stack = chartStack("forms-install", { gate, first, migrate: hook("pre-upgrade,pre-rollback") });
  expect(hooksIn(await (await stack.pinLevel("a")).apply())).toEqual([]);
  expect(await stack.dataOf("gate")).toEqual({ policy: "Ignore", seed: "x", kept: "x", mode: "a" });
  expect((await stack.plan()).hasChanges).toBe(false);

  await other.patch(configMap(stack.name, "gate"), { data: { policy: "Fail", seed: null } });
  await env.kubectl(["delete", "configmap", "first", "-n", stack.name]);
  expect((await stack.plan()).hasChanges).toBe(false);
  await other.patch(configMap(stack.name, "gate"), { data: { mode: "drifted" } });
  expect(changed(await stack.apply())).toEqual(["update ConfigMap gate"]);
  expect(await stack.dataOf("gate")).toEqual({ policy: "Fail", kept: "x", mode: "a" });

  const upgrade = await (await stack.pinLevel("b")).apply();
  expect(changed(upgrade)).toEqual(["delete ConfigMap second", "update ConfigMap gate", "update ConfigMap settings"]);
  expect(hooksIn(upgrade)).toEqual(["pre-upgrade migrate"]);
  expect(hooksIn(await stack.rollback())).toEqual(["pre-rollback migrate"]);
  expect([await stack.dataOf("gate"), await stack.dataOf("second")]).toEqual([
    { policy: "Fail", mode: "a" },
    undefined,
  ]);
});

it.concurrent("adopts with the upgrade form", async () => {
  const stack = chartStack("forms-adopt", { gate, migrate: hook("pre-upgrade") });
  await other.apply([namespace(stack.name), configMap(stack.name, "gate", { mode: "a" })], "helm");
  expect(hooksIn(await (await stack.pinLevel("a")).apply({ adopt: true }))).toEqual(["pre-upgrade migrate"]);
  expect([await stack.dataOf("gate"), (await stack.plan()).hasChanges]).toEqual([{ mode: "a" }, false]);
});

it.concurrent("changes the revision when the operator's content changes, also by a substitution, and only then", async () => {
  const at = configMapTemplate("at", 'revision: "{{ .Release.Revision }}"');
  const stack = chartStack("forms-revision", { at }, { substitute: true });
  async function revisionWith(substitutions) {
    await (await stack.pinLevel(`\${LEVEL}`, { substitutions })).apply();
    return (await stack.dataOf("at")).revision;
  }
  expect([await revisionWith({ LEVEL: "a" }), await revisionWith({ LEVEL: "a", UNUSED: "x" })]).toEqual(["1", "1"]);
  const second = await revisionWith({ LEVEL: "b" });
  expect(await revisionWith({ LEVEL: "b", UNUSED: "x" })).toBe(second);
  expect(new Set(["1", second, await revisionWith({ LEVEL: "c" })]).size).toBe(3);
});

it.concurrent.each([1, 2])(
  "tells the form from the objects if the inventory is lost after %i applies",
  async (count) => {
    const at = configMapTemplate("at", 'revision: "{{ .Release.Revision }}"');
    const stack = chartStack(`forms-lost-${count}`, { at, gate });
    for (const level of ["a", "b"].slice(0, count)) await (await stack.pinLevel(level)).apply();
    await deleteObject(env.cluster, { type: SECRETS, namespace: "lading-system", name: `${stack.name}.inventory` });
    expect(changed(await stack.apply())).toEqual([]);
    expect((await stack.plan()).hasChanges).toBe(false);
  },
);

it.concurrent("generates a value that only an upgrade has, and keeps the install's", async () => {
  const secret = (name) => configMapTemplate(name, "key: {{ randAlpha 20 | b64enc }}").replace("ConfigMap", "Secret");
  const stack = chartStack(
    "forms-values",
    { a: secret("always"), b: `{{ if .Release.IsUpgrade }}\n${secret("later")}{{ end }}` },
    { volatile: true },
  );
  await (await stack.pinLevel("a")).apply();
  expect(changed(await (await stack.pinLevel("b")).apply())).toEqual([
    "create Secret later",
    "update ConfigMap settings",
  ]);
  const later = await other.get({ ...configMap(stack.name, "later"), kind: "Secret" });
  expect(atob(later.data.key)).toMatch(/^[A-Za-z]{20}$/);
});

it.concurrent("shows a chart's notes after an apply that changes them, with generated values masked", async () => {
  const files = {
    "templates/NOTES.txt": 'Log in with {{ randAlpha 20 }}.{{ if eq .Values.level "c" }} It has moved.{{ end }}',
  };
  const stack = chartStack("forms-notes", {}, { files });
  await stack.pinLevel("a");
  expect((await stack.cli("apply", "--yes")).stdout).toContain("Notes of app:\nLog in with ***\n");
  expect([(await stack.apply()).notes, (await (await stack.pinLevel("b")).apply()).notes]).toEqual([
    undefined,
    undefined,
  ]);
  expect((await (await stack.pinLevel("c")).apply()).notes).toEqual([
    { operator: "app", text: "Log in with *** It has moved." },
  ]);
});

it.concurrent("tells a chart of the captures of what it needs, once they are made", async () => {
  const has = configMapTemplate("has", 'widgets: "{{ .Capabilities.APIVersions.Has "forms-capture.example.com/v1" }}"');
  const stack = chartStack("forms-capture", { has });
  const pin = () => stack.pin({ base: [namespace(stack.name)], app: { needs: ["base"], helm: { chart: "chart" } } });
  await Promise.all([pin(), other.apply(widgetCrd(stack.name))]);
  const groups = ["forms-capture.example.com"];
  await capture({ dir: stack.dir, kubeconfig: env.kubeconfig, operator: "base", groups });
  expect(await check({ dir: stack.dir })).toMatchObject([
    { operator: "app", message: expect.stringContaining("captures") },
  ]);
  await pin();
  expect((await openProject(stack.dir)).resources("app")).toContainEqual(
    expect.objectContaining({ data: { widgets: "true" } }),
  );
});

it.concurrent("warns in the plan of an upgrade that Helm would refuse", async () => {
  const stack = chartStack("forms-refused", {
    guard: '{{ if .Release.IsUpgrade }}{{ fail "move your data" }}{{ end }}',
  });
  await (await stack.pinLevel("a")).apply();
  expect(stack.warnings()).toBe("");
  await (await stack.pinLevel("b")).plan();
  expect(stack.warnings()).toMatch(/app: Helm cannot render the chart as an upgrade.*move your data/);
});
