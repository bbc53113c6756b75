import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { runProgram } from "../../src/tools/run.js";
import { folder } from "../support/files.js";
import { root } from "../support/paths.js";

const large = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" }, data: { a: "x".repeat(500_000) } };

/** Runs a shell script in a pulled project, with `lading` defined. */
function inProject(script) {
  const config = "name: a\noperators:\n  a:\n    path: a.json\n    namespace: a\n";
  const cwd = folder({ "lading.yaml": config, "a.json": JSON.stringify(large) });
  const prelude = `lading() { "${process.execPath}" "${join(root, "dist/cli.js")}" "$@"; }; lading pull > /dev/null 2>&1`;
  return runProgram("bash", ["-eo", "pipefail", "-c", `${prelude}\n${script}`], { cwd });
}

const failure = (cause) => new RegExp(`^error: standard output could not be written: ${cause}.*\nhint: .*\n$`);

test.skipIf(!existsSync("/dev/full")).each(["render", "--help"])("%s to a full device is an error", async (command) => {
  const { code, stderr } = await inProject(`lading ${command} > /dev/full`);
  expect(stderr).toMatch(failure("ENOSPC"));
  expect(code).toBe(1);
});

test("a file that takes only a part of the output is an error", async () => {
  const { code, stderr } = await inProject("ulimit -f 8; lading render > out.yaml");
  expect(stderr).toMatch(failure("EFBIG"));
  expect(code).toBe(1);
});

test("a file gets what a pipe gets, and a reader may close the pipe early", async () => {
  const script = "lading render > out.yaml; lading render | cmp - out.yaml; lading render | head -c 1";
  expect(await inProject(script)).toMatchObject({ code: 0, stderr: "" });
});

test("with output to a pipe, dependencies load from behind symbolic links, as pnpm installs them", async () => {
  const manifest = readFileSync(join(root, "package.json"), "utf8");
  const cwd = folder({ "package.json": manifest });
  cpSync(join(root, "dist"), join(cwd, "dist"), { recursive: true });
  for (const name of Object.keys(JSON.parse(manifest).dependencies)) {
    mkdirSync(dirname(join(cwd, "node_modules", name)), { recursive: true });
    symlinkSync(join(root, "node_modules", name), join(cwd, "node_modules", name));
  }
  const { stderr } = await runProgram(process.execPath, ["dist/cli.js", "controller", "run", "--kubeconfig=none"], {
    cwd,
  });
  expect(stderr).toMatch(/^error: .*none/);
});
