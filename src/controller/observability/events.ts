import { randomUUID } from "node:crypto";
import { withDeadline } from "../../base/async/deadline.js";
import { messageOf } from "../../base/errors.js";
import { shorten } from "../../base/text.js";
import type { Cluster } from "../../kube/cluster.js";
import { builtinType, createObject } from "../../kube/resources.js";
import { STACKS, type Stack } from "../../stack/api/stack.js";
import type { Log } from "./log.js";

/** Reports something about a Stack, in the log and as an Event. It never fails. */
export type Announce = (stack: Stack, type: "Normal" | "Warning", reason: string, message: string) => Promise<void>;

/** Events about what has no namespace belong in `default`. */
const EVENTS = { type: builtinType("v1", "Event"), namespace: "default" };

/** For one Stack. A warning that only repeats the last Event is left out. */
export function createAnnouncer(cluster: Cluster, identity: string, log: Log): Announce {
  let last: string | undefined;
  return async ({ metadata: { name, uid, generation } }, type, reason, message) => {
    log(type === "Normal" ? "info" : "warn", message, { stack: name, reason });
    const key = `${uid} ${generation} ${message}`;
    if (type === "Warning" && key === last) return;
    last = key;
    const time = new Date().toISOString();
    const event = {
      apiVersion: "v1",
      kind: "Event",
      metadata: { name: `${name}.${randomUUID().slice(-12)}` },
      involvedObject: { apiVersion: STACKS.apiVersion, kind: STACKS.kind, name, uid },
      type,
      reason,
      message: shorten(message, 1000),
      count: 1,
      firstTimestamp: time,
      lastTimestamp: time,
      source: { component: "lading" },
      reportingComponent: "lading.dev/controller",
      reportingInstance: shorten(identity, 128),
    };
    await withDeadline(2000, undefined, (signal) => createObject(cluster, EVENTS, event, { signal })).catch((error) =>
      log("warn", `an Event was not recorded: ${messageOf(error)}`, { stack: name }),
    );
  };
}
