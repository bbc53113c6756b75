import { spawn } from "node:child_process";
import { join } from "node:path";
import { folder } from "./files.js";
import { root } from "./paths.js";

const state = folder();

/** Starts the built CLI. `done` gives its exit code and output; `child` is there to be signalled. */
export function startLading(args, { cwd, env, dist = join(root, "dist") } = {}) {
  const child = spawn(process.execPath, [join(dist, "cli.js"), ...args], {
    cwd,
    // No test may fall back on the kubeconfig of whoever runs it, or on their sandbox or pod.
    env: {
      ...process.env,
      KUBECONFIG: join(root, "test/no-kubeconfig"),
      LADING_STATE_DIR: state,
      KUBERNETES_SERVICE_HOST: "",
      // Node would read these at every start.
      NODE_EXTRA_CA_CERTS: undefined,
      ...env,
    },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const output = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text));
  const done = new Promise((resolve) => child.on("close", (code, signal) => resolve({ code, signal, ...output })));
  return { child, output, done };
}

export const lading = (args, options) => startLading(args, options).done;
