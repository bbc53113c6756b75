import type { SandboxOptions } from "./launch.js";
import { assertFits, findPersistent } from "./persistent.js";
import { describeLimits, startSandbox } from "./sandbox.js";

/** Gives `work` the kubeconfig of the persistent sandbox, or else of a temporary one. */
export async function withSandbox<T>(options: SandboxOptions, work: (kubeconfig: string) => Promise<T>): Promise<T> {
  const note = (message: string) => options.report?.({ type: "note", message });
  const persistent = await findPersistent();
  if (persistent) {
    assertFits(persistent, options);
    note(describeLimits(persistent));
    return work(persistent.kubeconfig);
  }
  note("Starting a sandbox for this command alone. `lading sandbox up` starts one that stays.");
  const sandbox = await startSandbox(options);
  try {
    note(describeLimits(options));
    return await work(sandbox.kubeconfig);
  } finally {
    await sandbox.stop();
  }
}
