import { groupBy, sortBy } from "../../base/collections.js";
import type { ObjectRef } from "../../base/errors.js";
import { canonicalJson, formatPath, textAt } from "../../base/json.js";
import {
  formatImageName,
  formatRepository,
  formatVersion,
  inMirror,
  isInMirror,
  parseImageName,
  repositoryOf,
} from "../../manifest/image-name.js";
import { type KubeObject, refOf } from "../../manifest/object.js";
import { type ImageSource, sourceOf } from "./find.js";
import { addedBy, isIgnored, type Limit, type Occurrence, type RewriteRules, rewriteImages } from "./rewrite.js";

export interface ImageUse {
  object: ObjectRef;
  path: string;
  source: ImageSource;
  /** Why this place is not pinned or not relocated, or why Lading cannot tell the image. */
  limit?: Limit | undefined;
}

export interface Image {
  /** As the cluster is given it. */
  image: string;
  /** Its full name before it was pinned or relocated. Absent if its tag is not known. */
  upstream?: string | undefined;
  /** What the lock or its own name has. The cluster is given it only if it is `pinned`. */
  digest?: string | undefined;
  /** Whether it is named by digest, so that it cannot change under the same name. */
  pinned: boolean;
  /** Whether it is read from the mirror. Absent if there is none. */
  mirrored?: boolean | undefined;
  /** For an image that no object names: the chart's `helm.sh/images`, or `images.add` and the catalog. */
  listedBy?: "chart" | "settings" | undefined;
  uses: ImageUse[];
}

/** Text that looks like an image, and could not be put together. */
export interface UnresolvedImage extends ImageUse {
  text: string;
}

export interface ImageList {
  /** Sorted. */
  images: Image[];
  unresolved: UnresolvedImage[];
}

/** The images of one operator. `objects` are as they were before `rules`, and `ofChart` is its chart's own list. */
export function listImages(
  objects: readonly KubeObject[],
  rules: RewriteRules = {},
  ofChart: readonly string[] = [],
): ImageList {
  const { occurrences } = rewriteImages(objects, rules);
  const isListed = ({ object, mention, limit }: Occurrence) =>
    limit !== "incomplete" || sourceOf(object, mention.slot.path) === "container";
  const used = [...groupBy(occurrences.filter(isListed), ({ result }) => result)].map(([image, own]) => ({
    image,
    upstream: own[0]?.upstream && formatImageName(own[0].upstream),
    uses: distinct(own.map(useOf)),
  }));
  const seen = new Set(used.map(({ upstream }) => upstream));
  const unused = [
    ...addedBy(rules).map(({ image }) => ({ image, listedBy: "settings" as const })),
    ...ofChart.filter((image) => !isIgnored(rules, image)).map((image) => ({ image, listedBy: "chart" as const })),
  ].flatMap(({ image, listedBy }) => {
    const name = parseImageName(image);
    const upstream = name && image !== repositoryOf(image) ? formatImageName(name) : undefined;
    const isKnown = upstream ? seen.size === seen.add(upstream).size : used.some((one) => one.image === image);
    if (isKnown) return [];
    // Nothing redirects an image that only the chart lists. One that the user adds is the user's to refer to.
    if (!name || !upstream || listedBy === "chart") return { image, upstream, listedBy, uses: [] };
    const moved = inMirror(name, rules.mirror);
    const version = formatVersion({ tag: name.tag, digest: textAt(rules.digests, upstream) ?? name.digest });
    return {
      image: (moved === name ? repositoryOf(image) : formatRepository(moved)) + version,
      upstream,
      listedBy,
      uses: [],
    };
  });
  const images = sortBy([...used, ...unused], ({ image }) => image).map(({ image, ...rest }) => {
    const name = parseImageName(image);
    const mirrored = rules.mirror === undefined ? undefined : name !== undefined && isInMirror(name, rules.mirror);
    const digest = textAt(rules.digests, rest.upstream ?? "") ?? name?.digest;
    return { image, digest, pinned: /@sha\d+:/.test(image), mirrored, ...rest };
  });
  const unresolved = occurrences.filter(({ upstream }) => !upstream);
  return { images, unresolved: distinct(unresolved.map((one) => ({ text: one.mention.image, ...useOf(one) }))) };
}

function useOf({ object, mention: { slot }, limit }: Occurrence): ImageUse {
  return { object: refOf(object), path: formatPath(slot.path), source: sourceOf(object, slot.path), limit };
}

/** A chart's install and its upgrade have the same places twice. */
const distinct = <T>(items: T[]) => [...new Map(items.map((item) => [canonicalJson(item), item])).values()];
