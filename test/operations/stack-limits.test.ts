import { describe, expect, it } from "vitest";
import { check } from "../../src/operations/check.js";
import { plan } from "../../src/operations/plan.js";
import { pull } from "../../src/operations/pull.js";
import { push } from "../../src/operations/push.js";
import { renderRevision } from "../../src/stack/storage/revision/render.js";
import { snapshot, writeFiles } from "../support/files.js";
import { configMap, failure, pullWarnings } from "../support/objects.js";
import { project, pulledProject } from "../support/project.js";
import { startUpstream } from "../support/upstream.js";

const FILES = { "a.yaml": configMap("a") };
const names = (count, prefix) => Array.from({ length: count }, (_, index) => `${prefix}${index}`);
const mapOf = (count, prefix, value) => Object.fromEntries(names(count, prefix).map((name) => [name, value]));
const operators = (count) => ({ operators: mapOf(count, "app", { path: "a.yaml" }) });
const substitutions = (count, value) => ({ substitutions: mapOf(count, "V", value) });
const unmanaged = (count) => ({ unmanagedCRDs: names(count, "things.example.com") });

const OVER_BY_VALUES = [
  ["129 substitutions", substitutions(129, "x"), "takes 128 substitutions, and this has 129"],
  ["257 unmanaged CRDs", unmanaged(257), "takes 256 unmanaged CRDs, and this has 257"],
  ["128 of the longest substitutions", substitutions(128, "x".repeat(4096)), "takes 450 KiB"],
  ["substitutions that are large in UTF-8", substitutions(40, "語".repeat(4096)), "takes 450 KiB"],
  ["substitutions that the server escapes", substitutions(20, "<".repeat(4096)), "takes 450 KiB"],
];

describe("a project whose Stack would be over a limit", () => {
  it.each([["65 operators", operators(65), "takes 64 operators, and this has 65"], ...OVER_BY_VALUES])(
    "is refused by pull and check, also in one environment: %s",
    async (_, over, cause) => {
      for (const [config, where] of [
        [over, /^lading.yaml: a Stack/],
        [{ environments: { dev: {}, prod: over } }, /^lading.yaml:\d+: in the environment prod/],
      ]) {
        const dir = project(config, FILES);
        const before = snapshot(dir);
        for (const command of [pull, check]) {
          const error = await failure(command({ dir }));
          expect(error).toMatchObject({ code: "too-large", message: expect.stringContaining(cause) });
          expect(error.message).toMatch(where);
        }
        expect(snapshot(dir)).toEqual(before);
      }
    },
  );

  it.each(OVER_BY_VALUES)("is refused by plan, and by push before it connects: %s", async (_, over, cause) => {
    const dir = await pulledProject(operators(1), FILES);
    writeFiles(dir, { "lading.yaml": { name: "test", ...operators(1), ...over } });
    const refusal = { code: "too-large", message: expect.stringContaining(cause) };
    expect(await failure(plan({ dir, offline: true }))).toMatchObject(refusal);
    const { close, url, requests } = await startUpstream();
    expect(await failure(push({ dir, registry: new URL(url).host }).finally(close))).toMatchObject(refusal);
    expect(requests).toEqual([]);
  });

  it("gets only a warning if each of its environments is within the limits", async () => {
    const environments = { prod: unmanaged(1) };
    expect(await pullWarnings(project({ ...unmanaged(257), environments }, FILES))).toEqual([
      expect.stringContaining("only with --env: a Stack takes 256 unmanaged CRDs"),
    ]);
  });
});

it("a project at every limit is taken", async () => {
  const dir = await pulledProject(
    { ...operators(64), ...substitutions(128, "x".repeat(3400)), ...unmanaged(256) },
    FILES,
  );
  expect(await check({ dir })).toEqual([]);
});

it("a spec that someone else wrote is refused before it becomes a revision", async () => {
  const manifestSubstitutions = names(128, "V").map((key) => ({ key, value: "x".repeat(4096) }));
  expect((await failure(renderRevision([], { manifestSubstitutions }, () => {}))).code).toBe("too-large");
});
