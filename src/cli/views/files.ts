import { posix } from "node:path";
import { unique } from "../../base/collections.js";
import { plural } from "../../base/text.js";
import type { PullResult } from "../../operations/pull.js";
import { dim, green, print, red, table } from "../terminal.js";

type Changed = Pick<PullResult, "written" | "removed">;

export function printPullResult({ copies, written, removed }: PullResult): void {
  const folders = (paths: string[]) => unique(paths.map((path) => posix.dirname(path)));
  const inUse = [...copies.map(({ folder }) => folder), ...folders(written)];
  print(
    ...table([
      ...copies.map(({ folder, changed }) => [changed ? green("pulled") : dim("unchanged"), folder]),
      ...folders(removed)
        .filter((folder) => !inUse.includes(folder))
        .map((folder) => [red("removed"), folder]),
    ]),
    summary({ written, removed }),
  );
}

export function printFiles({ written, removed }: Changed): void {
  const rows = [...written.map((file) => [green("wrote"), file]), ...removed.map((file) => [red("removed"), file])];
  print(...table(rows), summary({ written, removed }));
}

export function summary({ written, removed }: Changed): string {
  if (written.length + removed.length === 0) return "Nothing to change.";
  return `Wrote ${plural(written.length, "file")}${removed.length > 0 ? ` and removed ${removed.length}` : ""}.`;
}
