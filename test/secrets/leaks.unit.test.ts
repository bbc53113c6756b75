import { createHash } from "node:crypto";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { findLeaks } from "./leaks.js";

const VALUE = "marked-value-4711";
const base64 = (content) => Buffer.from(content).toString("base64");

test.each([
  `a ${VALUE} b`,
  ...["", "a", "ab"].map((start) => `x${base64(`${start}${VALUE}!`)}`),
  Buffer.from(VALUE).toString("hex"),
  createHash("sha512").update(VALUE).digest("hex").toUpperCase(),
  `{"data":"${base64(gzipSync(`{"archive":"${base64(gzipSync(VALUE))}"}`))}"}`,
])("the canary's search finds the value in %s", (text) => {
  expect(
    findLeaks(
      [
        ["place", text],
        ["other", "nothing"],
      ],
      [VALUE],
    ),
  ).toEqual([`place has ${VALUE}`]);
});
