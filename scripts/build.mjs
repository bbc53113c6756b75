// Bundles each entry point, so that a command loads only its own code. `--no-types` skips the declarations.
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const entries = {
  cli: "src/cli/main.ts",
  index: "src/index.ts",
  client: "src/client/index.ts",
  sandbox: "src/sandbox/index.ts",
  "sandbox-supervisor": "src/sandbox/supervisor.ts",
};

rmSync("dist", { recursive: true, force: true });
await build({
  entryPoints: Object.fromEntries(Object.entries(entries).filter(([, file]) => existsSync(file))),
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  packages: "external",
  logLevel: "warning",
});
chmodSync("dist/cli.js", 0o755);

const maker = "dist/make-schema.js";
await build({
  entryPoints: ["src/project/json-schema.ts"],
  outfile: maker,
  bundle: true,
  format: "esm",
  packages: "external",
});
const { configJsonSchema } = await import(`../${maker}`);
writeFileSync("dist/lading.schema.json", `${JSON.stringify(configJsonSchema(), undefined, 2)}\n`);
rmSync(maker);

if (!process.argv.includes("--no-types")) {
  execFileSync(process.execPath, ["node_modules/typescript/bin/tsc"], { stdio: "inherit" });
}
