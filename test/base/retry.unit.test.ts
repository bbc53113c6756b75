import { expect, test, vi } from "vitest";
import { backoff, untilAborted } from "../../src/base/async/deadline.js";
import { poll, retry } from "../../src/base/async/retry.js";

const quick = { firstDelay: 1, longestDelay: 1 };
const failing = () => vi.fn().mockRejectedValue(new Error("again"));

test("retry gives the first success", async () => {
  const attempt = failing().mockRejectedValueOnce(new Error("again")).mockResolvedValueOnce("done");
  expect(await retry(attempt, { ...quick, when: () => true })).toBe("done");
  expect(attempt).toHaveBeenCalledTimes(2);
});

test("retry counts failures from 1, and throws the error that is not retried", async () => {
  const attempt = failing();
  await expect(retry(attempt, { ...quick, when: (_, failures) => failures < 3 })).rejects.toThrow("again");
  expect(attempt).toHaveBeenCalledTimes(3);
});

test("poll ends at any value but undefined, and does not retry an error", async () => {
  const check = vi.fn().mockResolvedValueOnce(undefined).mockResolvedValue(false);
  expect(await poll(check, quick)).toBe(false);
  expect(check).toHaveBeenCalledTimes(2);
  await expect(poll(failing(), quick)).rejects.toThrow("again");
});

test.each([
  ["retry", (timing) => retry(failing(), { ...timing, when: () => true })],
  ["poll", (timing) => poll(async () => undefined, timing)],
  ["untilAborted", ({ signal }) => untilAborted(new Promise(() => {}), signal)],
])("%s ends with the signal's reason while it waits", async (_, start) => {
  const controller = new AbortController();
  const waiting = start({ signal: controller.signal, firstDelay: 3_600_000, longestDelay: 3_600_000 });
  setImmediate(() => controller.abort(new Error("enough")));
  await expect(waiting).rejects.toThrow("enough");
});

test.each([
  [0, 100],
  [2, 400],
  [4, 1000],
  [5000, 1000],
])("the delay after attempt %i is up to a quarter less than %i", (attempt, full) => {
  expect(backoff(attempt, 100, 1000)).toBeGreaterThanOrEqual(full * 0.75);
  expect(backoff(attempt, 100, 1000)).toBeLessThanOrEqual(full);
});
