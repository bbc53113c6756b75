import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { checkProject } from "../../src/operations/check.js";
import { pack } from "../../src/operations/pack.js";
import { plan } from "../../src/operations/plan.js";
import { pull } from "../../src/operations/pull.js";
import { push } from "../../src/operations/push.js";
import { render } from "../../src/operations/render.js";
import { downloadArtifact } from "../compatibility/support/artifacts.js";
import { lading } from "../support/cli.js";
import { snapshot, writeFiles } from "../support/files.js";
import { project, pulledProject, repull } from "../support/project.js";
import { hasRegistry, startRegistry } from "../support/registry.js";
import { encrypt, encryptManifests, secret } from "../support/sops.js";
import { configMap, failure, ofKind } from "../support/stack.js";
import { app, FROM_FILE, tokenChart } from "./support.js";

const SECRETS = { "secrets.yaml": await encrypt({ app: { token: "a-token", note_unencrypted: "x", none: null } }) };

async function warningsOf(dir) {
  const warnings = [];
  await pull({ dir, report: ({ type, message, place }) => type === "warning" && warnings.push({ message, place }) });
  return warnings;
}

describe("a pull, which has no key", () => {
  it("vendors placeholders that a reviewer can read, and the same bytes after a rotation", async () => {
    const dir = await pulledProject({ operators: { app: app("app") }, ...FROM_FILE }, { ...tokenChart(), ...SECRETS });
    const warnings = [];
    const objects = render({ dir, report: ({ message }) => warnings.push(message) });
    expect(ofKind(objects, "Secret")).toMatchObject({
      data: { token: "<secret|base64><secret:TOKEN>", url: "<secret|base64>postgres://app:<secret:TOKEN>@db/app" },
      stringData: { config: 'host: db\ntoken: "<secret:TOKEN>"\n' },
    });
    expect(ofKind(objects, "Deployment").spec.template.metadata.annotations).toEqual({
      "checksum/secret": "<secret:*>",
    });
    expect(warnings).toEqual([expect.stringContaining("hold placeholders for secrets")]);
    expect(JSON.parse(readFileSync(join(dir, "lading.lock"), "utf8")).lockVersion).toBe(3);

    const before = { ...snapshot(dir), "secrets.yaml": undefined };
    writeFiles(dir, { "secrets.yaml": await encrypt({ app: { token: "another" } }) });
    expect(checkProject({ dir })).toMatchObject({ disagreements: [], plainSecrets: [] });
    await pull({ dir });
    expect({ ...snapshot(dir), "secrets.yaml": undefined }).toEqual(before);
    expect((await plan({ dir, offline: true })).changes).toHaveLength(3);
  });

  it("is due once a name in the values becomes a secret's", async () => {
    const dir = await pulledProject({ operators: { app: app("app") } }, { ...tokenChart(), ...SECRETS });
    writeFiles(dir, { "lading.yaml": { name: "test", operators: { app: app("app") }, ...FROM_FILE } });
    expect(checkProject({ dir }).disagreements).toEqual([
      expect.objectContaining({ message: "app local was rendered for other `secrets`" }),
    ]);
    await pull({ dir });
    expect(ofKind(render({ dir }), "Secret").data.token).toContain("<secret:TOKEN>");
  });

  it("takes an `example` for a chart that checks the value, and says so", async () => {
    const check = '{{ if not (hasPrefix "https://" .Values.token) }}{{ fail "not a URL" }}{{ end }}';
    const dir = project({ operators: { app: app("app") }, ...FROM_FILE }, { ...tokenChart({ check }), ...SECRETS });
    expect((await failure(pull({ dir }))).hint).toContain("give that secret an `example`");
    await repull(dir, {
      operators: { app: app("app") },
      secrets: { TOKEN: { ...FROM_FILE.secrets.TOKEN, example: "https://example.com/hook" } },
    });
    expect(ofKind(render({ dir }), "Secret").data.token).toBe("<secret|base64><secret:TOKEN>");
  });

  it("leaves a schema that refuses its samples to the real values", async () => {
    const schema = { "values.schema.json": JSON.stringify({ properties: { token: { pattern: "^a-" } } }) };
    const dir = project({ operators: { app: app("app") }, ...FROM_FILE }, { ...tokenChart({}, schema), ...SECRETS });
    expect(await warningsOf(dir)).toEqual([
      { message: expect.stringContaining("are checked again when they are planned") },
    ]);
  });

  const named = (source) => ({ operators: {}, secrets: { TOKEN: source } });
  const manifest = { operators: { m: { path: "m.yaml", substitute: true } }, ...FROM_FILE };
  it.each([
    [
      { ...FROM_FILE, environments: { prod: { substitutions: { TOKEN: "x" } } } },
      {},
      /^lading.yaml:\d+: TOKEN is both a substitution and a secret/,
    ],
    [named({ sops: "secrets.yaml" }), {}, /takes either `sops` and `key`, or `secretRef`/],
    [named({ secretRef: { name: "a", key: "b" } }), {}, /`secrets.TOKEN.secretRef.namespace` is missing/],
    [named({ sops: "gone.yaml", key: "a" }), {}, /^lading.yaml:\d+: the secret TOKEN: there is no file gone.yaml/],
    [
      named({ sops: "plain.yaml", key: "a" }),
      { "plain.yaml": "a: b" },
      /plain.yaml is not a YAML, JSON or dotenv file that sops encrypted/,
    ],
    [named({ sops: "secrets.yaml", key: "app.tokn" }), {}, /secrets.yaml has no value at app.tokn/],
    [named({ sops: "secrets.yaml", key: "app.note_unencrypted" }), {}, /is not encrypted/],
    [named({ sops: "secrets.yaml", key: "app.none" }), {}, /is null/],
    [
      named({ sops: "big.yaml", key: "a" }),
      { "big.yaml": "#".repeat(5 << 20) },
      /^big.yaml: an encrypted file may have up to 4 MiB/,
    ],
    [
      { operators: { app: app("app", { token: "${TOKEN^^}" }) }, ...FROM_FILE },
      tokenChart(),
      /token: TOKEN is a secret, which can only be filled in as it is/,
    ],
    [
      { operators: { app: app("app") }, ...FROM_FILE },
      tokenChart({ x: "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: {{ .Values.token }} }" }),
      /makes a name, a key or a list from a secret/,
    ],
    [
      { operators: { app: app("app", { token: /ENC\[.*\]/.exec(SECRETS["secrets.yaml"])[0] }) } },
      tokenChart(),
      /token is sops' ciphertext, without its metadata/,
    ],
  ])("refuses %j", async (config, files, message) => {
    expect((await failure(pull({ dir: project(config, { ...SECRETS, ...files }) }))).message).toMatch(message);
  });

  it.each([
    [configMap("a", "${TOKEN}"), /the secret TOKEN stands in metadata.name of a ConfigMap/],
    [configMap("a", "b", { "${TOKEN}": "x" }), /the secret TOKEN stands in a key of a ConfigMap/],
    [configMap("a", "b", { x: "${TOKEN:0:4}" }), /TOKEN is a secret, which can only be filled in as it is/],
  ])("is followed by no render of %j", async (object, message) => {
    const dir = await pulledProject(manifest, { ...SECRETS, "m.yaml": object });
    expect(() => render({ dir })).toThrow(message);
  });

  it("refuses a manifest whose kind is encrypted, and leaves a SopsSecret as it is", async () => {
    const whole = project(
      { operators: { m: { path: "m.yaml" } } },
      { "m.yaml": await encrypt(secret("a", "b", { c: "d" })) },
    );
    expect(await failure(pull({ dir: whole }))).toMatchObject({
      code: "invalid-secret",
      place: { file: "m.yaml", line: 1 },
      hint: expect.stringContaining("--encrypted-regex"),
    });
    const text = await encrypt(
      { apiVersion: "isindir.github.com/v1alpha3", kind: "SopsSecret", metadata: { name: "a" }, spec: { b: "c" } },
      { only: "^spec$" },
    );
    const dir = await pulledProject({ operators: { m: { path: "m.yaml" } } }, { "m.yaml": text });
    expect(snapshot(join(dir, "vendored"))).toEqual({ "m/local/01-m.yaml": text });
  });

  it("warns of a secret's name without `substitute`, and of ciphertext that a generator encodes", async () => {
    const dir = project(
      { operators: { m: { path: "m.yaml" }, k: { kustomize: "k" } }, ...FROM_FILE },
      {
        ...SECRETS,
        "m.yaml": secret("a", "b", { c: "${TOKEN}" }),
        "k/kustomization.yaml": { secretGenerator: [{ name: "made", envs: ["a.env"] }] },
        "k/a.env": await encrypt("A=b\n", { format: "dotenv" }),
      },
    );
    expect((await warningsOf(dir)).map(({ message }) => message)).toEqual([
      expect.stringContaining("k: these fields hold sops' ciphertext, which is installed as it is: data.A"),
      expect.stringContaining("m has ${TOKEN} in its manifests, which is installed as that text"),
    ]);
  });

  it("warns of a name in a chart's values that is nearly a secret's", async () => {
    const values = { token: "${TOKNE}", host: "${HOSTNAME}", image: "$${TOKEM}" };
    const dir = project({ operators: { app: app("app", values) }, ...FROM_FILE }, { ...tokenChart(), ...SECRETS });
    expect((await warningsOf(dir)).map(({ message }) => message)).toEqual([
      "app has ${TOKNE} in its values, which is no secret and is installed as that text. Did you mean ${TOKEN}?",
    ]);
  });

  it("says which environments have a secret that this one lacks", async () => {
    const dir = await pulledProject(
      { operators: { app: app("app") }, environments: { prod: FROM_FILE } },
      { ...tokenChart(), ...SECRETS },
    );
    expect(await failure(plan({ dir, offline: true }))).toMatchObject({
      summary: "app uses the secret TOKEN, which has no source without an environment",
      hint: expect.stringContaining("It has one in prod"),
    });
    expect((await plan({ dir, offline: true, environment: "prod" })).changes).toHaveLength(3);
  });
});

describe("a value that is written in the clear", () => {
  const patches = [
    { target: { kind: "Secret" }, patch: "[{ op: add, path: /stringData/more, value: patched-password }]" },
  ];
  const operator = {
    helm: { chart: "chart", valuesFiles: ["values.yaml"], values: { token: "hunter2", image: "app:2" } },
    patches,
  };
  const files = { ...tokenChart(), "values.yaml": "# The database\nhost: user:password@host\n" };

  it("is named by pull and fails check --strict, from a value, a file and a patch", async () => {
    const dir = project({ operators: { app: operator } }, files);
    const warnings = await warningsOf(dir);
    expect(warnings.map(({ place }) => place.file)).toEqual(["lading.yaml", "lading.yaml", "values.yaml"]);
    expect(warnings[0].message).toContain(
      'the value `token` of app is vendored in the clear, in the key token of Secret app. Write "${APP_TOKEN}" in its place and add to `secrets`: APP_TOKEN: { sops: secrets.enc.yaml, key: app_token }',
    );
    expect(warnings[1].message).toContain("patches[0] of app is vendored in the clear, in the key more");
    expect(warnings[2].place.line).toBe(2);
    expect((await lading(["check"], { cwd: dir })).code).toBe(0);
    const { code, stdout } = await lading(["check", "--strict", "-o", "json"], { cwd: dir });
    expect(code).toBe(3);
    expect(JSON.parse(stdout).plainSecrets.map(({ path }) => path)).toEqual(["token", "patches[0]", "host"]);
    expect(stdout + JSON.stringify(warnings)).not.toMatch(/hunter2|password/);
  });

  it("may be allowed", async () => {
    const dir = project(
      { operators: { app: { ...operator, allowPlainValues: ["host", "tok*", "patches[0]"] } } },
      files,
    );
    expect(await warningsOf(dir)).toEqual([]);
  });

  it.each(["*hunter2", "!hunter2!x y", "!hunter2%zz", "!!int hunter2", "{{hunter2}}"])(
    "is not echoed by the error for %s",
    async (value) => {
      const head = "name: test\noperators:\n  app:\n    helm:\n      chart: chart\n";
      const unquoted = {
        secret: "apiVersion: v1\nkind: Secret\nmetadata: { name: app }\nstringData:\n  token: {{ .Values.token }}\n",
      };
      const projects = [
        project(`${head}      values:\n        token: ${value}\n`, tokenChart(unquoted)),
        project(`${head}      valuesFiles: [v.yaml]\n`, { ...tokenChart(unquoted), "v.yaml": `token: ${value}\n` }),
        project(`${head}      values: { token: '${value}' }\n`, tokenChart(unquoted)),
      ];
      for (const { code, stderr } of await Promise.all(projects.map((cwd) => lading(["pull"], { cwd })))) {
        expect(code).not.toBe(0);
        expect(stderr).toMatch(/^error: /m);
        expect(stderr).not.toContain("hunter2");
      }
    },
  );
});

describe("what is published", () => {
  async function published() {
    const environment = (name) => ({ secrets: { TOKEN: { sops: `${name}.yaml`, key: "token" } } });
    const files = {
      "staging.yaml": await encrypt({ token: "s" }),
      "prod.yaml": await encrypt({ token: "p" }),
      "m.yaml": await encryptManifests(secret("a", "b", { c: "d" })),
    };
    const config = {
      operators: { app: app("app"), m: { path: "m.yaml" } },
      decryption: { secretRef: { name: "keys" } },
      environments: { staging: environment("staging"), prod: environment("prod") },
    };
    return pulledProject(config, { ...tokenChart(), ...files });
  }
  const consumer = (source) => ({
    operators: { app: { version: "local", ...source("app") }, m: { version: "local", ...source("m") } },
  });

  it.skipIf(!hasRegistry)(
    "says whose profiles an artifact holds, and can hold one environment's alone",
    async ({ onTestFinished }) => {
      const [dir, registry] = [await published(), await startRegistry()];
      onTestFinished(() => registry.stop());
      const all = await lading(["push", `${registry.host}/all`, "--env", "staging"], { cwd: dir });
      expect(all.stderr).toContain("app:local, with the profiles default, prod, staging");
      expect(all.stderr).toContain("m:local, with the profile default (for prod, staging)");
      expect((await failure(push({ dir, registry: registry.host, onlyEnvironment: true }))).code).toBe("usage");

      const { stack } = await push({
        dir,
        registry: `${registry.host}/one`,
        environment: "staging",
        onlyEnvironment: true,
      });
      expect(stack.spec).toMatchObject({
        decryption: { secretRef: { name: "keys" } },
        components: [{ image: { profile: "staging" } }, { image: { profile: "staging" } }],
      });
      const [, ...layers] = (await downloadArtifact(registry.host, "one/app", "local-staging")).blobs.map((blob) =>
        JSON.parse(blob),
      );
      expect(layers.map(({ formatVersion, secrets }) => [formatVersion, Object.keys(secrets.files)])).toEqual([
        [3, ["staging.yaml"]],
      ]);

      const other = await pulledProject(
        consumer((name) => ({ oci: { ref: `${registry.host}/one/${name}:local-staging`, profile: "staging" } })),
      );
      expect((await plan({ dir: other, offline: true })).changes).toHaveLength(4);
    },
  );

  it("is packed with its encrypted manifests, and leaves named secrets to whoever uses the package", async () => {
    const { file } = await pack({ dir: await published() });
    const config = consumer(() => ({ package: file }));
    const dir = await pulledProject(config);
    expect((await failure(plan({ dir, offline: true }))).message).toContain(
      "app uses the secret TOKEN, which has no source",
    );
    await repull(dir, { ...config, ...FROM_FILE }, SECRETS);
    expect((await plan({ dir, offline: true })).changes).toHaveLength(4);
  });
});
