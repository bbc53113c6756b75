import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lading } from "./support/cli.js";
import { folder } from "./support/files.js";
import { root } from "./support/paths.js";
import { descendantsOf, isRunning } from "./support/processes.js";

function startDemo() {
  const temporary = folder();
  const child = spawn(process.execPath, [join(root, "scripts/demo.mjs"), "--no-setup"], {
    env: { ...process.env, TMPDIR: temporary, NODE_EXTRA_CA_CERTS: undefined },
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  const done = once(child, "close").then(([code]) => ({ code, output, left: readdirSync(temporary) }));
  return { child, done };
}

test("the quickstart is committed as `pull` leaves it", async () => {
  expect(await lading(["check", "-C", join(root, "examples/quickstart")])).toMatchObject({ code: 0 });
});

test("the demo installs the quickstart, finds nothing to change, uses the client and cleans up", async () => {
  const { code, output, left } = await startDemo().done;
  expect(output).toMatch(/9 to create.*9 created.*No changes.*spec.shout is removed.*set repeat to 1.*is down/s);
  expect(output).toMatch(/default\/eager would be refused.*default\/loud would lose fields/s);
  expect({ code, left }).toEqual({ code: 0, left: [] });
});

test("Ctrl-C ends the demo and leaves nothing behind", async () => {
  const { child, done } = startDemo();
  const hasServer = () => descendantsOf(child.pid).some(({ command }) => command.includes("--etcd-servers="));
  await expect.poll(hasServer, { timeout: 60_000 }).toBe(true);
  const processes = descendantsOf(child.pid);
  child.kill("SIGINT");
  expect(await done).toEqual({ code: 1, output: expect.stringContaining("The demo was interrupted"), left: [] });
  expect(processes.filter(({ pid }) => isRunning(pid))).toEqual([]);
});
