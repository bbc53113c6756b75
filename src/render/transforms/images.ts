import { unique } from "../../base/collections.js";
import { LadingError } from "../../base/errors.js";
import { formatImageName } from "../../manifest/image-name.js";
import type { KubeObject } from "../../manifest/object.js";
import type { Component } from "../../project/component.js";
import { type RewriteRules, rewriteImages } from "../images/rewrite.js";
import type { RenderedObject, Transform } from "../model.js";

export const rewriteRulesOf = ({ images, hooks }: Component): RewriteRules => ({ ...images, isRenderedAgain: hooks });

/** Gives each image the digest that it is pinned to, and its address in the mirror. */
export const pinAndRelocateImages: Transform = (rendering, { components, substitutions }) => {
  // An image's name may hold a variable.
  if (substitutions === "as-written") return rendering;
  const rewritten = new Map<RenderedObject, KubeObject | undefined>();
  for (const { name, content } of components) {
    const { mirror, digests, pin } = content.images ?? {};
    if (!mirror && !digests && !pin) continue;
    const own = rendering.items.filter(({ operator }) => operator === name);
    const { objects, occurrences } = rewriteImages(
      own.map(({ object }) => object),
      rewriteRulesOf(content),
    );
    const named = occurrences.flatMap(({ upstream, mention }) =>
      upstream && mention.form !== "untagged" ? formatImageName(upstream) : [],
    );
    const missing = pin ? unique(named).filter((image) => !Object.hasOwn(digests ?? {}, image)) : [];
    if (missing.length > 0) throw unpinnedError(name, missing);
    for (const [index, item] of own.entries()) rewritten.set(item, objects[index]);
  }
  return {
    ...rendering,
    items: rendering.items.map((item) => ({ ...item, object: rewritten.get(item) ?? item.object })),
  };
};

export function unpinnedError(operator: string, images: readonly string[]): LadingError {
  return new LadingError("unpinned-image", `${operator} has images that were not pinned with its present settings`, {
    details: images,
    hint: "Run `lading pull`. If a Stack's own substitutions name them, put those in lading.yaml first.",
  });
}
