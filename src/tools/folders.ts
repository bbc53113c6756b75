import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** The user's cache folder, for files that can be downloaded again. */
export function cacheFolder(): string {
  const { LADING_CACHE_DIR, XDG_CACHE_HOME } = process.env;
  return resolve(LADING_CACHE_DIR || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "lading"));
}

/** The user's state folder, which leads to the persistent sandbox. */
export function stateFolder(): string {
  const { LADING_STATE_DIR, XDG_STATE_HOME } = process.env;
  return resolve(LADING_STATE_DIR || join(XDG_STATE_HOME || join(homedir(), ".local/state"), "lading"));
}
