import { describe, expect, test } from "vitest";
import { LadingError } from "../../src/base/errors.js";
import { diffObjects } from "../../src/install/plan/object/diff.js";
import { refOf } from "../../src/manifest/object.js";
import { Redactor } from "../../src/values/redactor.js";

const itemOf = (kind, fields, sensitivePaths?) => {
  const object = { apiVersion: "v1", kind, metadata: { name: "a" }, ...fields };
  return { object, ref: refOf(object), sensitivePaths };
};
const secret = itemOf("Secret", { data: { token: btoa("hunter2") }, stringData: { pin: "42", pem: 'a "b"\nc' } });
const other = itemOf("ConfigMap", {});

function redactor() {
  const made = new Redactor();
  made.addObject(secret);
  made.addValues(["generated-password", "word"]);
  return made;
}

test.each([
  ["a Secret's value, decoded", "got hunter2", secret, "got ***"],
  ["the same as it is stored", `got ${btoa("hunter2")}`, secret, "got ***"],
  ["a value of stringData in base64", `got ${btoa('a "b"\nc')}`, secret, "got ***"],
  ["a value as JSON quotes it", JSON.stringify('a "b"\nc'), secret, '"***"'],
  ["a short value only where it is quoted", 'line 42: "42"', secret, 'line 42: "***"'],
  ["a Secret's value only in text about that Secret", "got hunter2", other, "got hunter2"],
  ["a generated value in text about anything", "url=db://generated-password@host", other, "url=db://***@host"],
  ["the same in base64", btoa("generated-password"), undefined, "***"],
  ["no generated value that may be an ordinary word", "a word", undefined, "a word"],
])("masks %s", (_, text, about, expected) => {
  expect(redactor().text(text, about?.ref)).toBe(expected);
});

test("masks an error's summary and details, keeps its code, and drops its cause", () => {
  const cause = new Error("generated-password");
  const masked = redactor().error(
    new LadingError("denied", "no hunter2", { object: secret.ref, details: ["generated-password"], cause }),
  );
  expect([masked.code, masked.message, masked.cause]).toEqual(["denied", "Secret a: no ***\n  ***", undefined]);
  expect(redactor().error(cause).message).toBe("***");
});

test("leaves an error alone that shows no secret", () => {
  const error = new LadingError("timeout", "timed out");
  expect(redactor().error(error)).toBe(error);
});

test("masks events, and passes each warning on once", () => {
  const events = [];
  const report = redactor().wrap((event) => events.push(event.message ?? event.detail));
  for (const type of ["warning", "warning", "note", "note"]) report({ type, message: `${type} generated-password` });
  report({ type: "object", object: secret.ref, detail: "has hunter2" });
  expect(events).toEqual(["warning ***", "note ***", "note ***", "has ***"]);
});

test("masks the strings in a value at any depth", () => {
  expect(redactor().value({ env: [{ value: "generated-password", port: 1 }] })).toEqual({
    env: [{ value: "***", port: 1 }],
  });
});

describe("a plan's fields", () => {
  const config = (data, paths?) => itemOf("ConfigMap", { data }, paths);
  test.each([
    [
      "any value of a Secret",
      itemOf("Secret", { data: { a: "MQ==" } }),
      itemOf("Secret", { data: { a: "Mg==" } }),
      { before: "***", after: "***" },
    ],
    ["a sensitive field", config({ a: "1" }), config({ a: "2" }, [["data", "a"]]), { before: "***", after: "***" }],
    [
      "nothing else",
      config({ a: "1", b: "x" }),
      config({ a: "2", b: "x" }, [["data", "b"]]),
      { before: "1", after: "2" },
    ],
  ])("mask %s", (_, before, after, expected) => {
    expect(diffObjects(before.object, after.object, after)).toEqual([{ path: "data.a", ...expected }]);
  });
});
