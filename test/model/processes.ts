// The two CLIs and the controller of one sequence, each a real process behind a relay of its own.

import { setTimeout as sleep } from "node:timers/promises";
import { sortOfWrite, startRelay } from "./relay.js";
import { startInWorker } from "./workers.js";

/** These decide only when the next step comes, and so which interleaving is tried. No check of a random sequence depends on them. */
const QUIET = { blocked: 400, working: 4000, leaseExpiry: 20_000 };

/** A `scripted` sequence needs one interleaving, so its next step waits until each run has ended or is held. */
export async function startProcesses({ kubeconfig, stack, dist, withController, scripted }) {
  const all = [];
  const slots = new Map();
  const held = new Set();
  let gate;

  async function start(actor, args, cwd) {
    const one = { actor, args, stdout: "", stderr: "" };
    one.relay = await startRelay(kubeconfig, stack, (entry) => {
      if (!gate || sortOfWrite(entry) !== gate) return undefined;
      gate = undefined;
      return new Promise((release) => held.add({ one, release }));
    });
    const where = [...(cwd ? ["-C", cwd] : []), "--kubeconfig", one.relay.kubeconfig];
    one.child = startInWorker(dist, [...args, ...where], (stream, text) => {
      one[stream] += text;
      if (!one.firstPlan && /^(Plan \w{16}|No changes):/m.test(one.stderr))
        one.firstPlan = { at: performance.now(), text: one.stderr };
    });
    one.done = one.child.done.then((code) => {
      Object.assign(one, { code, hasEnded: true });
      release(one);
    });
    all.push(one);
    slots.set(actor, one);
    return one;
  }

  function release(only?) {
    for (const hold of held) {
      if (only && hold.one !== only) continue;
      held.delete(hold);
      hold.release();
    }
  }

  const running = () => all.filter(({ hasEnded }) => !hasEnded);
  const runningAs = (actor) => (slots.get(actor)?.hasEnded ? undefined : slots.get(actor));
  const isStopped = (one) => one.isFrozen || one.relay.isSilent || [...held].some((hold) => hold.one === one);
  const lastActivity = () => Math.max(0, ...all.map(({ relay }) => relay.activeAt));

  /** Waits until every run has ended, or cannot go on. With `patiently`, one that waits for another gets a Lease's time. */
  async function settle({ patiently = false } = {}) {
    const since = performance.now();
    for (;;) {
      const free = running().filter((one) => one.actor !== "controller" && !isStopped(one));
      if (scripted && free.length > 0) {
        await sleep(50);
        continue;
      }
      const isBlocked = free.every(({ stderr }) => /Waiting for|the controller applies it/.test(stderr));
      const canExpire = patiently && held.size === 0;
      const quiet = !isBlocked
        ? QUIET.working
        : free.length > 0 && canExpire
          ? QUIET.leaseExpiry
          : free.length > 0 || runningAs("controller")
            ? QUIET.blocked
            : 0;
      const now = performance.now();
      if (now - Math.max(lastActivity(), free.length > 0 ? since : 0) >= quiet || now - since > 2 * QUIET.leaseExpiry)
        return;
      await sleep(50);
    }
  }

  async function startController() {
    const one = await start("controller", ["controller", "run", "--listen=127.0.0.1:0"]);
    while (!one.hasEnded && !/"leading"|"standing by"/.test(one.stderr)) await sleep(25);
  }

  async function resume() {
    gate = undefined;
    release();
    for (const one of running()) {
      one.relay.restore();
      one.isFrozen = false;
      one.child.kill("SIGCONT");
    }
    if (withController && !runningAs("controller")) await startController();
  }

  if (withController) await startController();
  return {
    all,
    settle,
    resume,
    /** Starts a run. A CLI that is still busy is first left to finish. */
    async run(cli, args, cwd, holdAt, beforeStart) {
      const busy = runningAs(cli) && runningAs(1 - cli);
      if (busy) await resume().then(() => busy.done);
      await beforeStart();
      gate = holdAt ?? undefined;
      return start(runningAs(cli) ? 1 - cli : cli, args, cwd);
    },
    /** Each acts on that process if it runs, or else on any that does. */
    disturb(how, actor) {
      const one = runningAs(actor) ?? running().at(-1);
      if (!one) return undefined;
      if (how === "silence") one.relay.silence();
      else one.child.kill(how === "kill" ? "SIGKILL" : "SIGSTOP");
      one.isFrozen ||= how === "freeze";
      // A request that has left a frozen process reaches the server all the same.
      if (how !== "kill") release(one);
      return how === "kill" ? one.done : undefined;
    },
    untilRunsEnd: () => Promise.all(all.filter(({ actor }) => actor !== "controller").map(({ done }) => done)),
    async stop() {
      // A controller that ends in good order leaves its process for the next sequence.
      for (const one of running())
        one.child.kill(one.actor === "controller" && !isStopped(one) ? "SIGTERM" : "SIGKILL");
      await Promise.all(all.map(({ done }) => done));
      for (const { relay } of all) relay.close();
    },
  };
}
