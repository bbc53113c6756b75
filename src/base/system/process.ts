import { codeOf } from "../errors.js";

/** Whether a process with this id exists on this host, whoever owns it. */
export function isProcessAlive(pid: number): boolean {
  // Zero and negative ids would name process groups.
  if (!Number.isInteger(pid) || pid <= 0) return false;
  try {
    // Signal 0 is never delivered: it only checks the id.
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}
