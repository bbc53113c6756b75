import { type Command, InvalidArgumentError, Option } from "commander";
import type { Log } from "../../controller/observability/log.js";
import type { Listen } from "../../controller/observability/probes.js";
import { type ClusterFlags, examples, type OutputFlags, outputOption, timeoutOption } from "../options.js";
import { action } from "../run.js";
import { print, printJson, say } from "../terminal.js";

const INSTALL = "lading controller manifests --image registry.example.com/lading:0.1.0 | kubectl apply -f -";

export function registerController(program: Command): void {
  const controller = program
    .command("controller")
    .description("reconcile Stacks inside the cluster")
    .addHelpText("after", examples(INSTALL, "lading controller run --context staging"));

  const timeout = timeoutOption();
  timeout.description = "end one attempt at a Stack after this long, and try again";
  controller
    .command("run")
    .description("watch the cluster's Stacks, and reconcile them")
    .option("--kubeconfig <file>", "read this kubeconfig")
    .option("--context <name>", "use this kubeconfig context")
    .addOption(
      new Option("--listen <address>", "serve /healthz, /readyz and /metrics here; :PORT is every interface")
        .default({ host: "127.0.0.1", port: 8080 }, "127.0.0.1:8080")
        .argParser(parseListen),
    )
    .addOption(timeout)
    .addHelpText("after", examples("lading controller run --listen :8080", "lading controller run --context staging"))
    .action(
      action<ClusterFlags & { listen: Listen }>(async ({ flags, signal }) => {
        // By default V8 sizes its heap for the whole machine, and never gives back the memory of one large rollout.
        (await import("node:v8")).setFlagsFromString("--optimize-for-size");
        const { runController } = await import("../../controller/run.js");
        const log: Log = (level, message, fields) =>
          say(JSON.stringify({ time: new Date().toISOString(), level, message, ...fields }));
        await runController({ ...flags, log, signal });
      }),
    );

  controller
    .command("manifests")
    .description("print the manifests that install the controller")
    .requiredOption("--image <ref>", "the image that was built from Lading's Dockerfile", parseImage)
    .addOption(outputOption("yaml", "json"))
    .addHelpText("after", examples(INSTALL))
    .action(
      action<OutputFlags & { image: string }>(async ({ flags }) => {
        const items = (await import("../../controller/manifests.js")).controllerManifests(flags.image);
        if (flags.output === "json") printJson({ apiVersion: "v1", kind: "List", items });
        else print((await import("../../manifest/yaml.js")).writeYamlStream(items).slice(0, -1));
      }),
    );
}

function parseListen(text: string): Listen {
  const [, bracketed, plain, port] = /^(?:\[([^\]]+)\]|([^:]*)):(\d+)$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65535)
    throw new InvalidArgumentError("Expected HOST:PORT or :PORT, such as 127.0.0.1:8080.");
  return { host: bracketed ?? (plain || undefined), port: Number(port) };
}

function parseImage(text: string): string {
  if (/^[\w[][\w.:/@[\]-]*$/.test(text) && !text.includes("//")) return text;
  throw new InvalidArgumentError("Expected an image such as registry.example.com/lading:0.1.0.");
}
