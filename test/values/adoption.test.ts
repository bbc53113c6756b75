import { beforeAll, expect, it } from "vitest";
import { findProgram } from "../../src/tools/programs.js";
import { runProgram } from "../../src/tools/run.js";
import { chart, HELMS, helmProgram, inFolder } from "../support/charts.js";
import { sharedSandbox } from "../support/cluster.js";
import { folder, writeFiles } from "../support/files.js";
import { api, changed, changeOf, configMap, stackOn } from "../support/stack.js";

const TEMPLATES = {
  secret: `apiVersion: v1
kind: Secret
metadata: { name: app }
data: { password: {{ randAlphaNum 20 | b64enc }} }
stringData: { user: {{ .Values.user | default "admin" }} }`,
  app: `apiVersion: apps/v1
kind: Deployment
metadata: { name: app }
spec:
  selector: { matchLabels: { app: app } }
  template:
    metadata:
      labels: { app: app }
      annotations: { checksum/secret: {{ include (print .Template.BasePath "/secret.yaml") . | sha256sum | quote }} }
    spec: { containers: [{ name: app, image: "example.invalid/app:{{ .Values.tag | default 1 }}" }] }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: settings }
data: { level: {{ .Values.level | default "info" }}{{ if .Values.extra }}, extra: "yes"{{ end }} }
{{- if .Values.monitor }}
---
apiVersion: v1
kind: Service
metadata: { name: monitor }
spec: { ports: [{ port: 80 }] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: {{ .Release.Namespace }} }
{{- end }}`,
};

let env;
beforeAll(async () => (env = await sharedSandbox()));

/** A release that Helm has installed in the namespace `name`, and a project with the same chart. */
async function helmRelease(name, values = {}, helm = findProgram("helm"), templates = TEMPLATES) {
  const stack = stackOn(env, name);
  writeFiles(stack.dir, inFolder(chart(templates)));
  const args = ["install", "app", "./chart", `--namespace=${name}`, "--create-namespace", "--values=-"];
  const options = {
    cwd: stack.dir,
    env: { HOME: folder(), KUBECONFIG: env.kubeconfig },
    input: JSON.stringify(values),
  };
  expect(await runProgram(await helm, args, options)).toMatchObject({ code: 0 });
  const deployment = { apiVersion: "apps/v1", kind: "Deployment", metadata: { namespace: name, name: "app" } };
  return {
    stack,
    pin: (values = {}) => stack.pin({ app: { namespace: name, volatile: true, helm: { chart: "./chart", values } } }),
    podAnnotations: async () => (await api(env.cluster).get(deployment)).spec.template.metadata.annotations,
  };
}

it.each(HELMS)("keeps the checksum of Helm %s until the configuration changes", async (version) => {
  const name = `adopt-checksum-${version}`;
  const { stack, pin, podAnnotations } = await helmRelease(name, {}, helmProgram(version));
  await api(env.cluster).patch(configMap(name, "settings"), { data: { leader: "a" } }, { manager: "the-operator" });
  const byHelm = await podAnnotations();

  const adoption = await (await pin()).apply({ adopt: true });
  expect(await podAnnotations()).toEqual(byHelm);
  expect(
    changeOf(adoption, "Deployment")
      .fields.map(({ path }) => path)
      .join(),
  ).not.toContain("checksum");
  expect(changed(await stack.plan())).toEqual([]);
  expect(stack.warnings()).not.toMatch(/no operator renders|made anew/);

  await (await pin({ tag: 2 })).apply();
  expect(await podAnnotations()).toEqual(byHelm);
  await (await pin({ tag: 2, level: "debug" })).apply();
  expect(await podAnnotations()).not.toEqual(byHelm);
  expect(changed(await stack.plan())).toEqual([]);
});

it.each([
  ["secret", {}, { user: "root" }],
  ["added", {}, { extra: true }],
  ["removed", { extra: true }, {}],
])("restarts the pods if the adoption itself changes a key: %s", async (name, before, after) => {
  const { pin, podAnnotations } = await helmRelease(`adopt-key-${name}`, before);
  const byHelm = await podAnnotations();
  await (await pin(after)).apply({ adopt: true });
  expect(await podAnnotations()).not.toEqual(byHelm);
});

it("restarts the pods when it resumes an adoption that had already written the changed configuration", async () => {
  const { stack, pin, podAnnotations } = await helmRelease("adopt-resumed");
  const byHelm = await podAnnotations();
  // The Deployment uses the Secret, so it is written after it.
  const app = TEMPLATES.app.replace("name: app, image", "name: app, envFrom: [{ secretRef: { name: app } }], image");
  writeFiles(stack.dir, { "chart/templates/app.yaml": app });
  await pin({ user: "root" });
  const stop = new AbortController();
  const report = ({ object, state }) => object?.kind === "Secret" && state === "done" && stop.abort(new Error("stop"));
  await expect(stack.apply({ adopt: true, signal: stop.signal, report })).rejects.toThrow();
  expect(await podAnnotations()).toEqual(byHelm);

  await stack.apply({ adopt: true });
  expect(await podAnnotations()).not.toEqual(byHelm);
});

it.each([
  ["keeps", {}],
  ["replaces", { level: "warn" }],
])("%s Helm's revision number in a pod template when it adopts with the values %j", async (name, values) => {
  const app = TEMPLATES.app.replace(/checksum\/secret: .*? quote \}\}/, 'revision: "{{ .Release.Revision }}"');
  const { stack, pin, podAnnotations } = await helmRelease(`adopt-revision-${name}`, {}, undefined, { app });
  await (await pin(values)).apply({ adopt: true });
  const adopted = await podAnnotations();
  expect(adopted.revision).toMatch(name === "keeps" ? /^1$/ : /^\d{6}$/);
  expect(changed(await stack.plan())).toEqual([]);
  await (await pin({ level: "debug" })).apply();
  expect(await podAnnotations()).not.toEqual(adopted);
});

it("lists the objects of the release that it does not render, even without Helm's record", async () => {
  const name = "adopt-leftovers";
  const [{ stack, pin }] = await Promise.all([name, `${name}-other`].map((one) => helmRelease(one, { monitor: true })));
  await env.kubectl(["delete", "secret", `--namespace=${name}`, "--selector=owner=helm"]);
  await (await pin()).plan();
  expect(stack.warnings().match(/.*no operator renders.*/g)).toEqual([
    expect.stringMatching(`release ${name}/app has 2 objects .*: ClusterRole ${name}, Service ${name}/monitor\\. `),
  ]);
});

it("warns if the release has lost its only generated value", async () => {
  const { stack, pin } = await helmRelease("adopt-lost");
  await env.kubectl(["delete", "secret", "app", "--namespace=adopt-lost"]);
  await (await pin()).plan();
  expect(stack.warnings()).toContain("app: these values are not in the cluster, and are made anew: app/password");
});
