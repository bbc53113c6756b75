import { randomBytes } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { LIMITS } from "../../src/base/limits.js";
import { readArchive } from "../../src/tools/archive.js";
import { tarball } from "./tarball.js";

const whole = tarball({ "a.bin": randomBytes(100_000), "b.txt": "b" });

test("an archive's files are read as they are, gzipped or not", () => {
  const archive = tarball({ "./a/": { type: "Directory" }, "./a/b c.yaml": "one", empty: "" });
  for (const bytes of [archive, gunzipSync(archive)]) {
    expect(Object.fromEntries(readArchive(bytes, "x.tgz"))).toEqual({
      "a/b c.yaml": Buffer.from("one"),
      empty: Buffer.alloc(0),
    });
  }
});

test.each([
  ["a path that leads outside", tarball({ good: "x", "a/../../out": "x" }), "leads outside"],
  ["a link", tarball({ good: "x", link: { type: "SymbolicLink", linkpath: "good" } }), "not a plain file"],
  ["a file where a folder must be", tarball({ a: "x", "a/b": "x" }), "both as a file and as a folder"],
  ["a cut gzip stream", whole.subarray(0, 50_000), "is damaged"],
  ["a cut tar stream", gunzipSync(whole).subarray(0, 50_000), "not a whole tar archive"],
  ["no archive at all", Buffer.from("<html>sign in</html>"), "not a whole tar archive"],
  ["no bytes", Buffer.alloc(0), "not a whole tar archive"],
  ["two layers of gzip", gzipSync(whole), "compressed twice"],
])("%s is refused", (_, bytes, cause) => {
  expect(() => readArchive(bytes, "x.tgz")).toThrow(new RegExp(`^x.tgz .*${cause}`));
});

test("an archive that unpacks to more than the limit is refused", () => {
  const mebibyte = gzipSync(Buffer.alloc(1 << 20));
  const bytes = Buffer.concat(Array((LIMITS.unpackedBytes >> 20) + 1).fill(mebibyte));
  expect(() => readArchive(bytes, "x.tgz")).toThrow("x.tgz unpacks to more than 256 MiB");
});
