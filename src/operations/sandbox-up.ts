import { resolve } from "node:path";
import { resolveConfig } from "../project/config/config.js";
import { findConfigFile, readConfigFile } from "../project/config/file.js";
import type { SandboxOptions } from "../sandbox/launch.js";
import { startPersistent } from "../sandbox/persistent.js";
import type { SandboxInfo } from "../sandbox/protocol.js";
import { describeLimits } from "../sandbox/sandbox.js";

export interface SandboxUpRequest extends SandboxOptions {
  dir: string;
  environment?: string | undefined;
}

/** Leaves a sandbox running, at the version asked for, or else at that of the project if there is one. */
export async function sandboxUp({ dir, environment, ...options }: SandboxUpRequest): Promise<SandboxInfo> {
  const hasProject = environment !== undefined || findConfigFile(resolve(dir)) !== undefined;
  const kubernetes =
    options.kubernetes ?? (hasProject ? resolveConfig(readConfigFile(dir), environment).kubernetes : undefined);
  const { info, isNew } = await startPersistent({ ...options, kubernetes });
  if (!isNew) options.report?.({ type: "note", message: "The sandbox was running already." });
  options.report?.({ type: "note", message: describeLimits(info) });
  return info;
}
