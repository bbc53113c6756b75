import type { Stack } from "./stack.js";

/** Written with a rollback's spec, as `<revision> <contentID>`. It counts only while the spec still has that content. */
export const ROLLBACK_ANNOTATION = "lading.dev/rollback";

export function rollbackIn(stack: Stack | undefined, contentID: string | undefined): number | undefined {
  const [revision, bound] = stack?.metadata.annotations?.[ROLLBACK_ANNOTATION]?.split(" ") ?? [];
  return bound !== undefined && bound === contentID ? Number(revision) : undefined;
}
