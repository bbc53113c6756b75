import { resolve } from "node:path";
import { resolveConfig } from "../project/config/config.js";
import { findConfigFile, readConfigFile } from "../project/config/file.js";
import type { SandboxOptions } from "../sandbox/launch.js";
import { reportLimits } from "../sandbox/limits.js";
import { startPersistent } from "../sandbox/persistent.js";
import type { SandboxInfo } from "../sandbox/protocol.js";

export interface SandboxUpRequest extends SandboxOptions {
  dir: string;
  environment?: string | undefined;
}

/**
 * Starts the persistent sandbox. It runs exactly the version that is asked for. Without one it runs the project's, or
 * the nearest to that if it cannot be installed.
 */
export async function sandboxUp({ dir, environment, ...options }: SandboxUpRequest): Promise<SandboxInfo> {
  const hasProject = environment !== undefined || findConfigFile(resolve(dir)) !== undefined;
  const kubernetes =
    options.kubernetes ?? (hasProject ? resolveConfig(readConfigFile(dir), environment).kubernetes : undefined);
  const { info, isNew } = await startPersistent({ ...options, kubernetes, allowNearest: !options.kubernetes });
  if (!isNew) options.report?.({ type: "note", message: "The sandbox was running already." });
  reportLimits(info, options.report);
  return info;
}
