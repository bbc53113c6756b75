import type { SandboxOptions } from "./launch.js";
import { assertFits, findPersistent } from "./persistent.js";
import { describeLimits, startSandbox } from "./sandbox.js";

/** Gives `work` the kubeconfig of the sandbox that is up, or else of one that is removed afterwards. */
export async function withSandbox<T>(options: SandboxOptions, work: (kubeconfig: string) => Promise<T>): Promise<T> {
  const note = (message: string) => options.report?.({ type: "note", message });
  const standing = await findPersistent();
  if (standing) {
    assertFits(standing, options);
    note(describeLimits(standing));
    return work(standing.kubeconfig);
  }
  note("Starting a sandbox for this command alone. `lading sandbox up` starts one that stays.");
  const sandbox = await startSandbox(options);
  try {
    note(describeLimits({ webhooks: options.webhooks ?? false }));
    return await work(sandbox.kubeconfig);
  } finally {
    await sandbox.stop();
  }
}
