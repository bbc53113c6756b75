import { cpSync, existsSync, mkdirSync, readFileSync, realpathSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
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

/** A folder with the built package, whose dependencies are behind symbolic links, as pnpm installs them. */
function linkedInstall() {
  const manifest = readFileSync(join(root, "package.json"), "utf8");
  const cwd = folder({ "package.json": manifest });
  cpSync(join(root, "dist"), join(cwd, "dist"), { recursive: true });
  for (const name of Object.keys(JSON.parse(manifest).dependencies)) {
    mkdirSync(dirname(join(cwd, "node_modules", name)), { recursive: true });
    symlinkSync(join(root, "node_modules", name), join(cwd, "node_modules", name));
  }
  return cwd;
}

test("with output to a pipe, dependencies load from behind symbolic links", async () => {
  const { stderr } = await runProgram(process.execPath, ["dist/cli.js", "controller", "run", "--kubeconfig=none"], {
    cwd: linkedInstall(),
  });
  expect(stderr).toMatch(/^error: .*none/);
});

test.each([
  ["a kubeconfig", "plan({ dir: 'project', kubeconfig: pipe })", "invalid-kubeconfig"],
  ["a project's file", "(symlinkSync(pipe, 'lading.yaml'), plan())", "invalid-config"],
])("after %s that is a pipe, dependencies load from behind symbolic links", async (_, call, code) => {
  const script = `import { symlinkSync } from "node:fs";
    import { plan } from "./dist/index.js";
    const pipe = process.argv[1];
    const error = await ${call}.catch((error) => error);
    console.log(error.code, import.meta.resolve("prom-client"));`;
  const command = '"$0" --input-type=module -e "$1" <(echo "kind: Other")';
  const cwd = linkedInstall();
  cpSync(join(root, "examples/quickstart"), join(cwd, "project"), { recursive: true });
  const { stdout, stderr } = await runProgram("bash", ["-c", command, process.execPath, script], { cwd });
  const real = realpathSync(join(root, "node_modules/prom-client/index.js"));
  expect(stdout, stderr).toBe(`${code} ${pathToFileURL(real)}\n`);
});
