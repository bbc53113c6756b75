import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { check } from "../../src/operations/check.js";
import { generate } from "../../src/operations/generate.js";
import { openWorkspace } from "../../src/project/workspace.js";
import { assertInSync } from "../../src/pull/check/check.js";
import { lading } from "../support/cli.js";
import { crdWith } from "../support/crds.js";
import { snapshot, writeFiles } from "../support/files.js";
import { pulledProject, repull } from "../support/project.js";

const FILES = {
  "1.yaml": [crdWith("a.example.com", "Widget", { old: { type: "string" } }), crdWith("b.example.com", "Gadget", {})],
  "2.yaml": [crdWith("a.example.com", "Widget", { fresh: { type: "string" } })],
};
const pinned = (version, rest = {}) => ({
  operators: { ours: { version, alsoVendor: ["1", "2"], path: "{version}.yaml" } },
  generate: { out: "src/kube" },
  ...rest,
});
const WIDGET = "src/kube/a.example.com/v1.ts";
const widgetIn = (dir) => readFileSync(join(dir, WIDGET), "utf8");

test("the code describes the pinned version, though a newer one is vendored, and is the same every time", async () => {
  const [dir, again] = [await pulledProject(pinned("1"), FILES), await pulledProject(pinned("1"), FILES)];
  expect(widgetIn(dir)).toContain("old?: string");
  expect(widgetIn(dir)).not.toContain("fresh");
  expect(snapshot(again)).toEqual(snapshot(dir));
  expect(await generate({ dir })).toMatchObject({ written: [], removed: [] });
  expect(await check({ dir })).toEqual([]);
});

test("moving the pin removes stale files, and leaves the user's own", async () => {
  const dir = await pulledProject(pinned("1"), { ...FILES, "src/kube/mine.ts": "// mine" });
  await repull(dir, pinned("2"));
  expect(Object.keys(snapshot(join(dir, "src/kube")))).toEqual([
    "a.example.com/v1.ts",
    "common.ts",
    "index.ts",
    "mine.ts",
  ]);
  await repull(dir, pinned("2", { generate: undefined }));
  expect(Object.keys(snapshot(join(dir, "src/kube")))).toEqual(["mine.ts"]);
});

test("a pull whose code cannot be generated or written changes nothing", async () => {
  const broken = crdWith("a.example.com", "Widget", {}, { spec: { group: "Not A Group" } });
  const dir = await pulledProject(pinned("1"), FILES);
  const before = snapshot(writeFiles(dir, { "1.yaml": broken }));
  await expect(repull(dir)).rejects.toMatchObject({ code: "invalid-crd" });
  expect(snapshot(dir)).toEqual(before);
  await expect(pulledProject(pinned("1"), { ...FILES, "src/kube/index.ts": "// mine" })).rejects.toMatchObject({
    code: "file-in-the-way",
  });
});

test("an environment's code stays until generate is run for another", async () => {
  const config = pinned("1", { environments: { next: { operators: { ours: { version: "2" } } } } });
  const dir = await pulledProject(config, FILES);
  expect((await lading(["generate", "--env", "next"], { cwd: dir })).stdout).toMatch(new RegExp(`wrote +${WIDGET}`));
  expect(widgetIn(await repull(dir))).toContain("fresh?: string");
  expect(await check({ dir })).toEqual([]);
  await generate({ dir });
  expect(widgetIn(dir)).toContain("old?: string");
});

test("check finds code that was edited, deleted or left behind by the pin, none of which stops an apply", async () => {
  const dir = await pulledProject(pinned("1"), FILES);
  const findings = async () => (await check({ dir })).map(({ file, message }) => `${file} ${message}`);
  writeFiles(dir, { [WIDGET]: widgetIn(dir).replaceAll("\n", "\r\n") });
  expect(await findings()).toEqual([]);
  writeFiles(dir, { [WIDGET]: "// edited" });
  rmSync(join(dir, "src/kube/index.ts"));
  expect(await findings()).toEqual([
    `${WIDGET} differs from what lading.lock records`,
    "src/kube/index.ts is missing, though lading.lock lists it",
  ]);
  await generate({ dir });
  writeFiles(dir, { "lading.yaml": { name: "test", ...pinned("2") } });
  expect(await findings()).toEqual([
    `${WIDGET} is not what the pinned schemas give now`,
    "src/kube/index.ts is not what the pinned schemas give now",
    "src/kube/b.example.com/v1.ts is no longer generated",
  ]);
  expect(() => assertInSync(openWorkspace(dir))).not.toThrow();
  expect((await lading(["check"], { cwd: dir })).code).toBe(3);
});

test("generate says what to add to a project that has no place for code", async () => {
  const dir = await pulledProject(pinned("1", { generate: undefined }), FILES);
  const { code, stderr } = await lading(["generate"], { cwd: dir });
  expect([code, stderr]).toEqual([2, expect.stringContaining("generate: { out: generated }")]);
  expect(existsSync(join(dir, "generated"))).toBe(false);
});

test("variables in a CRD are filled in, for an operator that substitutes", async () => {
  const crd = crdWith("a.example.com", "Widget", { zone: { type: "string", enum: ["${ZONE}"] } });
  const operators = { ours: { path: "crd.yaml", substitute: true } };
  const dir = await pulledProject(pinned("1", { operators, substitutions: { ZONE: "north" } }), { "crd.yaml": crd });
  expect(widgetIn(dir)).toContain('zone?: "north"');
});
