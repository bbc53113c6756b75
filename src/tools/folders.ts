import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** This user's folder for what can be fetched again. */
export function cacheFolder(): string {
  const { LADING_CACHE_DIR, XDG_CACHE_HOME } = process.env;
  return resolve(LADING_CACHE_DIR || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "lading"));
}

/** This user's folder for what is running. */
export function stateFolder(): string {
  const { LADING_STATE_DIR, XDG_STATE_HOME } = process.env;
  return resolve(LADING_STATE_DIR || join(XDG_STATE_HOME || join(homedir(), ".local/state"), "lading"));
}
