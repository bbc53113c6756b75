import { createPrivateKey } from "node:crypto";
import { describeObject, describePlace, LadingError } from "../base/errors.js";
import { formatPath, isRecord, type Path } from "../base/json.js";
import { lineAt } from "../base/text.js";
import { refOf } from "../manifest/object.js";
import { type ChunkParser, objectsIn } from "../manifest/read.js";
import { type Selector, selects } from "../manifest/selector.js";
import { splitDocuments } from "../manifest/split.js";

/** The armour alone is no key: descriptions quote it. A key has a body, maybe after headers, quotes or comment marks. */
const PEM_KEY =
  /-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:(?!-----)[\s\S]){0,300}?(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{40}/;
const BASE64_RUN = /(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{60}[A-Za-z0-9+/\n]*/g;
/** A kubeconfig in a Secret holds its key in base64 twice. */
const DEEPEST_ENCODING = 3;

export function holdsPrivateKey(text: string, depth = 0): boolean {
  if (text.length < 60) return false;
  if (PEM_KEY.test(text)) return true;
  if (depth === DEEPEST_ENCODING) return false;
  // Folding and indentation break encoded text into lines.
  for (const [run] of text.replace(/(?<=[A-Za-z0-9+/]{40})(?:\r?\n[ \t]*| )/g, "\n").matchAll(BASE64_RUN)) {
    const bytes = Buffer.from(run, "base64");
    if (isDerKey(bytes) || holdsPrivateKey(bytes.toString("latin1"), depth + 1)) return true;
  }
  return false;
}

function isDerKey(key: Buffer): boolean {
  if (key[0] !== 0x30) return false;
  return (["pkcs8", "pkcs1", "sec1"] as const).some((type) => {
    try {
      return createPrivateKey({ key, format: "der", type }).type === "private";
    } catch {
      return false;
    }
  });
}

function keyFields(value: unknown, path: Path): Path[] {
  if (typeof value === "string") return holdsPrivateKey(value) ? [path] : [];
  if (Array.isArray(value)) return value.flatMap((item, index) => keyFields(item, [...path, index]));
  return isRecord(value) ? Object.entries(value).flatMap(([key, part]) => keyFields(part, [...path, key])) : [];
}

/** Where a manifest file holds private keys, one line each and without the values. */
export function findPrivateKeys(
  text: string,
  file: string,
  parse: ChunkParser,
  allowed: readonly Selector[],
): string[] {
  const found: string[] = [];
  let unexplained = "";
  let done = 0;
  for (const chunk of splitDocuments(text, file)) {
    const place = { file, line: chunk.line };
    const holders = objectsIn(parse(chunk, place), place)
      .map((object) => ({ object, fields: keyFields(object, []) }))
      .filter(({ fields }) => fields.length > 0);
    for (const { object, fields } of holders) {
      if (allowed.some((selector) => selects(selector, object))) continue;
      found.push(`${describeObject(refOf(object))}: ${fields.map(formatPath).join(", ")} (${describePlace(place)})`);
    }
    if (holders.length === 0) continue;
    unexplained += text.slice(done, chunk.offset) + chunk.text.replace(/^(?![ \t]*#).+/gm, "");
    done = chunk.offset + chunk.text.length;
  }
  // The file is vendored with its comments, and with values that a repeated key hides.
  unexplained += text.slice(done);
  if (holdsPrivateKey(unexplained)) {
    const at = unexplained.search(PEM_KEY);
    found.push(`outside any field (${describePlace({ file, line: at === -1 ? undefined : lineAt(unexplained, at) })})`);
  }
  return found;
}

export function privateKeyError(operator: string, found: string[]): LadingError {
  return new LadingError("private-key", `${operator} holds a private key, which would be committed with it`, {
    details: found,
    hint: "Leave the object out with `exclude`. If the key is no secret, name the object in `allowPrivateKeys`.",
  });
}
