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
      action<OutputFlags>(async ({ dir, flags, report }) => {
        const { checkProject } = await import("../../operations/check.js");
        const { remedyFor } = await import("../../pull/check.js");
        const { disagreements, unchecked } = checkProject({ dir, report });
        for (const message of unchecked) report({ type: "warning", message });
        if (flags.output === "json")
          printJson({ formatVersion: 1, disagreements, ...(unchecked.length > 0 && { unchecked }) });
        else if (disagreements.length === 0)
          print(unchecked.length === 0 ? "Everything agrees." : "What could be checked agrees.");
        else {
          print(...disagreements.map(({ file, message }) => [bold(file), `: ${message}`]));
          advise("hint", remedyFor(disagreements));
        }
        return disagreements.length > 0 ? FOUND : undefined;
      }),
    );
}
