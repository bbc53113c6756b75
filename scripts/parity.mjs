// Compares Lading with Helm on the charts that are named. docs/helm-parity.md describes it.
import { runMain } from "./run-typescript.mjs";

await runMain("test/parity/command.ts");
