import { spawn } from "node:child_process";
import { join } from "node:path";
import { root } from "./paths.js";

/** Starts the built CLI. `done` gives its exit code and output; `child` is there to be signalled. */
export function startLading(args, { cwd, env } = {}) {
  const child = spawn(process.execPath, [join(root, "dist/cli.js"), ...args], {
    cwd,
    // No test may fall back on the kubeconfig of whoever runs it.
    env: { ...process.env, KUBECONFIG: join(root, "test/no-kubeconfig"), ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const output = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text));
  const done = new Promise((resolve) => child.on("close", (code, signal) => resolve({ code, signal, ...output })));
  return { child, output, done };
}

export const lading = (args, options) => startLading(args, options).done;
