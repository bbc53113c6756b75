import { resolve } from "node:path";
import type { Command } from "commander";
import { LadingError } from "../base/errors.js";
import type { Report } from "../base/events.js";
import { withLimitedHeapGrowth } from "./heap.js";
import { Reporter } from "./reporter.js";

/** Exit code 3: the command ran without error, and found differences or faults. */
export const FOUND = 3;

/** What every command is given. */
export interface CommandContext<Flags> {
  /** The project's folder, from `-C`. */
  dir: string;
  args: string[];
  flags: Flags;
  /** Aborts on Ctrl-C and SIGTERM. */
  signal: AbortSignal;
  report: Report;
  /** Ends the live progress. Call it before printing a result. */
  settle(): void;
}

/**
 * Makes a command's action from `work`, which returns the exit code, or nothing for 0. A command's file is loaded for
 * `--help` too, so `work` should import large modules dynamically.
 */
export function action<Flags>(work: (run: CommandContext<Flags>) => Promise<number | undefined> | Promise<void>) {
  return async function (this: Command): Promise<void> {
    const flags = this.optsWithGlobals<Flags & { directory?: string }>();
    const reporter = new Reporter();
    const interruption = new AbortController();
    const interrupt = (name: NodeJS.Signals) => {
      // The first signal lets the run clean up. A second one does not wait for that.
      if (interruption.signal.aborted) process.exit(1);
      interruption.abort(new LadingError("interrupted", `interrupted by ${name}`));
    };
    process.on("SIGINT", interrupt).on("SIGTERM", interrupt);
    try {
      const dir = resolve(flags.directory ?? ".");
      const context = {
        dir,
        args: this.args,
        flags,
        signal: interruption.signal,
        report: reporter.report,
        settle: () => reporter.settle(),
      };
      const code = await withLimitedHeapGrowth(dir, async () => work(context));
      process.exitCode = code ?? 0;
    } finally {
      reporter.settle();
      process.off("SIGINT", interrupt).off("SIGTERM", interrupt);
    }
  };
}
