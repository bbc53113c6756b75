import { createRequire } from "node:module";
import { join } from "node:path";
import { expect, test } from "vitest";
import { snapshot } from "../support/files.js";
import { root } from "../support/paths.js";

// The build checks neither: a name that a CommonJS module lacks is simply undefined.
test("the build's stand-in for undici has all that the source imports, and each is undici's public export", () => {
  const require = createRequire(join(root, "package.json"));
  const source = Object.values(snapshot(join(root, "src"))).join("\n");
  const imported = [...source.matchAll(/^import \{([^}]*)\} from "undici"/gm)]
    .flatMap(([, names]) => names.split(","))
    .map((name) => name.trim())
    .filter((name) => name && !name.startsWith("type "));
  const lean = require("./scripts/lean-undici.cjs");
  expect(Object.keys(lean).sort()).toEqual([...new Set(imported)].sort());
  for (const name of imported) expect(lean[name], name).toBe(require("undici")[name]);
});
