import { rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));

/** Runs the `main` of a TypeScript file with this process's arguments and the built CLI, and exits with its result. */
export async function runMain(file) {
  // Node 20 cannot run TypeScript. The bundle must be inside this package, where its imports resolve.
  const outfile = join(root, `.cache/script-${process.pid}.mjs`);
  await build({
    entryPoints: [join(root, file)],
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
}
