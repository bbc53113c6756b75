export type { SandboxOptions } from "./launch.js";
export type { WorkloadRule } from "./rules.js";
export { type Sandbox, startSandbox } from "./sandbox.js";
