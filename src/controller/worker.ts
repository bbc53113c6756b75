import type { Limiter } from "../base/concurrency.js";
import { backoff, type Deadline, startDeadline } from "../base/deadline.js";
import { codeOf, LadingError, messageOf } from "../base/errors.js";
import type { Report } from "../base/events.js";
import { REQUEST_ANNOTATION } from "../stack/api/request.js";
import type { Stack } from "../stack/api/stack.js";
import type { LeaderContext } from "./context.js";
import { isTerminal } from "./failures.js";
import { type Announce, createAnnouncer } from "./observability/events.js";
import { reportTo } from "./observability/log.js";
import { isWaiting } from "./observability/progress.js";
import { isSettled, reconcile } from "./reconcile.js";

/**
 * A pass makes room for the next once it only waits, or after this long, so that slow Stacks hold up no others. A short
 * turn would let in more work than a busy server gets done, until Leases are missed.
 */
const TURN_MILLISECONDS = 5000;

/** A stalled Stack is tried again too, since its cause may lie outside its spec. */
const retryGap = (error: unknown, failures: number) =>
  isTerminal(error) ? backoff(failures, 20_000, 900_000) : backoff(failures, 500, 60_000);

/** Runs one Stack's passes, one at a time, when its spec, its objects or an earlier failure call for one. */
export class Worker {
  readonly #term: LeaderContext;
  readonly #name: string;
  readonly #inTurn: Limiter;
  readonly #announce: Announce;
  #seen: { intent: string; request: string | undefined } | undefined;
  #running: { scope: Deadline; done: Promise<void> } | undefined;
  #next: { at: number; timer: NodeJS.Timeout } | undefined;
  #isOwed = false;
  #failures = 0;

  constructor(term: LeaderContext, name: string, inTurn: Limiter) {
    this.#term = term;
    this.#name = name;
    this.#inTurn = inTurn;
    this.#announce = createAnnouncer(term.cluster, term.identity, term.log);
  }

  /** Takes the Stack's latest state. A new spec or request cancels the pass in flight. */
  see(stack: Stack): void {
    const { uid, generation, annotations } = stack.metadata;
    const [intent, request] = [`${uid} ${generation}`, annotations?.[REQUEST_ANNOTATION]];
    const isNew = intent !== this.#seen?.intent || (request !== undefined && request !== this.#seen.request);
    this.#seen = { intent, request };
    if (isNew) {
      this.#failures = 0;
      this.#running?.scope.cancel(new LadingError("superseded", "a newer spec takes over"));
    }
    if (isNew || (this.#failures === 0 && !isSettled(stack))) this.#wake(0);
  }

  /** Is called when the Stack's objects may have changed. */
  checkDrift(): void {
    const due = this.#running ? undefined : this.#term.drift.dueIn(this.#name);
    if (due !== undefined) this.#wake(due);
  }

  /** Ends the pass in flight, and starts no other. */
  async stop(reason: unknown): Promise<void> {
    this.#seen = undefined;
    clearTimeout(this.#next?.timer);
    this.#next = undefined;
    this.#running?.scope.cancel(reason);
    await this.#running?.done;
  }

  #wake(after: number): void {
    const at = performance.now() + after;
    if (this.#running) this.#isOwed = true;
    if (this.#running || !this.#seen || (this.#next && this.#next.at <= at)) return;
    clearTimeout(this.#next?.timer);
    this.#next = { at, timer: setTimeout(() => this.#start(), after) };
  }

  #start(): void {
    const scope = startDeadline(undefined, this.#term.signal);
    this.#next = undefined;
    this.#isOwed = false;
    const done = this.#pass(scope.signal).then((retry) => {
      scope.cancel();
      this.#running = undefined;
      if (retry !== undefined) return this.#wake(retry);
      if (this.#isOwed) this.#wake(0);
      this.checkDrift();
    });
    this.#running = { scope, done };
  }

  /** Gives the time until the next try, if it failed. */
  async #pass(signal: AbortSignal): Promise<number | undefined> {
    const [term, name] = [this.#term, this.#name];
    const endTurn = await this.#turn();
    const logged = reportTo(term.log, name);
    const report: Report = (event) => {
      if (event.type === "note" || isWaiting(event)) endTurn();
      logged(event);
    };
    const observe = term.metrics.passes.startTimer();
    try {
      await reconcile({ ...term, name, signal, report, announce: this.#announce });
      observe({ result: "success" });
      this.#failures = 0;
      return undefined;
    } catch (error) {
      observe({ result: signal.aborted ? "cancelled" : isTerminal(error) ? "stalled" : "error" });
      if (signal.aborted) return 0;
      const gap = retryGap(error, this.#failures++);
      const fields = { stack: name, code: codeOf(error), retryInSeconds: Math.round(gap / 100) / 10 };
      term.log("error", messageOf(error), fields);
      return gap;
    } finally {
      endTurn();
    }
  }

  #turn(): Promise<() => void> {
    return new Promise((begin) => {
      const hold = () =>
        new Promise<void>((end) => {
          setTimeout(end, TURN_MILLISECONDS).unref();
          begin(end);
        });
      void this.#inTurn(hold);
    });
  }
}
