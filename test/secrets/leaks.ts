// Searches text, files and archives for marked values, however they are encoded.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";

/** In base64, the bytes of a longer text depend on where in it the value starts. These are the ones that do not. */
const inBase64 = (value) =>
  [0, 1, 2].map((offset) =>
    Buffer.from("-".repeat(offset) + value)
      .toString("base64")
      .slice(offset ? 4 : 0, -4),
  );

function spellingsOf(value) {
  const hashes = ["md5", "sha1", "sha256", "sha512"].flatMap((algorithm) =>
    [value, Buffer.from(value).toString("base64")].map((text) =>
      createHash(algorithm).update(text).digest("hex").slice(0, 16),
    ),
  );
  const hex = [Buffer.from(value).toString("hex"), ...hashes];
  return [value, ...inBase64(value), ...hex, ...hex.map((text) => text.toUpperCase())];
}

/** The bytes, and all that is compressed or in base64 within them. */
function* layersOf(bytes, depth = 0) {
  const text = bytes.toString("latin1");
  yield text;
  if (depth === 4) return;
  if (bytes[0] === 0x1f && bytes[1] === 0x8b) yield* layersOf(gunzipSync(bytes), depth + 1);
  else for (const [run] of text.matchAll(/[A-Za-z\d+/]{24,}/g)) yield* layersOf(Buffer.from(run, "base64"), depth + 1);
}

/** `places` has text or bytes by name. Gives each place that holds one of the values. */
export function findLeaks(places, values) {
  const spellings = values.map((value) => [value, spellingsOf(value)]);
  return [...places].flatMap(([place, content]) => {
    const text = [...layersOf(Buffer.from(content))].join("\n");
    return spellings.flatMap(([value, all]) => (all.some((one) => text.includes(one)) ? `${place} has ${value}` : []));
  });
}

export function filesUnder(dir) {
  const files = readdirSync(dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map(({ parentPath, name }) => [join(parentPath, name), readFileSync(join(parentPath, name))]);
}
