import type { Command } from "commander";
import { examples, type OutputFlags, outputOption } from "../options.js";
import { action, FOUND } from "../run.js";
import { advise, bold, print, printJson } from "../terminal.js";

export function registerCheck(program: Command): void {
  program
    .command("check")
    .description("check, offline, that config, lock, vendored files and generated code agree")
    .addOption(outputOption("json"))
    .addHelpText("after", examples("lading check", "lading check -o json"))
    .action(
      action<OutputFlags>(async ({ dir, flags }) => {
        const { check } = await import("../../operations/check.js");
        const { remedyFor } = await import("../../pull/check.js");
        const disagreements = await check({ dir });
        if (flags.output === "json") printJson({ formatVersion: 1, disagreements });
        else if (disagreements.length === 0) print("Everything agrees.");
        else {
          print(...disagreements.map(({ file, message }) => [bold(file), `: ${message}`]));
          advise("hint", remedyFor(disagreements));
        }
        return disagreements.length > 0 ? FOUND : undefined;
      }),
    );
}
