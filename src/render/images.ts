import { groupBy, sortBy } from "../base/collections.js";
import type { ObjectRef } from "../base/errors.js";
import { formatPath, isRecord, type Path, textAt } from "../base/json.js";
import { isCrd, isSecret, type KubeObject, refOf } from "../manifest/object.js";

export type ImageSource = "container" | "argument" | "environment" | "configmap" | "field";

export interface ImageUse {
  object: ObjectRef;
  path: string;
  source: ImageSource;
}

export interface Image {
  image: string;
  /** Whether it is named by digest, so that it cannot change under the same name. */
  pinned: boolean;
  uses: ImageUse[];
}

const REFERENCE =
  /^(?:(?<host>(?:[a-z\d-]+\.)+[a-z\d-]+(?::\d+)?|[a-z\d-]+:\d+|localhost)\/)?[a-z\d][\w.-]*(?:\/[a-z\d][\w.-]*)*(?::(?<tag>\w[\w.-]{0,127}))?(?:@(?<digest>sha(?:256|512):[\da-f]{64,}))?$/;
const LONGEST_REFERENCE = 500;

/** Every image that these objects name, sorted. */
export function findImages(objects: readonly KubeObject[]): Image[] {
  const found = objects
    .filter((object) => !isCrd(object) && !isSecret(object))
    .flatMap((object) => [...search(object, object, [], undefined)]);
  return sortBy(
    groupBy(found, ({ image }) => image),
    ([image]) => image,
  ).map(([image, uses]) => ({
    image,
    pinned: /@sha\d+:/.test(image),
    uses: uses.map(({ use }) => use),
  }));
}

/** An image's name without its tag and digest. */
export function repositoryOf(image: string): string {
  return image.replace(/@.*/, "").replace(/:[^/]*$/, "");
}

function* search(
  object: KubeObject,
  value: unknown,
  path: Path,
  parent: unknown,
): Iterable<{ image: string; use: ImageUse }> {
  if (typeof value === "string") {
    const { source, images } = imagesIn(object, value, path, parent);
    for (const image of new Set(images))
      yield { image, use: { object: refOf(object), path: formatPath(path), source } };
  } else if (Array.isArray(value)) {
    for (const [index, item] of value.entries()) yield* search(object, item, [...path, index], value);
  } else if (isRecord(value)) {
    for (const [key, part] of Object.entries(value)) {
      if (key !== "metadata") yield* search(object, part, [...path, key], value);
    }
  }
}

function imagesIn(
  object: KubeObject,
  text: string,
  path: Path,
  parent: unknown,
): { source: ImageSource; images: string[] } {
  const [key, above, list] = [path.at(-1), path.at(-2), path.at(-3)];
  if (key === "image" && /containers$/i.test(String(list))) return { source: "container", images: text ? [text] : [] };
  if (typeof key === "number" && (above === "args" || above === "command")) {
    const flag = textAt(parent, key - 1);
    return { source: "argument", images: scan(text, flag?.startsWith("-") && !flag.includes("=") ? flag : "") };
  }
  if (key === "value" && list === "env")
    return { source: "environment", images: scan(text, textAt(parent, "name") ?? "") };
  if (object.kind === "ConfigMap" && above === "data") {
    // A key that starts with an underscore holds sample settings, which nothing reads.
    return { source: "configmap", images: String(key).startsWith("_") ? [] : scan(text, String(key)) };
  }
  return { source: "field", images: /\s/.test(text) ? [] : scan(text, String(key)) };
}

/**
 * The images in free text. A word counts if it has a digest, or both a registry and a tag. After a name that ends in
 * "image", a tag or a path is enough.
 */
function scan(text: string, name: string): string[] {
  const words = text
    .replace(/^[ \t]*#.*/gm, "")
    .split(/[\s"'=,[\]{}]+/)
    .filter((word) => word && word !== ":");
  return words.filter((word, index) => {
    const match = word.length <= LONGEST_REFERENCE ? REFERENCE.exec(word) : null;
    if (!match) return false;
    const { host, tag, digest } = match.groups ?? {};
    const followsImageName = /image([-_]?(name|ref|url))?:?$/i.test(words[index - 1] ?? name);
    return Boolean(digest || (host && tag) || (followsImageName && (tag || word.includes("/"))));
  });
}
