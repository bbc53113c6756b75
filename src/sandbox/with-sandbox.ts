import { launchSandbox, type SandboxOptions } from "./launch.js";
import { reportLimits } from "./limits.js";
import { assertFits, findPersistent } from "./persistent.js";
import { send } from "./protocol.js";

/**
 * Gives `work` the kubeconfig of the persistent sandbox, or else of a temporary one. `kubernetes` is the project's
 * version, so the nearest one will do if it cannot be installed. With `anyVersion`, it is only for a temporary one.
 */
export async function withSandbox<T>(
  { anyVersion, ...options }: SandboxOptions & { anyVersion?: boolean | undefined },
  work: (kubeconfig: string) => Promise<T>,
): Promise<T> {
  const request = { ...options, allowNearest: true };
  const persistent = await findPersistent();
  if (persistent) {
    reportLimits(anyVersion ? persistent : assertFits(persistent, request), options.report);
    return work(persistent.kubeconfig);
  }
  const message = "Starting a sandbox for this command alone. `lading sandbox up` starts one that stays.";
  options.report?.({ type: "note", message });
  const temporary = await launchSandbox(request);
  try {
    reportLimits(temporary, options.report);
    return await work(temporary.kubeconfig);
  } finally {
    await send(temporary.dir, { type: "stop" });
  }
}
