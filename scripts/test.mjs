// npm test: builds, and runs every test. With arguments, it passes them on to one run of Vitest.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { installPackages } from "./install-packages.mjs";
import "./setup.mjs";

installPackages("examples/tenants");

const args = process.argv.slice(2);

/** Gives the exit code, and what it wrote to each stream that was held back. */
async function vitest(part, stdout, stderr) {
  const child = spawn(process.execPath, ["node_modules/vitest/vitest.mjs", "run", ...args], {
    env: { ...process.env, LADING_TEST_PART: part },
    stdio: ["ignore", stdout, stderr],
  });
  const printed = Promise.all([child.stdout, child.stderr].map((stream) => (stream ? text(stream) : "")));
  const [code] = await once(child, "close");
  const [report, errors] = await printed;
  return { code, report, errors };
}

// Tests on a control plane often wait, and the others use that time.
const runs = await Promise.all(
  args.length > 0
    ? [vitest(undefined, "inherit", "inherit")]
    : [vitest("cluster", "inherit", "pipe"), vitest("local", "pipe", "pipe")],
);
const failed = runs.filter(({ code }) => code !== 0);

// The log ends with the failures, and then with each one's name and first line, since CI may show only its end.
for (const { report } of runs) process.stdout.write(report);
for (const { errors } of [...runs.filter(({ code }) => code === 0), ...failed]) process.stdout.write(errors);
for (const { errors } of failed) {
  for (const [failure] of errors.matchAll(/^(?:.* FAIL .*\n)+.{0,500}/gm)) console.log(failure);
}
process.exitCode = failed.length === 0 ? 0 : 1;
