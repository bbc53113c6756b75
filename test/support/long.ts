/** Set by `npm run test:long`, which adds what CI has no time for: these files, the largest inputs, and more seeds. */
export const isLong = Boolean(process.env.LADING_TEST_LONG);

export const LONG_FILES = [
  "test/controller/real-releases.test.ts",
  "test/parity/parity.test.ts",
  "test/release/installed.test.ts",
  "test/stack/interruptions.test.ts",
];
