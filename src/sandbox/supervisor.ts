// The process that owns a sandbox. Being apart from its starter, it keeps workloads moving while that one blocks, and
// cleans up after it however it ends.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { codeOf, LadingError, messageOf } from "../base/errors.js";
import { connectCluster } from "../kube/connect.js";
import { ControlPlane } from "./control-plane/control-plane.js";
import { FakeKubelet } from "./fake-kubelet/fake-kubelet.js";
import { type Command, type Launch, type SandboxInfo, type SupervisorReply, socketIn } from "./protocol.js";

/** The system cuts a longer path of a socket short without a word. */
const LONGEST_TEMPORARY_FOLDER = 70;

const launch: Launch = JSON.parse(process.argv[2] ?? "");
process.umask(0o077);
const temporary = resolve(tmpdir());
const dir = mkdtempSync(
  join(Buffer.byteLength(temporary) > LONGEST_TEMPORARY_FOLDER ? "/tmp" : temporary, "lading-sandbox-"),
);
const plane = new ControlPlane(dir, launch);

// Should this process be killed outright, the pipe closes and a shell ends its process group: the three programs.
const sweep = 'read _; kill -s KILL -- "-$1"; rm -rf "$2"';
const guard = spawn("/bin/sh", ["-c", sweep, "lading-sandbox", `${process.pid}`, dir], {
  detached: true,
  stdio: ["pipe", "ignore", "ignore"],
});

let isLinked = false;
let ending: Promise<never> | undefined;

function end(): Promise<never> {
  ending ??= (async () => {
    await plane.stop();
    if (launch.link && isLinked) rmSync(launch.link, { force: true });
    rmSync(dir, { recursive: true, force: true });
    guard.kill("SIGKILL");
    await once(guard, "exit");
    process.exit();
  })();
  return ending;
}

function failure(error: unknown): SupervisorReply {
  const { summary, details } = error instanceof LadingError ? error : { summary: messageOf(error), details: [] };
  return { error: { code: error instanceof LadingError ? error.code : "sandbox-failed", summary, details } };
}

async function start(): Promise<SandboxInfo> {
  await plane.start();
  plane.onCrash = end;
  const { kubeconfig, server } = plane;
  const standIn = new FakeKubelet(await connectCluster({ kubeconfig }), launch.workloads);
  await standIn.registerNode();
  standIn.run().catch(end);
  const info = { dir, kubeconfig, server, kubernetes: launch.kubernetes, webhooks: launch.webhooks };

  async function obey(command: Command): Promise<SupervisorReply> {
    // The caller learns that all is gone when its connection closes.
    if (command.type === "stop") await end();
    else if (command.type === "set-workloads") standIn.setRules(command.workloads);
    else if (command.type === "stop-api-server") await plane.stopApiServer();
    else if (command.type === "start-api-server") await plane.startApiServer();
    return { info };
  }
  function serve(socket: Socket): void {
    let request = "";
    socket.setEncoding("utf8").on("error", () => {});
    socket.on("data", (part) => (request += part));
    socket.on("end", async () => {
      const reply = await (async () => obey(JSON.parse(request)))().catch(failure);
      socket.end(JSON.stringify(reply));
    });
  }
  await once(createServer({ allowHalfOpen: true }, serve).listen(socketIn(dir)), "listening");
  if (launch.link) claim(launch.link);
  return info;
}

function claim(link: string): void {
  try {
    symlinkSync(dir, link);
  } catch (error) {
    throw codeOf(error) === "EEXIST" ? new LadingError("sandbox-running", "a sandbox is already running") : error;
  }
  isLinked = true;
  process.off("disconnect", end);
}

for (const event of ["disconnect", "SIGINT", "SIGTERM", "SIGHUP"]) process.on(event, end);
if (!process.connected) await end();
const reply = await start().then((info): SupervisorReply => ({ info }), failure);
process.send?.(reply, undefined, undefined, () => "error" in reply && end());
