import { openWorkspace } from "../project/workspace.js";
import { findImages, type Image } from "../render/images.js";
import { renderOperator } from "./render.js";

export interface ImagesRequest {
  dir: string;
  environment?: string | undefined;
  /** Every operator, if empty. */
  names: readonly string[];
}

export function listImages({ dir, environment, names }: ImagesRequest): (Image & { operator: string })[] {
  const workspace = openWorkspace(dir, environment);
  const operators = names.length > 0 ? names : workspace.config.operators.map(({ name }) => name);
  return operators.flatMap((operator) => {
    const { items, upgradeItems } = renderOperator(workspace, operator);
    const objects = [...items, ...upgradeItems].map(({ object }) => object);
    return findImages(objects).map((image) => ({ operator, ...image }));
  });
}
