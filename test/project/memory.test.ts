import { rmSync } from "node:fs";
import { join } from "node:path";
import { cachedDataVersionTag } from "node:v8";
import { beforeAll, describe, expect, it } from "vitest";
import { sha256 } from "../../src/base/digest.js";
import { withLimitedHeapGrowth } from "../../src/cli/heap.js";
import { hashFile } from "../../src/project/files/read.js";
import { lading } from "../support/cli.js";
import { folder } from "../support/files.js";
import { pulledProject } from "../support/project.js";
import { widgetCrd } from "../support/stack.js";

/** A pulled project whose operators each have one CRD of 1 MB. */
function projectWith(count) {
  const names = Array.from({ length: count }, (_, at) => `o${at}`);
  const field = (_, at) => [`field${at}`, { type: "string", description: `Field ${at}. ${"Long. ".repeat(170)}` }];
  const properties = Object.fromEntries(Array.from({ length: 1000 }, field));
  return pulledProject(
    { name: "many", operators: Object.fromEntries(names.map((name) => [name, { path: `${name}.json` }])) },
    Object.fromEntries(names.map((name) => [`${name}.json`, JSON.stringify(widgetCrd(name, properties))])),
  );
}

/** V8's flags are part of this tag, as they are of a code cache. */
const hasOtherFlagsIn = async (dir) =>
  cachedDataVersionTag() !== (await withLimitedHeapGrowth(dir, async () => cachedDataVersionTag()));

describe("a project of 40 MB", () => {
  let dir;
  beforeAll(async () => {
    dir = await projectWith(40);
  });

  it.each(["plan --offline", "rbac --for plan"])(
    "`lading %s` runs in a heap that could not hold it",
    async (command) => {
      const env = { NODE_OPTIONS: "--max-old-space-size=36" };
      const { code, stdout, stderr } = await lading(command.split(" "), { cwd: dir, env });
      expect({ code, stderr }).toEqual({ code: 0, stderr: expect.not.stringMatching(/flag|heap/) });
      expect(stdout).toContain("o39.example.com");
    },
  );

  it("has V8 collect garbage early, until the command ends or fails", async () => {
    const before = cachedDataVersionTag();
    expect(await hasOtherFlagsIn(dir)).toBe(true);
    expect(cachedDataVersionTag()).toBe(before);
    await expect(withLimitedHeapGrowth(dir, () => Promise.reject(new Error("failed")))).rejects.toThrow("failed");
    expect(cachedDataVersionTag()).toBe(before);
  });
});

it("V8 is left alone in a small project, and where the size cannot be told", async () => {
  const dir = await projectWith(1);
  expect(await hasOtherFlagsIn(dir)).toBe(false);
  rmSync(join(dir, "vendored"), { recursive: true });
  expect(await hasOtherFlagsIn(dir)).toBe(false);
  expect(await hasOtherFlagsIn(folder({ "lading.lock": "{" }))).toBe(false);
  expect(await hasOtherFlagsIn(folder())).toBe(false);
});

it.each([0, 1, 2 ** 18, 2 ** 18 + 1, 2 ** 20 - 1])("a file of %i bytes has the same digest in pieces", (size) => {
  const bytes = Buffer.from(Uint8Array.from({ length: size }, (_, at) => at % 251));
  expect(hashFile(folder({ file: bytes }), "file")).toBe(sha256(bytes));
});
