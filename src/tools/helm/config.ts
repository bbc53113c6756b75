import { homedir } from "node:os";
import { join } from "node:path";

/** A file in the user's own Helm configuration. Lading reads logins from it, but runs Helm without it. */
export function helmConfigFile(name: string): string {
  const { HELM_CONFIG_HOME, XDG_CONFIG_HOME, APPDATA } = process.env;
  const byPlatform: Record<string, string | undefined> = {
    darwin: join(homedir(), "Library/Preferences"),
    win32: APPDATA,
  };
  const base = XDG_CONFIG_HOME || byPlatform[process.platform] || join(homedir(), ".config");
  return join(HELM_CONFIG_HOME || join(base, "helm"), name);
}
