/// <reference lib="esnext.disposable" preserve="true" />
import { LadingError } from "../base/errors.js";
import { checkRules, type WorkloadRule } from "./fake-kubelet/rules.js";
import { launchSandbox, type SandboxOptions } from "./launch.js";
import { send } from "./protocol.js";

/** A running control plane. */
export interface Sandbox extends AsyncDisposable {
  /** The path of an administrator's kubeconfig. */
  readonly kubeconfig: string;
  /** The API server's URL. */
  readonly server: string;
  /** The version that it runs. */
  readonly kubernetes: string;
  /** Replaces the rules, for new pods and for those that exist and have not finished. */
  setWorkloads(rules: readonly WorkloadRule[]): Promise<void>;
  /** Ends its processes and removes its files. */
  stop(): Promise<void>;
}

/** Starts an empty control plane, which ends with this process at the latest. */
export async function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const { dir, kubeconfig, server, kubernetes } = await launchSandbox(options);
  async function setWorkloads(workloads: readonly WorkloadRule[]): Promise<void> {
    checkRules(workloads);
    const isRunning = await send(dir, { type: "set-workloads", workloads });
    if (!isRunning) throw new LadingError("no-sandbox", "the sandbox has stopped");
  }
  async function stop(): Promise<void> {
    await send(dir, { type: "stop" });
  }
  return { kubeconfig, server, kubernetes, setWorkloads, stop, [Symbol.asyncDispose]: stop };
}
