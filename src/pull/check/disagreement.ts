export interface Disagreement {
  /** What disagrees with the lock. `stray` is a file in the vendor folder that it does not list. */
  kind: "config" | "source" | "vendored" | "stray" | "generated" | "export" | "capture";
  operator?: string | undefined;
  /** Relative to the project's folder. */
  file: string;
  message: string;
}
