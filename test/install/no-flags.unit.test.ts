import { join } from "node:path";
import { expect, test } from "vitest";
import { snapshot } from "../support/files.js";
import { root } from "../support/paths.js";

test("only the table of consents names a flag or a command of the CLI", () => {
  const naming = ["install", "values"].flatMap((folder) =>
    Object.entries(snapshot(join(root, "src", folder)))
      .filter(([path, text]) => path.endsWith(".ts") && /--[a-z]|\blading [a-z]/.test(text))
      .map(([path]) => `${folder}/${path}`),
  );
  expect(naming).toEqual(["install/policy/consents.ts"]);
});
