import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runProgram } from "../../src/tools/run.js";
import { folder } from "../support/files.js";
import { isRunning } from "../support/processes.js";

const node = (script, options, ...args) => runProgram(process.execPath, ["-e", script, ...args], options);

test("a program gets its input, its arguments as written and only the environment given", async () => {
  const script = `console.log(fs.readFileSync(0, "utf8"), process.argv[1], process.env.A, process.env.HOME);
    console.error("warned"); process.exitCode = 3`;
  expect(await node(script, { input: "é", env: { A: "a" } }, "$A; *")).toMatchObject({
    code: 3,
    stdout: "é $A; * a undefined\n",
    stderr: "warned\n",
  });
});

test("a program that leaves its input unread still gives its result", async () => {
  expect((await node("", { input: Buffer.alloc(4 << 20) })).code).toBe(0);
});

test("a missing program is named", async () => {
  const path = join(folder(), "absent");
  await expect(runProgram(path, [])).rejects.toMatchObject({
    code: "program-missing",
    message: `${path} was not found`,
  });
});

test("cancelling ends the program, even one that ignores SIGTERM", async () => {
  const cwd = folder();
  const controller = new AbortController();
  const script = `process.on("SIGTERM", () => {}); setInterval(() => {}, 1000);
    fs.writeFileSync("new", String(process.pid)); fs.renameSync("new", "pid")`;
  const running = node(script, { cwd, signal: controller.signal });
  await expect.poll(() => existsSync(join(cwd, "pid")), { timeout: 30_000 }).toBe(true);
  controller.abort(new Error("enough"));
  await expect(running).rejects.toThrow("enough");
  expect(isRunning(Number(readFileSync(join(cwd, "pid"), "utf8")))).toBe(false);
});
