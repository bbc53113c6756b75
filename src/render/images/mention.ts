import type { Path } from "../../base/json.js";
import { hostIn } from "../../manifest/image-name.js";

/** Text that can be replaced: a whole field of an object, or a part of a field's text. */
export interface Slot {
  path: Path;
  text: string;
  /** Where it is in the field's text. A scalar of embedded YAML or JSON includes its quotes. */
  span?: { start: number; end: number; isScalar?: true } | undefined;
}

/** One place in an object that names an image, or seems to. */
export type Mention = { /** Put together, if it is written in parts. */ image: string; slot: Slot } & (
  | /** The slot holds all of it. */
  { form: "whole" }
  /** It has no tag, so whoever reads it adds one. The slot holds the start of it, and `rest` follows. */
  | { form: "untagged"; rest: string }
  /** The tag is in another field. `digest` is the field that can take a digest, and the text to put before that. */
  | { form: "split"; rest: string; digest?: { slot: Slot; prefix: string } | undefined }
  /** It is not enough to tell the image. */
  | { form: "incomplete" }
);

/** Domains that are common in labels and in addresses of source code, and serve no images. */
const NOT_A_REGISTRY =
  /(^|\.)(kubernetes\.io|(?<!^registry\.)(x-)?k8s\.io)$|^(github\.com|gitlab\.com|bitbucket\.org)$/;

/** Whether the text starts with a host that may be a registry's. */
export function hasRegistry(text: string): boolean {
  const host = hostIn(text);
  return host !== undefined && !NOT_A_REGISTRY.test(host);
}

/** The words of a key, a flag or a variable's name, in lower case. */
export const wordsOf = (name: string) =>
  name
    .replace(/([a-z\d])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .match(/[a-z\d]+/g) ?? [];
