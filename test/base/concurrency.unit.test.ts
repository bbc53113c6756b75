import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { mapLimited } from "../../src/base/async/concurrency.js";

test("mapLimited throws the failure with the lowest index, and starts nothing after a failure", async () => {
  const started = [];
  const mapping = mapLimited(["succeeds", "fails last", "fails first", "queued"], 3, async (item) => {
    started.push(item);
    if (item !== "fails first") await setImmediate();
    if (item !== "succeeds") throw new Error(item);
  });
  await expect(mapping).rejects.toThrow("fails last");
  expect(started).toEqual(["succeeds", "fails last", "fails first"]);
});
