import type { Command } from "commander";
import { examples, type OutputFlags, outputOption } from "../options.js";
import { action, FOUND } from "../run.js";
import { advise, bold, print, printJson } from "../terminal.js";

export function registerCheck(program: Command): void {
  program
    .command("check")
    .description("check, offline, that config, lock, vendored files and generated code agree")
    .option("--strict", "also exit with 3 if a chart's value has no effect, or a secret is vendored in the clear")
    .addOption(outputOption("json"))
    .addHelpText("after", examples("lading check", "lading check --strict -o json"))
    .action(
      action<OutputFlags & { strict?: boolean }>(async ({ dir, flags: { output, strict }, report }) => {
        const { checkProject } = await import("../../operations/check.js");
        const { remedyFor } = await import("../../pull/check/check.js");
        const { ALLOW_HINT, deadValueWarning, describeDeadValue } = await import("../../pull/check/dead-values.js");
        const { describePlainSecret, PLAIN_HINT, plainSecretWarning } = await import(
          "../../pull/check/plain-secrets.js"
        );
        const { disagreements, deadValues, plainSecrets, unchecked } = checkProject({ dir, strict, report });
        for (const message of unchecked) report({ type: "warning", message });
        if (!strict) [...deadValues.map(deadValueWarning), ...plainSecrets.map(plainSecretWarning)].forEach(report);
        const [refused, exposed] = strict ? [deadValues, plainSecrets] : [[], []];
        const hasFailed = disagreements.length + refused.length + exposed.length > 0;
        if (output === "json") {
          printJson({
            formatVersion: 1,
            disagreements,
            ...((strict || deadValues.length > 0) && { deadValues }),
            ...(plainSecrets.length > 0 && { plainSecrets }),
            ...(unchecked.length > 0 && { unchecked }),
          });
        } else if (!hasFailed) print(unchecked.length === 0 ? "Everything agrees." : "What could be checked agrees.");
        else {
          print(
            ...disagreements.map(({ file, message }) => [bold(file), `: ${message}`]),
            ...refused.map((value) => [bold(`${value.file}:${value.line}`), `: ${describeDeadValue(value)}`]),
            ...exposed.map((value) => [bold(`${value.file}:${value.line}`), `: ${describePlainSecret(value)}`]),
          );
          if (disagreements.length > 0) advise("hint", remedyFor(disagreements));
          if (refused.length > 0) advise("hint", ALLOW_HINT);
          if (exposed.length > 0) advise("hint", PLAIN_HINT);
        }
        return hasFailed ? FOUND : undefined;
      }),
    );
}
