import { existsSync } from "node:fs";
import { join, resolve } from "node:path";

export const root = resolve(import.meta.dirname, "../..");

export const fixture = (...parts) => join(root, "test/fixtures", ...parts);

const corpusDir = resolve(root, process.env.LADING_CORPUS ?? "../shared/corpus");

/** Tests that read real releases are skipped in a clone that has none: `describe.skipIf(!hasCorpus)`. */
export const hasCorpus = existsSync(corpusDir);

export const corpus = (...parts) => join(corpusDir, ...parts);

/** The seven installs that tests and benchmarks use together. */
export const BENCH_STACK = {
  "cert-manager": { version: "v1.17.0" },
  "cloudnative-pg": { version: "1.25.2" },
  "knative-serving": { version: "v1.15.0" },
  "tekton-pipelines": { version: "v1.6.2" },
  traefik: { version: "34.4.1", namespace: "traefik" },
  "minio-operator": { version: "7.1.1" },
  "prometheus-operator": { version: "v0.93.0" },
};
