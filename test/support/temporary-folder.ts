import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Vitest kills its workers, which therefore cannot remove their own folders. They make them in this one. */
export function setup() {
  const dir = mkdtempSync(join(tmpdir(), "lading-tests-"));
  process.env.LADING_TEST_FOLDER = dir;
  return () => rmSync(dir, { recursive: true, force: true });
}
