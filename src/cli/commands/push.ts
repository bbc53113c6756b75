import type { Command } from "commander";
import {
  type EnvironmentFlags,
  environmentOption,
  examples,
  type OutputFlags,
  outputOption,
  timeoutOption,
} from "../options.js";
import { action } from "../run.js";
import { print, printJson } from "../terminal.js";

type Flags = EnvironmentFlags & OutputFlags & { timeout: number; onlyEnv?: boolean };

export function registerPush(program: Command): void {
  program
    .command("push")
    .description("publish the operators as OCI artifacts, and print their Stack")
    .argument("<registry>", "a registry and path; each operator gets a repository below it")
    .addOption(environmentOption())
    .option("--only-env", "leave the other environments' profiles out of the artifacts")
    .addOption(timeoutOption())
    .addOption(outputOption("yaml", "json"))
    .addHelpText(
      "after",
      examples(
        "lading push registry.example.com/platform > stack.yaml",
        "lading push registry.example.com/platform --env prod --only-env | kubectl apply -f -",
      ),
    )
    .action(
      action<Flags>(async ({ dir, args: [registry = ""], flags, signal, report, settle }) => {
        const { push } = await import("../../operations/push.js");
        const { writeYaml } = await import("../../manifest/yaml.js");
        const { stack } = await push({
          dir,
          registry,
          environment: flags.env,
          onlyEnvironment: flags.onlyEnv,
          timeout: flags.timeout,
          signal,
          report,
        });
        settle();
        if (flags.output === "json") printJson(stack);
        else print(writeYaml(stack).slice(0, -1));
      }),
    );
}
