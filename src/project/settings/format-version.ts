import { valueAt } from "../../base/json.js";
import { SETTINGS } from "./schema.js";
import type { Settings } from "./settings.js";

/** The format version that introduced a chart's upgrade form and its notes, and copies that only environments have. */
export const CHART_FORMAT = 2;

/** The format version that introduced secrets. */
export const SECRETS_FORMAT = 3;

/** The format version that introduced pinned images, verified signatures and earlier versions in the lock. */
export const SUPPLY_CHAIN_FORMAT = 4;

/** The newest format version of a component, a package or a revision's content that this release reads. */
export const NEWEST_FORMAT = Math.max(SECRETS_FORMAT, ...Object.values(SETTINGS).map(({ since }) => since));

/**
 * The format version for content that holds these settings: the highest `since` among those that are set. Content that
 * uses nothing new keeps its bytes, and an older release refuses content with a setting that it would ignore.
 */
export function formatVersionFor(...used: readonly Settings[]): number {
  const versions = Object.entries(SETTINGS)
    .filter(([key]) => used.some((settings) => valueAt(settings, key) !== undefined))
    .map(([, { since }]) => since);
  return Math.max(1, ...versions);
}
