import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { root } from "../support/paths.js";
import { ALLOWED } from "./allowed.js";

it("the manual shows the table of allowed differences", () => {
  const page = readFileSync(join(root, "docs/helm-parity.md"), "utf8");
  const table = /^\| Difference \| Helm \| Lading \|\n.*\n((?:\|.*\n)+)/m.exec(page)[1];
  expect(table.trim().split("\n")).toEqual(
    ALLOWED.map(({ name, helm, lading }) => `| ${name} | ${helm} | ${lading} |`),
  );
});
