import { groupBy, unique } from "../../base/collections.js";
import { describeObject } from "../../base/errors.js";
import { listSome } from "../../base/text.js";
import type { ImageList, ImageUse } from "./list.js";
import type { Limit } from "./rewrite.js";

const MESSAGES: Record<Limit, (images: string, place: string) => string> = {
  incomplete: (images, place) =>
    `in ${place}, Lading could not put an image together from ${images}, so it is neither pinned nor mirrored. Give it in full with a value or a patch, or list it in \`images.ignore\``,
  "unknown-tag": (images, place) =>
    `in ${place}, no tag is known for ${images}, so it is neither pinned nor mirrored. List it with its tags in \`images.add\`, or in \`images.ignore\``,
  "no-digest": (images, place) => `in ${place}, no field can take a digest for ${images}, so the tag stays in use`,
  "shared-field": (images, place) =>
    `in ${place}, ${images} cannot be rewritten, since they share a field and need different text in it. Give each in full with a value or a patch`,
  "holds-secret": (images, place) =>
    `in ${place}, ${images} cannot be rewritten, since the chart renders that field again with its secrets. Set the image in the chart's values`,
};

/** A message for each place and each image that pinning and mirroring do not fully reach. */
export function describeLimits({ images, unresolved, misplaced }: ImageList): string[] {
  const limited = [
    ...unresolved.map(({ text, ...use }) => ({ name: text, use })),
    ...images.flatMap(({ upstream, uses }) => (upstream ? uses.map((use) => ({ name: upstream, use })) : [])),
  ];
  const byObject = groupBy(limited, ({ use }) => `${use.limit} ${describeObject(use.object)}`);
  const placed = [...byObject.values()].flatMap((own) => {
    const [
      {
        use: { limit, object },
      },
    ] = own as [{ name: string; use: ImageUse }];
    const paths = unique(own.map(({ use }) => use.path));
    const place = paths.length === 1 ? `${describeObject(object)} ${paths[0]}` : describeObject(object);
    return limit ? MESSAGES[limit](listSome(unique(own.map(({ name }) => name))), place) : [];
  });
  const untagged = images.filter(({ listedBy, upstream }) => listedBy && !upstream).map(({ image }) => image);
  const tagAdvice = `the operator uses ${listSome(untagged)} with a tag that Lading does not know for this version, so it is neither pinned nor mirrored. List it with its tag in \`images.add\``;
  const fixed = images.filter(
    (one) => one.listedBy && one.listedBy !== "settings" && one.upstream && one.mirrored === false,
  );
  const fixedAdvice = `it may use ${listSome(fixed.map(({ image }) => image))}, which no object names and no known setting redirects. The mirror gets a copy. Name that in your own resources and list the image in \`images.add\`, or else in \`images.ignore\``;
  return [
    ...placed,
    ...misplaced.map(
      ({ image, container, workload }) =>
        `\`images.add\` cannot redirect ${image}: ${workload ?? "the operator"} has no container named ${container}`,
    ),
    ...(untagged.length > 0 ? [tagAdvice] : []),
    ...(fixed.length > 0 ? [fixedAdvice] : []),
  ];
}
