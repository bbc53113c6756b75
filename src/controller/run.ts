import { backoff, pause } from "../base/deadline.js";
import { codeOf, messageOf } from "../base/errors.js";
import { VERSION } from "../base/version.js";
import { connectCluster, type KubeconfigOptions } from "../kube/connect.js";
import { ensureSystem } from "../stack/api/setup.js";
import { newIdentity } from "../stack/lease/identity.js";
import { LEADER_LEASE } from "../stack/lease/leader.js";
import { Lease, underLease } from "../stack/lease/lease.js";
import { lead } from "./lead.js";
import type { Log } from "./observability/log.js";
import { createMetrics } from "./observability/metrics.js";
import { type Listen, serveProbes } from "./observability/probes.js";

export interface ControllerOptions extends KubeconfigOptions {
  listen: Listen;
  /** For one attempt at one Stack, in milliseconds. */
  timeout: number;
  log: Log;
  signal: AbortSignal;
}

/** Stands for election and leads, again after every setback, until the signal aborts. */
export async function runController(options: ControllerOptions): Promise<void> {
  const { timeout, log, signal } = options;
  const cluster = await connectCluster(options);
  const identity = newIdentity("controller");
  const metrics = createMetrics();
  let isReady = false;
  const probes = await serveProbes(options.listen, metrics, () => isReady);
  log("info", "started", { version: VERSION, identity, server: cluster.server, listen: probes.address });

  async function serveTerm(): Promise<void> {
    const office = { cluster, name: LEADER_LEASE, signal };
    await ensureSystem(office);
    // A replica that stands by is ready, or a rolling update would wait for ever.
    isReady = true;
    const lease = await Lease.acquire(office, identity, (leader) => log("info", "standing by", { leader }));
    log("info", "leading");
    metrics.leader.set(1);
    await underLease(office, lease, (held) =>
      lead({ cluster, signal: held.signal, identity, timeout, log, metrics, guard: () => lease.guard() }),
    );
  }

  for (let failures = 0; !signal.aborted; failures++) {
    const start = performance.now();
    await serveTerm().catch((error) => signal.aborted || log("error", messageOf(error), { code: codeOf(error) }));
    isReady = false;
    metrics.leader.set(0);
    if (performance.now() - start > 60_000) failures = 0;
    await pause(backoff(failures, 200, 5000), signal).catch(() => {});
  }
  probes.close();
  await cluster.close();
  log("info", "stopped");
}
