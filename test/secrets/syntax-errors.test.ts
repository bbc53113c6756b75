import { describe, expect, it } from "vitest";
import { chart, inFolder } from "../support/charts.js";
import { lading } from "../support/cli.js";
import { project } from "../support/project.js";

const PASSWORD = "marked4711";
const secretWith = (value) => `apiVersion: v1\nkind: Secret\nmetadata: { name: a }\nstringData:\n  key: ${value}\n`;
const only = (operator) => ({ operators: { app: operator } });
const helm = (settings) => only({ helm: { chart: "chart", ...settings } });

/** Each gives a project with the value, unquoted, and what the error has to name. */
const PLACES = {
  "lading.yaml": (value) => [project(`name: test\nsubstitutions:\n  KEY: ${value}\n`), "lading.yaml"],
  "a manifest": (value) => [project(only({ path: "a.yaml" }), { "a.yaml": secretWith(value) }), "a.yaml"],
  "a values file": (value) => [
    project(helm({ valuesFiles: ["own.yaml"] }), { ...inFolder(chart({})), "own.yaml": `key: ${value}\n` }),
    "own.yaml",
  ],
  "what a chart renders": (value) => [
    project(helm({ values: { key: value } }), inFolder(chart({ login: secretWith("{{ .Values.key }}") }))),
    "login.yaml",
  ],
  "a kustomization's resource": (value) => [
    project(only({ kustomize: "base" }), {
      "base/kustomization.yaml": "resources: [a.yaml]\n",
      "base/a.yaml": secretWith(value),
    }),
    "a.yaml",
  ],
};

describe.each(Object.entries(PLACES))("a password without quotes in %s", (place, projectWith) => {
  it.each([`*${PASSWORD}`, `!${PASSWORD}!x y`])("is not in the error for %s", async (value) => {
    const [dir, file] = projectWith(value);
    const { code, stdout, stderr } = await lading(["pull", "-o", "json"], { cwd: dir });
    expect(code, stdout + stderr).toBe(place === "lading.yaml" ? 2 : 1);
    expect(stderr).toContain(file);
    expect(stdout + stderr).not.toContain(PASSWORD);
  });
});
