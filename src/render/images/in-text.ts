// Finds images that are written in one piece, anywhere in a field's text.

import type { Path } from "../../base/json.js";
import { hostIn, parseImageName } from "../../manifest/image-name.js";
import { hasRegistry, type Mention, wordsOf } from "./mention.js";

/** A comment line, an escape of JSON, or a word. */
const TOKEN = /^[ \t]*#.*|\\.|([^\s"'=,[\]{}\\]+)/gm;
const SELECTOR_WORDS = /^(label|annotation|selector|taint|toleration)s?$/;
/** A repository whose tag is filled in later, as in `host/name:{{ .tag }}`, `host/name:$(TAG)` or `host/name:%s`. */
const OPEN_TAG = /^([^:]*(?::\d+\/[^:]*)?):(?:$|\$|%)/;

/**
 * A word counts if it has a digest, or both a registry and a tag. Under a name with "image" in it, a tag is enough, and
 * right after a name that ends in "image", so is a path. `name` is the field's key, flag or variable.
 */
export function imagesInText(text: string, path: Path, name: string): Mention[] {
  if (!/[:/]/.test(text)) return [];
  const tokens = [...text.matchAll(TOKEN)].filter(([, word]) => word && word !== ":");
  // In a list of `key=image`, the field's name holds for every entry. In YAML or JSON it does not.
  const isList = !/:\s|":/.test(text);
  return tokens.flatMap(({ 0: image, index: start }, position): Mention | [] => {
    if (!/[:/]/.test(image)) return [];
    const slot = { path, text: image, span: { start, end: start + image.length } };
    const parsed = parseImageName(image);
    if (!parsed) {
      const repository = OPEN_TAG.exec(image)?.[1] ?? "";
      const isOpen = !image.endsWith(":") || text[slot.span.end] === "{";
      const isImage = isOpen && hasRegistry(repository) && parseImageName(repository);
      return isImage ? { form: "incomplete", image, slot } : [];
    }
    const before = tokens[position - 1]?.[0] ?? name;
    const words = wordsOf(isList ? `${name} ${before}` : before);
    const isNamedImage = words.some((word) => /images?$/.test(word));
    const isSelector = !isNamedImage && words.some((word) => SELECTOR_WORDS.test(word));
    const isAddress = /^(localhost|[^/]*\.[^/]*):\d+$/.test(image);
    if (parsed.digest) return { form: "whole", image, slot };
    if (isSelector || isAddress || (hostIn(image) && !hasRegistry(image))) return [];
    if (parsed.tag) return isNamedImage || hostIn(image) ? { form: "whole", image, slot } : [];
    return /image([-_]?(name|ref|url))?:?$/i.test(before) ? { form: "untagged", image, slot, rest: "" } : [];
  });
}
