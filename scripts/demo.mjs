// Takes a copy of examples/quickstart through Lading's main job, on a sandbox of its own, and removes both afterwards.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

// The test suite has built already, and must not lose `dist` while it runs.
if (!process.argv.includes("--no-setup")) await import("./setup.mjs");

const root = fileURLToPath(new URL("..", import.meta.url));
const work = mkdtempSync(join(tmpdir(), "lading-demo-"));
const project = join(work, "quickstart");
// Its own state folder keeps it away from a sandbox that the user has up.
const env = { ...process.env, LADING_STATE_DIR: join(work, "state") };

const interruption = new AbortController();
for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, () => interruption.abort());

/** Shows a command and runs it. In a session of its own, it is told of Ctrl-C once, by `signal`. */
async function lading(args, { signal = interruption.signal, expect = 0 } = {}) {
  signal?.throwIfAborted();
  console.log(`\n$ lading ${args}`);
  const child = spawn(process.execPath, [join(root, "dist/cli.js"), ...args.split(" ")], {
    cwd: project,
    env,
    detached: true,
    stdio: ["ignore", "inherit", "inherit"],
  });
  signal?.addEventListener("abort", () => child.kill("SIGINT"));
  const [code] = await once(child, "exit");
  if (code !== expect) throw new Error(`lading ${args} ended with exit code ${code}`);
}

cpSync(join(root, "examples/quickstart"), project, { recursive: true });
try {
  for (const pulled of ["vendored", "lading.lock"]) rmSync(join(project, pulled), { recursive: true });
  await lading("pull");
  await lading("sandbox up");
  await lading("plan --sandbox");
  await lading("apply --sandbox --yes");
  await lading("apply --sandbox --yes");
} catch (error) {
  console.error(`\nThe demo ${interruption.signal.aborted ? "was interrupted" : `failed: ${error.message}`}`);
  process.exitCode = 1;
} finally {
  await lading("sandbox down", { signal: null });
  rmSync(work, { recursive: true, force: true });
}
