import { describeObject } from "../../base/errors.js";
import type { Report } from "../../base/events.js";

/** One line of the controller's log. The CLI writes it as JSON. */
export type Log = (level: "info" | "warn" | "error", message: string, fields?: Record<string, unknown>) => void;

/** Logs what the steps say about one Stack. */
export function reportTo(log: Log, stack: string): Report {
  return (event) => {
    if (event.type === "note") log("info", event.message, { stack });
    else if (event.type === "warning") log("warn", event.message, { stack });
    else if (event.type === "object" && event.detail)
      log("info", event.detail, { stack, component: event.operator, object: describeObject(event.object) });
  };
}
