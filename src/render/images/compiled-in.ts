import satisfies from "semver/functions/satisfies.js";
import { canonicalJson, textAt, valueAt } from "../../base/json.js";
import { parseVersion } from "../../base/semver.js";
import { parseImageName } from "../../manifest/image-name.js";
import type { KubeObject } from "../../manifest/object.js";
import { containerPaths } from "../../manifest/workloads.js";
import { readCatalog } from "../../project/catalog/catalog.js";
import type { AddedImage } from "../../project/settings/images.js";
import { hasSetting } from "./added.js";

/**
 * The images that the catalog knows to be compiled into these objects' containers, unless a container already names
 * another. An operator is recognised by its own image, whatever its source. An image has no tag if the catalog does not
 * know that version of the operator.
 */
export function findCompiledIn(objects: readonly KubeObject[]): AddedImage[] {
  const known = [...readCatalog().values()].flatMap(({ compiledIn }) => compiledIn ?? []);
  const found = objects.flatMap((object) =>
    containerPaths(object).flatMap((path) => {
      const container = valueAt(object, ...path);
      const name = parseImageName(textAt(container, "image") ?? "");
      const version = parseVersion(name?.tag ?? "");
      return known
        .filter((entry) => `/${name?.path}`.endsWith(`/${entry.into}`) && !hasSetting(container, entry))
        .flatMap(({ into: _, repository, tags, ...setting }) => {
          const tag = Object.entries(tags).find(([range]) => version && satisfies(version, range))?.[1];
          if (tag === null) return [];
          const place = { workload: object.metadata.name, container: textAt(container, "name") };
          return { image: tag ? `${repository}:${tag}` : repository, ...setting, ...place };
        });
    }),
  );
  return [...new Map(found.map((added) => [canonicalJson(added), added])).values()];
}
