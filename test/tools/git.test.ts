import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test, vi } from "vitest";
import { runGit } from "../../src/tools/git.js";
import { folder } from "../support/files.js";

test("git gives up on a host that accepts the connection and then says nothing", async () => {
  const server = createServer((socket) => socket.on("error", () => {}).resume());
  await once(server.listen(0, "127.0.0.1"), "listening");
  vi.stubEnv("LADING_TEST_TIMEOUT_SCALE", "0.01");
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close();
  });
  const repo = `http://127.0.0.1:${server.address().port}/a.git`;
  await expect(runGit(repo, ["ls-remote", repo], { cwd: folder(), signal: undefined })).rejects.toMatchObject({
    code: "git-failed",
    message: expect.stringContaining("too slow"),
  });
});
