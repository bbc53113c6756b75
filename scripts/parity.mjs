// Compares Lading with Helm on the charts that are named. docs/helm-parity.md describes it.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));

// Node 20 cannot run TypeScript. The bundle must be inside this package, where its imports resolve.
const outfile = join(root, `.cache/parity-${process.pid}.mjs`);
await build({
  entryPoints: [join(root, "test/parity/command.ts")],
  outfile,
  bundle: true,
  format: "esm",
  platform: "node",
  packages: "external",
});
const { main } = await import(pathToFileURL(outfile)).finally(() => rmSync(outfile));

// npm runs scripts in the package's folder, and paths are meant from where the user is.
process.chdir(process.env.INIT_CWD ?? ".");
process.exitCode = await main(process.argv.slice(2), join(root, "dist/cli.js"));
