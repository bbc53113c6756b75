import { expect, it } from "vitest";
import { timeoutError } from "../../src/base/async/deadline.js";
import { withPartialResult } from "../../src/cli/partial-result.js";

it("the last stage that was finished is shown before a timeout is thrown", async () => {
  const shown = [];
  async function work(onStage) {
    onStage({ stages: 1 });
    onStage({ stages: 2 });
    throw timeoutError(1000);
  }
  const run = withPartialResult({ flags: {}, settle() {} }, work, async (result) => shown.push(result));
  await expect(run).rejects.toMatchObject({ code: "timeout" });
  expect(shown).toEqual([{ stages: 2 }]);
});
