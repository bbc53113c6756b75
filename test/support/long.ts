/** Set by `npm run test:long`, which adds the largest inputs, more seeds, and Helm 3 on a cluster. CI has no time for those. */
export const isLong = Boolean(process.env.LADING_TEST_LONG);
