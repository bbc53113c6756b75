/** It has a file of its own so that `--help` can show it without loading the build. */
export const DEFAULT_BASE = "docker.io/library/node:22-bookworm-slim";
