import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { summarise } from "../../src/inspect/diff/summary.js";
import { checkProject } from "../../src/operations/check.js";
import { diffVersions } from "../../src/operations/diff.js";
import { pull } from "../../src/operations/pull.js";
import { update } from "../../src/operations/update.js";
import { archive, chart, configMap, inFolder } from "../support/charts.js";
import { lading } from "../support/cli.js";
import { writeFiles } from "../support/files.js";
import { project } from "../support/project.js";

const CHART = inFolder(
  chart(
    { main: configMap("main", 'n: "{{ .Values.replicaCount }}", tag: "{{ .Values.image.tag }}"') },
    { "values.yaml": "replicaCount: 1\nimage: { tag: v1 }\n" },
  ),
);

async function warningsOf(dir) {
  const warnings = [];
  const report = ({ type, place, message }) => {
    if (type === "warning") warnings.push(place ? `${place.file}:${place.line}: ${message}` : message);
  };
  await pull({ dir, report });
  return warnings;
}

const config = (helm, rest = "") => `name: test\noperators:\n  app:\n    helm:\n      chart: chart\n${helm}${rest}`;
const lockText = (dir) => readFileSync(join(dir, "lading.lock"), "utf8");

function withoutFindings(dir) {
  const lock = JSON.parse(lockText(dir));
  for (const copy of Object.values(lock.operators.app)) delete copy.values;
  return writeFiles(dir, { "lading.lock": JSON.stringify(lock) });
}

describe("pull", () => {
  it("warns of a likely misspelling in a chart that prints all its values", async () => {
    const all = inFolder({ "templates/all.yaml": configMap("all", "values: {{ toJson .Values | quote }}") });
    const dir = project(config("      values: { replicaCuont: 3, forTheInjector: x }\n"), { ...CHART, ...all });
    expect(await warningsOf(dir)).toEqual([
      expect.stringMatching(/reads `replicaCuont` \(did you mean `replicaCount`\?\)$/),
    ]);
  });

  it("names each place that sets a dead value, once, and again when nothing is rendered", async () => {
    const dir = project(
      config(
        "      valuesFiles: [a.yaml]\n      values:\n        replicaCuont: 3\n        replicaCount: 3\n",
        "environments:\n  prod:\n    operators:\n      app:\n        helm:\n          values:\n            image:\n              tga: v2\n",
      ),
      { ...CHART, "a.yaml": "replicaCount: 2\nreplicaCuont: 2\npasword: hunter2\n" },
    );
    const expected = [
      "a.yaml:2: the value `replicaCuont` has no effect on app 0.1.0. Did you mean `replicaCount`?",
      "a.yaml:3: the value `pasword` has no effect on app 0.1.0.",
      "lading.yaml:8: the value `replicaCuont` has no effect on app 0.1.0. Did you mean `replicaCount`?",
      "lading.yaml:17: the value `image.tga` has no effect on app 0.1.0 in prod. Did you mean `image.tag`?",
    ];
    expect(await warningsOf(dir)).toEqual(expected);
    expect(await warningsOf(dir)).toEqual(expected);
    expect(lockText(dir)).not.toContain("hunter2");
  });

  it("follows anchors: a value is dead only if every use of it is", async () => {
    const values =
      "x-count: &count 3\nreplicaCount: *count\nx-image: &image\n  tag: v2\n  tga: v3\nimage:\n  <<: *image\n";
    const dir = project(config("      valuesFiles: [a.yaml]\n"), { ...CHART, "a.yaml": values });
    expect(await warningsOf(dir)).toEqual([expect.stringMatching(/^a\.yaml:5: the value `image\.tga` /)]);
  });

  it("checks a chart that generates values, and one with variables in its values", async () => {
    const files = inFolder(chart({ main: configMap("main", 'a: "{{ randAlpha 20 }}", b: "{{ .Values.region }}"') }));
    const values = '      values: { region: "${REGION}", regoin: "${REGION}" }\n';
    const dir = project(config(values, "    volatile: true\n    substitute: true\n"), files);
    expect(await warningsOf(dir)).toEqual([expect.stringContaining("`regoin` has no effect")]);
  });

  it("finds a value under a computed key that only an upgrade reads", async () => {
    const data = 'a: "{{ if .Release.IsUpgrade }}{{ index .Values (lower "MIGRATE") }}{{ end }}"';
    const dir = project(
      config("      values: { migrate: a, typo: b }\n"),
      inFolder(chart({ main: configMap("main", data) })),
    );
    expect(await warningsOf(dir)).toEqual([expect.stringContaining("`typo` has no effect")]);
  });
});

describe("check", () => {
  const typo = "      values:\n        replicaCuont: 3\n        old: { a.b/c: 1, d: [{ e: 1 }] }\n";

  it("exits with 3 under --strict alone, without Helm, at the lines that the values have now", async () => {
    const dir = project(config(typo), CHART);
    await pull({ dir });
    writeFiles(dir, { "lading.yaml": `# moved down\n${config(typo)}` });
    const run = (...args) => lading(["check", ...args], { cwd: dir, env: { LADING_HELM: join(dir, "no-helm") } });
    const [plain, strict, json] = await Promise.all([run(), run("--strict"), run("--strict", "-o", "json")]);
    expect(plain).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("lading.yaml:8: the value `replicaCuont`"),
    });
    expect(strict).toMatchObject({
      code: 3,
      stdout: expect.stringContaining("lading.yaml:8: the value `replicaCuont`"),
    });
    expect(json.code).toBe(3);
    expect(JSON.parse(json.stdout).deadValues[0]).toEqual({
      operator: "app",
      version: "0.1.0",
      path: "replicaCuont",
      nearest: "replicaCount",
      file: "lading.yaml",
      line: 8,
    });
  });

  it("leaves out the values in allowDeadValues, which needs no pull", async () => {
    const dir = project(config(typo), CHART);
    await pull({ dir });
    const remaining = (allowed) => {
      writeFiles(dir, { "lading.yaml": config(typo, `    allowDeadValues: ${JSON.stringify(allowed)}\n`) });
      const { disagreements, deadValues } = checkProject({ dir, strict: true });
      expect(disagreements).toEqual([]);
      return deadValues.map(({ path }) => path);
    };
    expect(remaining(["old"])).toEqual(["replicaCuont"]);
    expect(remaining(["replica", "old.a.b/c"])).toEqual(["replicaCuont", "old.d[0].e"]);
    expect(remaining(["replica*", 'old["a.b/c"]', "old.d[*].e"])).toEqual([]);
  });

  it("says that a lock without findings was not checked, until the next pull", async () => {
    const dir = project(config(typo), CHART);
    await pull({ dir });
    withoutFindings(dir);
    expect(checkProject({ dir })).toEqual({ disagreements: [], deadValues: [], plainSecrets: [], unchecked: [] });
    expect(checkProject({ dir, strict: true }).unchecked).toEqual([
      expect.stringContaining("app local were not checked"),
    ]);
    expect(await warningsOf(dir)).toHaveLength(3);
  });

  it("reports a values file that has changed as a disagreement", async () => {
    const dir = project(config("      valuesFiles: [a.yaml]\n"), { ...CHART, "a.yaml": "typo: 1\n" });
    await pull({ dir });
    writeFiles(dir, { "a.yaml": "{ broken" });
    expect(checkProject({ dir, strict: true })).toMatchObject({ disagreements: [{ file: "a.yaml" }], deadValues: [] });
  });
});

describe("an upgrade", () => {
  const release = (version, values, paths) => {
    const data = paths.map((path, index) => `k${index}: {{ toJson .Values.${path} | quote }}`).join(", ");
    return archive(chart({ main: configMap("main", data) }, { version, "values.yaml": JSON.stringify(values) }));
  };
  const shared = ["port", "timeout", "security"];
  const files = {
    "demo-1.0.0.tgz": release(
      "1.0.0",
      { replicaCount: 1, endpoint: "localhost:4317", legacy: "", port: 80, timeout: 5, security: { user: 1, old: 1 } },
      ["replicaCount", "endpoint", "legacy", ...shared],
    ),
    "demo-2.0.0.tgz": release(
      "2.0.0",
      {
        controller: { replicas: 1 },
        tracing: { url: "localhost:4317" },
        port: 81,
        timeout: 9,
        security: { user: 2, new: 1 },
      },
      ["controller.replicas", "tracing.url", ...shared],
    ),
  };
  const values = { replicaCount: 1, endpoint: "a:1", legacy: "x", typo: 1, timeout: 7, security: { user: 3 } };
  const app = (rest) => ({
    operators: { app: { version: "1.0.0", helm: { chart: "demo-{version}.tgz", values }, ...rest } },
  });
  const expected = {
    dead: [
      { path: "replicaCount", newName: "controller.replicas", file: "lading.yaml", line: expect.any(Number) },
      { path: "endpoint", newName: "tracing.url", file: "lading.yaml", line: expect.any(Number) },
      { path: "legacy", file: "lading.yaml", line: expect.any(Number) },
    ],
    defaults: [
      { path: "port", from: 80, to: 81 },
      { path: "security.new", to: 1 },
      { path: "security.old", from: 1 },
    ],
  };

  it("is reported by update, with the values that die and the defaults that changed", async () => {
    const dir = project(app({}), files);
    await pull({ dir });
    const { diffs } = await update({ dir, name: "app", version: "2.0.0" });
    expect(diffs[0].values).toEqual(expected);
    const lines = summarise(diffs[0], false).sections.flatMap(({ entries }) => entries.map(({ text }) => text));
    expect(lines).toContain("port: 80 → 81");
    expect(lines[0]).toMatch(
      /^replicaCount \(lading.yaml:\d+\) has no effect on 2.0.0; it is probably controller.replicas now$/,
    );
  });

  it("is reported for a value that only an environment sets", async () => {
    const environments = { prod: { operators: { app: { helm: { values: { legacy: "y" } } } } } };
    const dir = project({ ...app({ helm: { chart: "demo-{version}.tgz" } }), environments }, files);
    await pull({ dir });
    const { diffs } = await update({ dir, name: "app", version: "2.0.0" });
    expect(diffs[0].values.dead).toMatchObject([{ path: "legacy", environment: "prod" }]);
  });

  it("is reported by diff, while pull and check keep to the pinned version", async () => {
    const dir = project(app({ alsoVendor: ["2.0.0"] }), files);
    expect(await warningsOf(dir)).toEqual([expect.stringContaining("`typo` has no effect on app 1.0.0")]);
    expect(diffVersions({ dir }, "app", "1.0.0", "2.0.0").values).toEqual(expected);
    withoutFindings(dir);
    expect(diffVersions({ dir }, "app", "1.0.0", "2.0.0").values.unchecked).toContain("an earlier Lading");
  });
});
