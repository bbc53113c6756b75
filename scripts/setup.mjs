// Makes a fresh clone ready to run: installs the packages unless they match the lock, then builds.
import { execFileSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const installed = "node_modules/.package-lock.json";
if (!existsSync(installed) || statSync(installed).mtimeMs < statSync("package-lock.json").mtimeMs) {
  execFileSync("npm", ["ci", "--ignore-scripts", "--include=dev"], { stdio: "inherit" });
}
await import("./build.mjs");
