// Writes the reference pages that are generated from the code.
import { rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

// Node 20 cannot run TypeScript.
const outdir = "node_modules/.cache/lading-docs";
await build({
  entryPoints: ["scripts/reference/pages.ts"],
  outdir,
  outExtension: { ".js": ".mjs" },
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  packages: "external",
  external: ["#sandbox-supervisor"],
});
try {
  const { referencePages } = await import(`../${outdir}/pages.mjs`);
  for (const [path, text] of Object.entries(referencePages())) {
    writeFileSync(path, text);
    console.log(`Wrote ${path}`);
  }
} finally {
  rmSync(outdir, { recursive: true });
}
