// Decodes and encodes the text of project files and manifests, and converts line ends.
import { LadingError } from "../errors.js";
import { lineAt } from "../text.js";

/** Reads UTF-8, or UTF-16 that starts with a byte order mark, as text with LF line ends. */
export function decodeText(bytes: Uint8Array, file: string): string {
  const encoding = encodingOf(bytes);
  if (encoding === "utf-8" && bytes.length > 1 && (bytes[0] === 0) !== (bytes[1] === 0)) {
    throw new LadingError("invalid-encoding", "this looks like UTF-16 without a byte order mark", {
      place: { file, line: 1 },
      hint: "Save the file as UTF-8.",
    });
  }
  try {
    const text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
    return bytes.includes(13) ? normalizeLineEnds(text) : text;
  } catch {
    const lenient = new TextDecoder(encoding).decode(bytes);
    throw new LadingError("invalid-encoding", `this is not valid ${encoding.toUpperCase()} text`, {
      place: { file, line: lineAt(lenient, lenient.indexOf("\ufffd")) },
      hint: "Save the file as UTF-8.",
    });
  }
}

function encodingOf(bytes: Uint8Array): "utf-8" | "utf-16le" | "utf-16be" {
  const mark = ((bytes[0] ?? 0) << 8) | (bytes[1] ?? 0);
  return mark === 0xfffe ? "utf-16le" : mark === 0xfeff ? "utf-16be" : "utf-8";
}

/** Edited `text` as UTF-8. It keeps the CRLF line ends and the UTF-8 byte order mark of the file that it replaces. */
export function encodeTextLike(text: string, original: Buffer): Buffer {
  const encoding = encodingOf(original);
  const before = new TextDecoder(encoding, { ignoreBOM: true }).decode(original);
  const mark = encoding === "utf-8" && before.startsWith("\ufeff") ? "\ufeff" : "";
  return Buffer.from(mark + (before.includes("\r") ? text.replaceAll("\n", "\r\n") : text));
}

/** Turns CRLF and a lone CR into LF, as YAML does. */
export function normalizeLineEnds(text: string): string {
  return text.replace(/\r\n?/g, "\n");
}

/** Several files that were joined, as by `cat` or Helm: with LF line ends, and without each one's byte order mark. */
export function normalizeJoinedText(text: string): string {
  return normalizeLineEnds(text).replace(/^\ufeff/gm, "");
}

/** The bytes with LF in place of CRLF. As in git, a file that holds a zero byte is binary and is left alone. */
export function withUnixLineEnds(bytes: Buffer): Buffer {
  return bytes.includes("\r\n") && !bytes.includes(0) ? replaceLineEnds(bytes, "\n") : bytes;
}

/** Converts a file that mixes LF and CRLF to LF, since git's `autocrlf` cannot restore a mixture. */
export function withUniformLineEnds(bytes: Buffer): Buffer {
  return bytes.includes("\r\n") && /(?<!\r)\n/.test(bytes.toString("latin1")) ? withUnixLineEnds(bytes) : bytes;
}

/** What a file may have been before git converted its line ends on checkout: all LF, or all CRLF. */
export function lineEndVariants(bytes: Buffer): Buffer[] {
  return [replaceLineEnds(bytes, "\n"), replaceLineEnds(bytes, "\r\n")];
}

/** Latin-1 maps each byte to one character, so all other bytes are kept whatever the file's encoding. */
function replaceLineEnds(bytes: Buffer, lineEnd: string): Buffer {
  return Buffer.from(bytes.toString("latin1").replace(/\r?\n/g, lineEnd), "latin1");
}
