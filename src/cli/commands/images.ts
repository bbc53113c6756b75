import type { Command } from "commander";
import { unique } from "../../base/collections.js";
import { plural } from "../../base/text.js";
import { type EnvironmentFlags, environmentOption, examples, type OutputFlags, outputOption } from "../options.js";
import { action } from "../run.js";
import { bold, print, printJson, say, table, yellow } from "../terminal.js";

export function registerImages(program: Command): void {
  program
    .command("images")
    .description("list the images that the pinned operators use")
    .argument("[names...]", "only these operators")
    .addOption(environmentOption())
    .addOption(outputOption("json", "name"))
    .addHelpText("after", examples("lading images", "lading images tekton-pipelines -o name"))
    .action(
      action<EnvironmentFlags & OutputFlags>(async ({ dir, args: names, flags }) => {
        const { listImages } = await import("../../operations/images.js");
        const images = listImages({ dir, environment: flags.env, names });
        if (flags.output === "json") return printJson({ formatVersion: 1, images });
        if (flags.output === "name") return print(...unique(images.map(({ image }) => image)));
        const rows = images.map(({ operator, image, pinned, uses }) => [
          operator,
          pinned ? "yes" : yellow("no"),
          unique(uses.map(({ source }) => source)).join(", "),
          image,
        ]);
        if (rows.length > 0) print(...table([["OPERATOR", "DIGEST", "FOUND IN", "IMAGE"].map(bold), ...rows]));
        say(
          `${plural(images.length, "image")}, ${images.filter(({ pinned }) => !pinned).length} not pinned by digest.`,
        );
      }),
    );
}
