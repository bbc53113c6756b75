import { defineConfig } from "vitest/config";

// The tests that need no server, no external program and no build. `npm test` runs them too.
export default defineConfig({
  test: {
    include: ["test/**/*.unit.test.ts"],
    globalSetup: "test/support/temporary-folder.ts",
    // A test that needs a program fails here, instead of finding or installing one.
    env: { PATH: "/nonexistent", LADING_CACHE_DIR: "/nonexistent", LADING_INSTALLER: "none" },
    isolate: false,
    maxWorkers: 2,
    testTimeout: 30_000,
  },
});
