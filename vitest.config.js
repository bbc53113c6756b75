import { defineConfig } from "vitest/config";
import { isLong, LONG_FILES } from "./test/support/long.js";
import { localFiles, OwnControlPlanesFirst } from "./test/support/suite.js";

const local = localFiles();

// `npm test` runs these two side by side.
const PARTS = {
  cluster: { exclude: [...local, ...(isLong ? [] : LONG_FILES)] },
  local: { include: local, maxWorkers: 1 },
};

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: ["test/support/temporary-folder.ts", "test/support/programs.ts"],
    setupFiles: "test/support/each-file.ts",
    // Without isolation a worker keeps its modules between files, and with them its shared control plane.
    isolate: false,
    maxWorkers: 2,
    sequence: { sequencer: OwnControlPlanesFirst },
    testTimeout: 120_000,
    hookTimeout: 300_000,
    ...PARTS[process.env.LADING_TEST_PART],
  },
});
