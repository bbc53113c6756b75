import type { Transform } from "../model.js";

/** Leaves in `items` what an install applies, and moves what only an upgrade applies to `upgradeItems`. */
export const separateUpgrades: Transform = (rendering) => ({
  ...rendering,
  items: rendering.items.filter(({ only }) => only !== "upgrade"),
  upgradeItems: rendering.items.filter(({ only }) => only === "upgrade"),
});
