import type { Report } from "../../base/events.js";
import type { ProgramName } from "../catalog.js";

/** A request to install one version of a program. */
export interface Installation {
  name: ProgramName;
  version: string;
  /** Where the program is to be: `<cache>/<package>-<version>/bin/<name>`. */
  path: string;
  signal: AbortSignal | undefined;
  report: Report | undefined;
}
