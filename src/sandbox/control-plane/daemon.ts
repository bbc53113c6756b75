import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { closeSync, openSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { poll } from "../../base/async/retry.js";
import { LadingError } from "../../base/errors.js";
import { lastLines } from "../../tools/run.js";

const START_TIMEOUT = 120_000;

/** One of the control plane's processes. It logs to `<name>.log` in its folder. */
export class Daemon {
  /** Resolves with the error if the process exits without being stopped. */
  readonly crashed: Promise<LadingError>;
  readonly #name: string;
  readonly #log: string;
  readonly #kill: () => void;
  readonly #ended: Promise<unknown>;
  #failure: LadingError | undefined;
  #isStopped = false;

  constructor(name: string, path: string, dir: string, flags: Record<string, string | number | boolean>) {
    this.#name = name;
    this.#log = join(dir, `${name}.log`);
    const log = openSync(this.#log, "w");
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    // The user's variables are left out, so that no proxy or ETCD_ setting applies, except those that tune Go's garbage
    // collector. GOGC=200 halves its collections, which saves a fifth of the time that large CRDs take.
    const env = {
      PATH: process.env.PATH,
      GOGC: process.env.GOGC ?? "200",
      GOMEMLIMIT: process.env.GOMEMLIMIT,
      ...(process.arch === "arm64" && { ETCD_UNSUPPORTED_ARCH: "arm64" }),
    };
    const child = spawn(path, args, { cwd: dir, env, stdio: ["ignore", log, log] });
    closeSync(log);
    this.#kill = () => child.kill("SIGKILL");
    const ended = new Promise<string>((resolve) => {
      child.on("error", (error) => resolve(`could not start: ${error.message}`));
      child.on("exit", (code, signal) => resolve(`ended with ${signal ?? `exit code ${code}`}`));
    });
    this.#ended = ended;
    this.crashed = new Promise((resolve) => {
      void ended.then((how) => {
        if (this.#isStopped) return;
        this.#failure = this.#error(how);
        resolve(this.#failure);
      });
    });
  }

  /** Waits until `isReady` gives true. An error from it counts as false. */
  async waitUntil(isReady: () => Promise<boolean>): Promise<void> {
    const deadline = Date.now() + START_TIMEOUT;
    const check = async () => {
      if (await isReady().catch(() => false)) return true;
      if (this.#failure) throw this.#failure;
      if (this.#isStopped || Date.now() > deadline) throw this.#error("did not become ready");
      return undefined;
    };
    await poll(check, { firstDelay: 40, longestDelay: 40 });
  }

  /** Kills the process. Its data is thrown away, so it needs no graceful shutdown. */
  async stop(): Promise<void> {
    this.#isStopped = true;
    this.#kill();
    await this.#ended;
  }

  #error(how: string): LadingError {
    const log = readFileSync(this.#log, "utf8");
    const code = log.includes("address already in use") ? "port-taken" : "sandbox-failed";
    return new LadingError(code, `the sandbox's ${this.#name} ${how}`, { details: lastLines(log) });
  }
}

/** A free loopback port below the ephemeral range, so that no outgoing connection takes it during a restart. */
export async function freePort(): Promise<number> {
  const port = randomInt(16_384, 32_768);
  const server = createServer();
  return new Promise((resolve, reject) => {
    server.on("error", (error: NodeJS.ErrnoException) =>
      error.code === "EADDRINUSE" ? resolve(freePort()) : reject(error),
    );
    server.listen(port, "127.0.0.1", () => server.close(() => resolve(port)));
  });
}
