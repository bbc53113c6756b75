// Takes a copy of examples/quickstart through Lading's main job, on a sandbox of its own, and removes both afterwards.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

// The test suite has built already, and must not lose `dist` while it runs.
if (!process.argv.includes("--no-setup")) await import("./setup.mjs");
const { build } = await import("esbuild");

const interruption = new AbortController();
for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, () => interruption.abort());

const root = fileURLToPath(new URL("..", import.meta.url));
const cli = join(root, "dist/cli.js");
const work = mkdtempSync(join(tmpdir(), "lading-demo-"));
const cwd = join(work, "quickstart");
// These keep it away from the user's clusters, and from a sandbox that they have up.
const env = { ...process.env, KUBECONFIG: join(work, "no-kubeconfig"), LADING_STATE_DIR: join(work, "state") };

/** Shows a command and runs it. It runs in its own session, so Ctrl-C reaches it only once, through `signal`. */
async function run(shown, args, { signal = interruption.signal, expect = 0 } = {}) {
  signal?.throwIfAborted();
  console.log(`\n$ ${shown}`);
  const child = spawn(process.execPath, args, { cwd, env, detached: true, stdio: ["ignore", "inherit", "inherit"] });
  const interrupt = () => child.kill("SIGINT");
  signal?.addEventListener("abort", interrupt);
  const [code] = await once(child, "exit");
  signal?.removeEventListener("abort", interrupt);
  if (code !== expect) throw new Error(`${shown} ended with exit code ${code}`);
}

const lading = (args, options) => run(`lading ${args}`, [cli, ...args.split(" ")], options);

async function program(name) {
  // Node 20 cannot run TypeScript.
  const outfile = join(cwd, `${name}.mjs`);
  await build({ entryPoints: [join(cwd, `${name}.ts`)], outfile, bundle: true, packages: "external", format: "esm" });
  env.KUBECONFIG = JSON.parse(
    execFileSync(process.execPath, [cli, "sandbox", "env", "-o", "json"], { env }),
  ).kubeconfig;
  await run(`node ${name}.ts`, [outfile]);
}

mkdirSync(cwd);
try {
  for (const source of ["lading.yaml", "releases", "greet.ts", "team-greetings.ts"]) {
    cpSync(join(root, "examples/quickstart", source), join(cwd, source), { recursive: true });
  }
  mkdirSync(join(work, "node_modules"));
  symlinkSync(root, join(work, "node_modules/lading"));
  await lading("pull");
  await lading("sandbox up");
  await lading("plan --sandbox");
  await lading("apply --sandbox --yes");
  await lading("apply --sandbox --yes");
  await program("team-greetings");
  await lading("diff greeter v1.0.0 v2.0.0");
  await lading("update greeter@v2.0.0");
  await lading("rehearse --sandbox", { expect: 3 });
  await program("greet");
} catch (error) {
  console.error(`\nThe demo ${interruption.signal.aborted ? "was interrupted" : `failed: ${error.message}`}`);
  process.exitCode = 1;
} finally {
  await lading("sandbox down", { signal: null });
  rmSync(work, { recursive: true, force: true });
}
