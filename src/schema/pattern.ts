import { RE2JS } from "re2js";
import { cached } from "../base/collections.js";

const compiled = new Map<string, RE2JS | undefined>();

/** A pattern in Go's dialect, which is not JavaScript's and never backtracks. Undefined if it is not valid. */
export function compilePattern(pattern: string): RE2JS | undefined {
  return cached(compiled, pattern, () => {
    try {
      return RE2JS.compile(pattern);
    } catch {
      return undefined;
    }
  });
}
