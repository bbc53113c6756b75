import { existsSync, readdirSync, realpathSync } from "node:fs";
import { posix, resolve } from "node:path";
import { compareText } from "../../base/collections.js";
import { LadingError } from "../../base/errors.js";
import { LIMITS } from "../../base/limits.js";
import { isFolder, portablePath } from "./local-files.js";
import { readTextFile } from "./read.js";

const IGNORE_FILE = ".helmignore";
/** Helm's own default, and two that no chart means to hold. */
const ALWAYS_IGNORED = ["templates/.?*", ".git", ".DS_Store"];

/** The files that Helm would load from a chart's folder, sorted. Paths start with `folder`. */
export function listChartFiles(dir: string, folder: string): string[] {
  const root = portablePath(folder);
  const ignoreFile = posix.join(root, IGNORE_FILE);
  const lines = existsSync(resolve(dir, ignoreFile)) ? readTextFile(dir, ignoreFile).split("\n") : [];
  const rules = [...lines, ...ALWAYS_IGNORED].flatMap((line, index) => readRule(line.trim(), ignoreFile, index + 1));
  const files: string[] = [];
  function walk(inner: string, above: readonly string[]): void {
    const real = realpathSync(resolve(dir, root, inner));
    if (above.includes(real)) return;
    for (const name of readdirSync(real).sort(compareText)) {
      const child = posix.join(inner, name);
      const path = posix.join(root, child);
      const isDirectory = isFolder(dir, path);
      if (child !== IGNORE_FILE && rules.some((ignores) => ignores(child, isDirectory))) continue;
      if (isDirectory) walk(child, [...above, real]);
      else if (files.push(path) > LIMITS.objects) {
        throw new LadingError("too-large", `the chart holds more than ${LIMITS.objects} files`, {
          place: { file: root },
        });
      }
    }
  }
  walk("", []);
  return files;
}

type Rule = (path: string, isDirectory: boolean) => boolean;

/** In Helm, unlike in git, `!` ignores everything that does not match. */
function readRule(line: string, file: string, number: number): Rule[] {
  if (line === "" || line.startsWith("#")) return [];
  const refuse = (cause: string) => new LadingError("invalid-chart", cause, { place: { file, line: number } });
  if (line.includes("**")) throw refuse("Helm does not read ** in a pattern");
  const glob = line.replace(/^!|\/$/g, "");
  const source = glob.replace(/^\//, "").replace(/\\?[\s\S]/g, (part) => {
    if (part === "*" || part === "?") return part === "*" ? "[^/]*" : "[^/]";
    return /^[[\]^-]$|\w$/.test(part) ? part.slice(-1) : `\\${part.slice(-1)}`;
  });
  let pattern: RegExp;
  try {
    pattern = new RegExp(`^${source}$`);
  } catch {
    throw refuse(`${line} is not a pattern`);
  }
  return [
    (path, isDirectory) => {
      const matches =
        (isDirectory || !line.endsWith("/")) && pattern.test(glob.includes("/") ? path : posix.basename(path));
      return matches !== line.startsWith("!");
    },
  ];
}
