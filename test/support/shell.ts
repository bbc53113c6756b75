import { symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { folder } from "./files.js";
import { root } from "./paths.js";

/** The environment of a user who has `lading`, and any other `programs`, on the PATH, and no cluster or sandbox yet. */
export function userEnv(programs = {}) {
  const bin = folder();
  for (const [name, path] of Object.entries({ lading: join(root, "dist/cli.js"), ...programs })) {
    symlinkSync(path, join(bin, name));
  }
  return {
    ...process.env,
    PATH: `${bin}${delimiter}${process.env.PATH}`,
    KUBECONFIG: join(root, "test/no-kubeconfig"),
    KUBERNETES_SERVICE_HOST: "",
    NODE_EXTRA_CA_CERTS: undefined,
    LADING_STATE_DIR: folder(),
  };
}
