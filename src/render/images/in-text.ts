// Finds images that are written in one piece, anywhere in a field's text.

import type { Path } from "../../base/json.js";
import { hostIn, parseImageName } from "../../manifest/image-name.js";
import { hasRegistry, type Mention, wordsOf } from "./mention.js";

/** A comment line, an escape of JSON, or a word. JSON may escape a word's slashes. */
const TOKEN = /^[ \t]*#.*|\\[^/]|docker:\/\/|((?:[^\s"'`=,;|()[\]{}\\]|\\\/)+)/gm;
const SELECTOR_WORDS = /^(label|annotation|selector|taint|toleration)s?$/;
const ADDRESS_WORDS = /^(addr|address|host|endpoint|server|service|url|uri)e?s?$/;
const IN_CLUSTER = /\.(svc|local)(:\d+)?$/;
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
  return tokens.flatMap(({ 0: written, index: start }, position): Mention | [] => {
    if (!/[:/]/.test(written)) return [];
    const image = written.replaceAll("\\/", "/");
    const slot = { path, text: image, span: { start, end: start + written.length } };
    const parsed = parseImageName(image);
    if (!parsed)
      return isTemplate(image, text[start - 1], text[slot.span.end]) ? { form: "incomplete", image, slot } : [];
    if (parsed.digest) return { form: "whole", image, slot };
    const before = tokens[position - 1]?.[0] ?? name;
    const words = wordsOf(isList && before !== name ? `${name} ${before}` : before);
    const isNamedImage = words.some((word) => /images?$/.test(word));
    const host = hostIn(image);
    const isAddress =
      /^[^/]*:\d+$/.test(image) && (/^localhost:|\..*:/.test(image) || ADDRESS_WORDS.test(words.at(-1) ?? ""));
    const isOther = words.some((word) => SELECTOR_WORDS.test(word)) || IN_CLUSTER.test(host ?? "");
    if (isAddress || (isOther && !isNamedImage) || (host && !hasRegistry(image))) return [];
    if (parsed.tag) return isNamedImage || host ? { form: "whole", image, slot } : [];
    return /image([-_]?(name|ref|url))?:?$/i.test(before) ? { form: "untagged", image, slot, rest: "" } : [];
  });
}

/** Whether a word is an image's name without the registry or the tag, which a template puts right beside it. */
function isTemplate(word: string, before = "", after = ""): boolean {
  if (word.startsWith("/")) return /[})]/.test(before) && parseImageName(word.slice(1))?.tag !== undefined;
  const repository = OPEN_TAG.exec(word)?.[1] ?? "";
  return (!word.endsWith(":") || after === "{") && hasRegistry(repository) && parseImageName(repository) !== undefined;
}
