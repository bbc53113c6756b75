import { codeOf } from "../../base/errors.js";
import { publishedIn } from "../../project/component.js";
import type { LockedCopy } from "../../project/files/lock.js";
import { imageRulesFor } from "../../project/images.js";
import type { AddedImage, ImageRules } from "../../project/settings/images.js";
import { loadVendored, type Workspace } from "../../project/workspace.js";
import { findCompiledIn } from "../../render/images/compiled-in.js";
import { type ImageList, listImages } from "../../render/images/list.js";
import { fixedImagesOf, objectsAsShipped } from "../../render/images/of-operator.js";
import type { CopyUse } from "../copies/pull-copies.js";

/** One environment's use of a copy, with the images that it has there. */
export interface DiscoveredUse extends CopyUse {
  compiledIn: AddedImage[];
  /** The digests that an artifact or a package came with. */
  published: Record<string, string>;
  /** Its images, once they have these digests. */
  listWith(digests: ImageRules["digests"]): ImageList;
}

export function discoverImages(workspace: Workspace, use: CopyUse, locked: LockedCopy): DiscoveredUse {
  const { config, copy } = use;
  const component = loadVendored({ ...workspace, config }, copy, locked);
  const objects = objectsIn();
  function objectsIn() {
    try {
      return objectsAsShipped(component, config.substitutions);
    } catch (error) {
      // Some variables have values only in environments, and each environment is a use of its own.
      if (codeOf(error) !== "substitution" || config.environment !== undefined) throw error;
      return objectsAsShipped(component, "as-written");
    }
  }
  const compiledIn = findCompiledIn(objects);
  const published = publishedIn(locked).images;
  const rules = imageRulesFor(
    copy.operator.imagePolicy,
    { own: copy.operator.images, published },
    { images: { compiledIn } },
  );
  const isRenderedAgain = component.content.hooks;
  return {
    config,
    copy,
    compiledIn,
    published: published?.digests ?? {},
    listWith: (digests) =>
      listImages(objects, { ...rules, digests, isRenderedAgain }, fixedImagesOf(locked, compiledIn)),
  };
}
