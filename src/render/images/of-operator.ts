import type { KubeObject } from "../../manifest/object.js";
import type { NamedComponent } from "../../project/component.js";
import type { LockedCopy } from "../../project/files/lock.js";
import { withCompiledIn } from "../../project/images.js";
import type { AddedImage } from "../../project/settings/images.js";
import { findCopy, loadComponent, type Workspace } from "../../project/workspace.js";
import type { RenderInput } from "../model.js";
import { renderComponents } from "../pipeline.js";
import { rewriteRulesOf, unpinnedError } from "../transforms/images.js";
import { findCompiledIn } from "./compiled-in.js";
import { type FixedImage, type ImageList, listImages } from "./list.js";

/** The images that an operator may use, and that no setting redirects. */
export function fixedImagesOf({ resolved }: LockedCopy, compiledIn: readonly AddedImage[]): FixedImage[] {
  return [
    ...(resolved?.images?.split(" ") ?? []).map((image) => ({ image, listedBy: "chart" as const })),
    ...compiledIn.flatMap(({ image, container }) => (container ? [] : { image, listedBy: "catalog" as const })),
  ];
}

/** A component's objects, in both its forms, before its images are pinned or relocated. */
export function objectsAsShipped(component: NamedComponent, substitutions: RenderInput["substitutions"]): KubeObject[] {
  const shipped = { ...component, content: { ...component.content, images: undefined } };
  const { items, upgradeItems } = renderComponents([shipped], { substitutions });
  return [...items, ...upgradeItems].map(({ object }) => object);
}

/** The images of an operator's pinned version, as this environment installs them. */
export function imagesOfOperator(workspace: Workspace, name: string): ImageList {
  const component = loadComponent(workspace, name);
  const { locked } = findCopy(workspace, name);
  const objects = objectsAsShipped(component, workspace.config.substitutions);
  const rules = rewriteRulesOf(component.content);
  // The lock has the compiled-in images only once they are pinned or mirrored.
  const compiledIn = locked.images?.compiledIn ?? findCompiledIn(objects);
  const add = withCompiledIn(rules.add ?? [], compiledIn);
  const list = listImages(objects, { ...rules, add }, fixedImagesOf(locked, compiledIn));
  const missing = list.images.flatMap(({ upstream }) =>
    rules.pin && upstream && !rules.digests?.[upstream] ? upstream : [],
  );
  if (missing.length > 0) throw unpinnedError(name, missing);
  return list;
}
