// Puts together images whose registry, repository and tag are in fields of their own.

import { cached } from "../../base/collections.js";
import { hostIn, parseImageName } from "../../manifest/image-name.js";
import type { Field } from "./fields.js";
import { hasRegistry, type Mention, type Slot, wordsOf } from "./mention.js";

/** The part of an image that a field holds, by the last word of its key. */
const PARTS = {
  registry: "registry",
  hub: "registry",
  repository: "repository",
  repo: "repository",
  image: "image",
  name: "image",
  tag: "tag",
  version: "version",
  digest: "digest",
} as const;

/** Fields side by side whose keys start alike, such as `scanner.repository` and `scanner.tag`. */
type Group = Partial<Record<(typeof PARTS)[keyof typeof PARTS], Slot>> & {
  /** One of the keys, or the key above them, has the word "image". */
  isNamedImage: boolean;
};

/** A registry and a tag that hold for all images below them, as Istio's `global.hub` and `global.tag` do. */
type Defaults = Pick<Group, "registry" | "tag">;

const ENDS_IN_PART = new RegExp(`(${Object.keys(PARTS).join("|")})=?$`, "i");

/** `parent` is the key above the fields. */
export function imagesInFields(fields: readonly Field[], parent = "", inherited: Defaults = {}): Mention[] {
  const groups = groupsOf(fields, parent);
  const global = groupsOf(fields.find(({ key }) => key === "global")?.fields ?? [], "global");
  const own = [groups.get(""), global.get("")].find(
    (group) => group && registryOf(group) && !nameSlotsOf(group).length,
  );
  const defaults = own ?? inherited;
  const found = [
    ...[...groups.values()].flatMap((group) => assemble(group, defaults) ?? []),
    ...fields.flatMap(({ key, fields: inner }) => (inner ? imagesInFields(inner, key, defaults) : [])),
  ];
  const { registry, tag } = groups.get("") ?? {};
  const isUnused = own && registry && tag?.text && parent !== "global" && !found.some(({ slot }) => slot === registry);
  return isUnused ? [...found, { form: "incomplete", image: registry.text, slot: registry }] : found;
}

function groupsOf(fields: readonly Field[], parent: string): Map<string, Group> {
  const groups = new Map<string, Group>();
  const isUnderImage = /images?$/i.test(parent);
  for (const { key, slot } of fields) {
    const words = slot && ENDS_IN_PART.test(key) ? wordsOf(key) : ([] as string[]);
    const last = words.at(-1) ?? "";
    const isNamedImage = words.slice(-2).includes("image") || (isUnderImage && words.length === 1);
    // `RELATED_IMAGE_MARIADB_NAME` names an image, and a plain `name` does not.
    if (!slot || !Object.hasOwn(PARTS, last) || (last === "name" && !isNamedImage && !words.includes("image")))
      continue;
    const prefix = words.slice(0, -1).filter((word) => word !== "image");
    const group = cached(groups, prefix.join(" "), (): Group => ({ isNamedImage }));
    const part = PARTS[last as keyof typeof PARTS];
    if (last !== "name" || !group.image) group[part] = slot;
    group.isNamedImage ||= isNamedImage || last === "name";
  }
  return groups;
}

const registryOf = ({ registry }: Group) => (hasRegistry(`${registry?.text}/`) ? registry : undefined);

const nameSlotsOf = ({ repository, image }: Group) => [repository, image].filter((slot): slot is Slot => !!slot?.text);

function assemble(group: Group, defaults: Defaults): Mention | undefined {
  const own = nameSlotsOf(group);
  const registry = registryOf(group) ?? (group.isNamedImage ? defaults.registry : undefined);
  const all = registry && own.length > 0 ? [registry, ...own] : own;
  // A part that starts with a host takes the place of those before it.
  const start = Math.max(
    0,
    all.findLastIndex(({ text }) => hostIn(text)),
  );
  const [slot, ...others] = all.slice(start);
  if (!slot) return undefined;
  const rest = others.map(({ text }) => `/${text}`).join("");
  const name = slot.text.replace(/\/$/, "") + rest;
  const parsed = parseImageName(name);
  if (!parsed || !(hasRegistry(name) || (group.isNamedImage && !hostIn(name)))) return undefined;

  const last = others.at(-1);
  if (parsed.tag || parsed.digest) {
    if (!last || !hasRegistry(name)) return undefined;
    const digest = { slot: last, prefix: `${last.text.replace(/@.*/, "")}@` };
    return { form: "split", image: name, slot, rest: rest.replace(/[:@].*/, ""), digest };
  }
  const shared = slot === defaults.registry ? defaults.tag : undefined;
  const tag = [group.tag, group.version, shared].find((one) => one?.text);
  const version = [tag?.text, group.digest?.text].map((text) =>
    text ? `${/^sha\d+:/.test(text) ? "@" : ":"}${text}` : "",
  );
  const image = name + version.join("");
  if (/^(true|false|\d+)$/.test(name)) return undefined;
  if (image === name) return { form: "untagged", image, slot, rest };
  // A bare name with a `version` is as often a virtual machine's image.
  const isCertain = name.includes("/") || tag === group.tag;
  if (!isCertain || !parseImageName(image)) return { form: "incomplete", image, slot };
  return { form: "split", image, slot, rest, digest: digestSlotOf(group) };
}

/** A `version` is often parsed or added to, and a shared tag is also another image's, so neither can take a digest. */
function digestSlotOf({ digest, tag }: Group): { slot: Slot; prefix: string } | undefined {
  if (digest && !tag?.text.includes("@")) return { slot: digest, prefix: "" };
  if (!tag?.text) return undefined;
  return { slot: tag, prefix: /^sha\d+:/.test(tag.text) ? "" : `${tag.text.replace(/@.*/, "")}@` };
}
