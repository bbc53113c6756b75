import type { Command } from "commander";
import { plural } from "../../base/text.js";
import { type EnvironmentFlags, environmentOption, examples, type OutputFlags, outputOption } from "../options.js";
import { action } from "../run.js";
import { print, printJson } from "../terminal.js";

export function registerGenerate(program: Command): void {
  program
    .command("generate")
    .description("write TypeScript types and descriptors for the pinned and captured kinds")
    .addOption(environmentOption())
    .addOption(outputOption("json"))
    .addHelpText("after", examples("lading generate", "lading generate --env prod"))
    .action(
      action<EnvironmentFlags & OutputFlags>(async ({ dir, flags, report }) => {
        const { generate } = await import("../../operations/generate.js");
        const result = await generate({ dir, environment: flags.env, report });
        if (flags.output === "json") return printJson({ formatVersion: 1, ...result });
        const { files, written, removed } = result;
        const changed = files.filter((file) => written.includes(file));
        print(...changed.map((file) => `wrote ${file}`), ...removed.map((file) => `removed ${file}`));
        print(`The generated code is up to date: ${plural(files.length, "file")}, ${changed.length} written.`);
      }),
    );
}
