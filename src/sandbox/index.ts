export type { WorkloadRule } from "./fake-kubelet/rules.js";
export type { SandboxOptions } from "./launch.js";
export { type Sandbox, startSandbox } from "./sandbox.js";
