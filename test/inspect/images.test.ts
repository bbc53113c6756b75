import { describe, expect, it } from "vitest";
import { lading } from "../support/cli.js";
import { pulledProject } from "../support/project.js";

const digest = `sha256:${"a".repeat(64)}`;
const pod = (container) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name: "a" },
  spec: { initContainers: [{ name: "a", ...container }] },
});

describe("images", () => {
  it("are listed by operator, with those that no digest pins marked", async () => {
    const files = { "a.yaml": pod({ image: "example.com/a:1", args: [`example.com/b@${digest}`] }) };
    const cwd = await pulledProject({ operators: { tools: { path: "a.yaml" } } }, files);
    const { stdout, stderr } = await lading(["images"], { cwd });
    expect(stdout).toMatch(/tools +no +container +example.com\/a:1\ntools +yes +argument +example.com\/b@/);
    expect(stderr).toBe("2 images, 1 not pinned by digest.\n");
    expect((await lading(["images", "-o", "name"], { cwd })).stdout).toBe(`example.com/a:1\nexample.com/b@${digest}\n`);
    expect(await lading(["images", "tool"], { cwd })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("tools"),
    });
  });
});
