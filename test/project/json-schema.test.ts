import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { configJsonSchema } from "../../src/project/config/json-schema.js";
import { root } from "../support/paths.js";

test("the package ships the JSON Schema of lading.yaml", () => {
  expect(JSON.parse(readFileSync(join(root, "dist/lading.schema.json"), "utf8"))).toEqual(configJsonSchema());
});
