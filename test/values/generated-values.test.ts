import { expect, it, onTestFinished } from "vitest";
import { sharedSandbox } from "../support/cluster.js";
import { writeFiles } from "../support/files.js";
import { api, eventually, failure, stackOn } from "../support/stack.js";

const TEMPLATE = `{{- $password := randAlphaNum 40 }}
apiVersion: v1
kind: Secret
metadata: { name: login }
stringData: { password: {{ $password | quote }} }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: settings }
data: { mode: {{ .Values.mode }}, url: "db://admin:{{ $password }}@db" }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: app }
spec:
  selector: { matchLabels: { app: app } }
  template:
    metadata: { labels: { app: app } }
    spec:
      containers: [{ name: app, image: "example.invalid/app:{{ .Values.mode }}" }]
      {{- if eq .Values.mode "invalid" }}
      hostname: "not a name {{ $password }}"
      {{- end }}
`;

/** An admission policy that quotes the ConfigMap's secret field in one mode. */
function quoting(name, mode, action) {
  const head = (kind) => ({
    apiVersion: "admissionregistration.k8s.io/v1",
    kind,
    metadata: { name: `${name}-${mode}` },
  });
  const resourceRules = [{ apiGroups: [""], apiVersions: ["v1"], operations: ["*"], resources: ["configmaps"] }];
  const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": name } };
  const validation = {
    expression: `object == null || !has(object.data) || !('mode' in object.data) || object.data.mode != '${mode}'`,
    messageExpression: "'policy saw ' + object.data.url",
  };
  return [
    {
      ...head("ValidatingAdmissionPolicy"),
      spec: { matchConstraints: { resourceRules, namespaceSelector }, validations: [validation] },
    },
    {
      ...head("ValidatingAdmissionPolicyBinding"),
      spec: { policyName: `${name}-${mode}`, validationActions: [action] },
    },
  ];
}

it("shows no part of a generated value that a warning, a refusal, a validation error or a pod's state quotes", async () => {
  const env = await sharedSandbox();
  const other = api(env.cluster);
  const name = "quoted-value";
  await other.apply([...quoting(name, "warned", "Warn"), ...quoting(name, "denied", "Deny")]);
  const stack = stackOn(env, name);
  writeFiles(stack.dir, {
    "chart/Chart.yaml": { apiVersion: "v2", name, version: "1.0.0" },
    "chart/templates/all.yaml": TEMPLATE,
  });
  const pin = (mode) =>
    stack.pin({ main: { volatile: true, namespace: name, helm: { chart: "./chart", values: { mode } } } });
  const shown = [await (await pin("plain")).apply()];
  const login = await other.get({ apiVersion: "v1", kind: "Secret", metadata: { namespace: name, name: "login" } });
  const password = atob(login.data.password);
  async function refusal(mode) {
    const error = await failure((await pin(mode)).apply());
    shown.push(error.message, error.stack, { ...error }, await stack.object());
    return error.message;
  }
  const probe = { metadata: { name: "probe" }, data: { mode: "denied", url: "" } };
  const request = {
    method: "POST",
    path: `/api/v1/namespaces/${name}/configmaps`,
    query: { dryRun: "All" },
    body: probe,
  };
  await eventually(() => env.cluster.request(request).then(() => false, Boolean));

  expect(await refusal("denied")).toContain("policy saw");
  expect(await refusal("invalid")).toContain("hostname");
  // Long messages are cut, which must not leave the start of a value behind. Wherever the cut falls, it falls in one.
  onTestFinished(() => env.sandbox.setWorkloads([]));
  const message = Array(20).fill(password).join("");
  await env.sandbox.setWorkloads([{ namespace: name, outcome: "waiting", reason: "InvalidImageName", message }]);
  expect(await refusal("warned")).toContain("InvalidImageName");
  expect(stack.warnings()).toContain("policy saw");
  shown.push(await stack.status(), stack.events);

  const text = JSON.stringify(shown);
  for (const secret of [password, login.data.password]) expect(text).not.toContain(secret.slice(0, 6));
});
