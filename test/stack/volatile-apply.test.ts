import { X509Certificate } from "node:crypto";
import { gunzipSync } from "node:zlib";
import { afterEach, beforeAll, describe, expect, it, vi } from "vitest";
import { sha256 } from "../../src/base/digest.js";
import { builtinType, getObject, listObjects, SECRETS } from "../../src/kube/resources.js";
import { apply } from "../../src/operations/apply.js";
import { plan } from "../../src/operations/plan.js";
import { rollback } from "../../src/operations/rollback.js";
import { uninstall } from "../../src/operations/uninstall.js";
import { chart, fixtureChart, HELMS_ON_CLUSTER, helmProgram, inFolder } from "../support/charts.js";
import { sharedSandbox } from "../support/cluster.js";
import { snapshot } from "../support/files.js";
import { pulledProject, repull } from "../support/project.js";

let cluster;
let kubeconfig;
beforeAll(async () => ({ cluster, kubeconfig } = await sharedSandbox()));
afterEach(() => vi.unstubAllEnvs());

const config = (name, values = {}) => ({
  name,
  operators: { demo: { volatile: true, namespace: name, helm: { chart: "chart", values } } },
});
const get = (apiVersion, kind, namespace, name) =>
  getObject(cluster, { type: builtinType(apiVersion, kind), namespace, name });
const secret = async (namespace, name) => (await get("v1", "Secret", namespace, name))?.data;
const changed = ({ changes }) => changes.filter(({ action }) => action !== "unchanged");

/** All that Lading keeps in the cluster, as text. */
async function stored() {
  const secrets = await listObjects(cluster, { type: SECRETS, namespace: "lading-system" });
  const values = secrets.flatMap(({ data = {} }) => Object.values(data).map((text) => Buffer.from(text, "base64")));
  return values.map((bytes) => (bytes[0] === 0x1f ? gunzipSync(bytes) : bytes)).join("\n");
}

it.each(HELMS_ON_CLUSTER)(
  "keeps a chart's secrets from install to uninstall and shows none, under Helm %s",
  async (version) => {
    vi.stubEnv("LADING_HELM", await helmProgram(version));
    const name = `gate-${version}`;
    const files = fixtureChart("random-secrets");
    // The control plane is shared, and this name has no namespace.
    files["templates/all.yaml"] = files["templates/all.yaml"].replace(
      "name: gate\nwebhooks",
      `name: ${name}\nwebhooks`,
    );
    const dir = await pulledProject(config(name), inFolder(files));
    const seen = [];
    const options = { dir, kubeconfig, report: (event) => seen.push(event) };
    const { id } = await plan(options);
    seen.push(await apply({ ...options, expect: id }));
    const state = async () => ({
      ...(await secret(name, "gate-login")),
      ...(await secret(name, "gate-ca")),
      checksum: (await get("apps/v1", "Deployment", name, "gate")).spec.template.metadata.annotations["checksum/login"],
      bundle: (await get("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", undefined, name))
        .webhooks[0].clientConfig.caBundle,
    });
    const first = await state();
    expect([first.checksum, first.bundle]).toEqual([sha256(first.password), first["tls.crt"]]);
    expect(changed(await plan(options))).toEqual([]);

    await repull(
      dir,
      undefined,
      inFolder({ "templates/all.yaml": files["templates/all.yaml"].replace("gate:1", "gate:2") }),
    );
    vi.stubEnv("LADING_HELM", "/no/helm");
    for (const change of [apply, rollback]) {
      seen.push(await change(options));
      expect(changed(seen.at(-1)).map(({ kind }) => kind)).toEqual(["Deployment"]);
      expect(await state()).toEqual(first);
    }
    const everything = JSON.stringify([seen, snapshot(dir), await stored()]);
    expect(everything).toContain("<volatile:gate-ca/tls.key>");
    const secrets = [first.password, atob(first.password), first["tls.key"], atob(first["tls.key"]).split("\n")[2]];
    expect(secrets.filter((value) => everything.includes(value))).toEqual([]);

    await uninstall(options);
    expect(await secret(name, "gate-login")).toEqual({ password: first.password });
  },
);

describe("with hooks", () => {
  const TEMPLATE = `{{- $ca := genCAWithKey "ca" 30 (genPrivateKey "ecdsa") }}
{{- $own := genSignedCertWithKey "a" nil nil 7 $ca (genPrivateKey "ecdsa") }}
{{- $password := randAlphaNum 20 }}
apiVersion: v1
kind: Secret
metadata: { name: early, annotations: { helm.sh/hook: "pre-install,pre-upgrade" } }
data: { crt: {{ b64enc $own.Cert }}, key: {{ b64enc $own.Key }} }
---
apiVersion: v1
kind: Secret
metadata: { name: late }
stringData: { ca: {{ quote $ca.Cert }}, password: {{ $password }}, note: "{{ .Values.note }}" }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: farewell, annotations: { helm.sh/hook: pre-delete } }
data: { password: {{ $password }} }
---
apiVersion: v1
kind: PodTemplate
metadata: { name: app }
template:
  metadata: { annotations: { checksum/late: {{ print $password .Values.note | sha256sum | quote }} } }
  spec: { containers: [{ name: app, image: app, env: [{ name: A, value: a }
    {{- if not .Values.withoutVariable }}, { name: PASSWORD, value: {{ $password }} }{{ end }}] }] }`;
  const start = async (name) => ({
    dir: await pulledProject(config(name), inFolder(chart({ a: TEMPLATE }))),
    kubeconfig,
  });

  it("finishes an install that was cut short with the CA of the certificate that it wrote", async () => {
    const options = await start("cut-short");
    const stop = new AbortController();
    const report = ({ object, state }) => object?.name === "early" && state === "done" && stop.abort(new Error("stop"));
    await expect(apply({ ...options, signal: stop.signal, report })).rejects.toThrow();
    const early = await secret("cut-short", "early");
    expect(await secret("cut-short", "late")).toBeUndefined();
    await apply(options);
    expect(await secret("cut-short", "early")).toEqual(early);
    const ca = new X509Certificate(atob((await secret("cut-short", "late")).ca));
    expect(new X509Certificate(atob(early.crt)).verify(ca.publicKey)).toBe(true);
    expect(await secret("lading-system", "cut-short.volatile")).toBeUndefined();
    await uninstall(options);
  });

  it("masks a value that an upgrade removes, calls no new checksum drift, and fills in a delete hook", async () => {
    const options = await start("farewell");
    await apply(options);
    const password = atob((await secret("farewell", "late")).password);
    await repull(options.dir, config("farewell", { note: "new" }));
    expect(
      changed(await plan(options))
        .map(({ name, drift }) => [name, drift])
        .sort(),
    ).toEqual([
      ["app", undefined],
      ["late", undefined],
    ]);
    await repull(options.dir, config("farewell", { withoutVariable: true }));
    const upgrade = JSON.stringify(changed(await apply(options)));
    expect(upgrade).toContain("env[PASSWORD]");
    expect(upgrade).not.toContain(password);
    await uninstall(options);
    expect((await get("v1", "ConfigMap", "farewell", "farewell")).data).toEqual({ password });
  });
});
