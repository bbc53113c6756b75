/** Shown in the place of a secret value. */
export const MASK = "***";
