import { backoff, pause } from "../base/deadline.js";
import { codeOf, messageOf } from "../base/errors.js";
import { VERSION } from "../base/version.js";
import { silenceTimeout } from "../http/timeouts.js";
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

/** Stands for election and leads, again after every failure, until the signal aborts. */
export async function runController(options: ControllerOptions): Promise<void> {
  const { timeout, log, signal } = options;
  const cluster = await connectCluster(options);
  const identity = newIdentity("controller");
  const metrics = createMetrics();
  const startedAt = Date.now();
  let isConnected = false;
  /** While this replica leads: when its watch of the Stacks was last known to be current. */
  let watchedAt: number | undefined;
  const blindFor = () => Date.now() - (watchedAt ?? cluster.lastAnsweredAt ?? startedAt);
  const probes = await serveProbes(options.listen, metrics, {
    isReady: () => isConnected && blindFor() < silenceTimeout("first"),
    isAlive: () => blindFor() < silenceTimeout("patient"),
  });
  log("info", "started", { version: VERSION, identity, server: cluster.server, listen: probes.address });

  async function electAndLead(): Promise<void> {
    const election = { cluster, name: LEADER_LEASE, signal };
    await ensureSystem(election, { finalizesStacks: true });
    // A replica that stands by is ready, or a rolling update would wait for ever.
    isConnected = true;
    const lease = await Lease.acquire(election, identity, (leader) => log("info", "standing by", { leader }));
    log("info", "leading");
    metrics.leader.set(1);
    watchedAt = Date.now();
    await underLease(election, lease, (held) =>
      lead(
        { cluster, signal: held.signal, identity, timeout, log, metrics, assertMayWrite: () => lease.assertHeld() },
        () => {
          watchedAt = Date.now();
        },
      ),
    );
  }

  for (let failures = 0; !signal.aborted; failures++) {
    const start = performance.now();
    await electAndLead().catch((error) => signal.aborted || log("error", messageOf(error), { code: codeOf(error) }));
    [isConnected, watchedAt] = [false, undefined];
    metrics.leader.set(0);
    if (performance.now() - start > 60_000) failures = 0;
    await pause(backoff(failures, 200, 5000), signal).catch(() => {});
  }
  probes.close();
  await cluster.close();
  log("info", "stopped");
}
