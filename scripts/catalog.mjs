// Tries an entry of the catalog on a local copy of its repository. CONTRIBUTING.md describes it.
import { runMain } from "./run-typescript.mjs";

await runMain("test/catalog/try.ts");
