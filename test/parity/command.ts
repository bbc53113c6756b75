import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { sha256 } from "../../src/base/digest.js";
import { messageOf } from "../../src/base/errors.js";
import { parseJson, stringifyJson } from "../../src/base/json.js";
import { plural } from "../../src/base/text.js";
import { folder, snapshot } from "../support/files.js";
import { type Context, classify } from "./allowed.js";
import { compare, describeDifference } from "./compare.js";
import { helm } from "./helm.js";
import { type Recording, record } from "./record.js";
import { prepareScenario, type Scenario } from "./scenario.js";
import { readSubject } from "./subject.js";
import { helmTool, ladingProgram, ladingTool } from "./tools.js";

interface Flags {
  values: string[];
  lading: string;
  timeout: number;
  together: number;
  keep?: string;
}

type Verdict = "same" | "different" | "untried";

const MOST_LINES = 30;

const indented = (text: string) => text.replace(/^/gm, "    ");

/** Runs `npm run parity`, and gives its exit code. `cli` is this checkout's build. */
export async function main(argv: string[], cli: string): Promise<number> {
  const command = new Command("npm run parity --")
    .description("Takes each chart through its life with Helm and with Lading, and compares what the API server saw.")
    .argument("<folder...>", "a chart, or a project with one local chart")
    .option("-f, --values <file>", "values for every chart; may be repeated", (file, all) => [...all, file], [])
    .option("--lading <file>", "the cli.js of another build", cli)
    .option("--timeout <seconds>", "the time for each command", parseCount, 120)
    .option("--together <count>", "how many charts share a control plane; they must share no object", parseCount, 1)
    .option("--keep <folder>", "keep the projects and the recordings here, and reuse Helm's recordings")
    .addHelpText(
      "after",
      "\nBeside a chart's folder NAME, these are used: NAME.values.yaml, NAME.change.yaml, NAME.next/",
    )
    .parse(argv, { from: "user" });
  // A pattern such as charts/* also matches what stands beside the charts.
  const isCompanion = (path: string) => /\.(values\.yaml|change\.yaml|next\/?)$/.test(path);
  const paths = command.args.filter((path) => !isCompanion(path));
  const flags = command.opts<Flags>();
  const counts = { same: 0, different: 0, untried: 0 };
  for (let start = 0; start < paths.length; start += flags.together) {
    const group = paths.slice(start, start + flags.together);
    const verdicts = await compareCharts(group, flags).catch((error) => group.map((path) => notTried(path, error)));
    for (const verdict of verdicts) counts[verdict]++;
  }
  console.log(
    `\n${counts.same} of ${plural(paths.length, "chart")} as under Helm, ${counts.different} with differences, ${counts.untried} not tried`,
  );
  return counts.same === paths.length && paths.length > 0 ? 0 : 1;
}

function parseCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number above 0.");
  return Number(text);
}

function notTried(chart: string, cause: unknown): Verdict {
  console.log(`? ${chart} could not be tried\n${indented(messageOf(cause))}`);
  return "untried";
}

/** Each tool gets a new control plane for these charts, one after the other. */
async function compareCharts(paths: readonly string[], { values, lading, timeout, keep }: Flags): Promise<Verdict[]> {
  const verdicts: Verdict[] = [];
  async function prepare(path: string): Promise<Scenario> {
    const subject = readSubject(path, values);
    const dir = keep ? resolve(keep, subject.name, "scenario") : join(folder(), "scenario");
    rmSync(dir, { recursive: true, force: true });
    return prepareScenario(subject, dir);
  }
  const prepared = await Promise.all(
    paths.map((path) => prepare(path).catch((error) => void verdicts.push(notTried(path, error)))),
  );
  const byHelm = await recordHelm(prepared.filter(Boolean), timeout);
  for (const [{ name }, { install }] of byHelm)
    if (install.outcome.error) verdicts.push(notTried(name, `Helm cannot install it: ${install.outcome.error}`));
  const scenarios = [...byHelm].flatMap(([scenario, { install }]) => (install.outcome.error ? [] : scenario));
  const byLading = await record(ladingTool(ladingProgram(resolve(lading))), scenarios, timeout);
  for (const [index, scenario] of scenarios.entries()) {
    writeFileSync(join(scenario.dir, "../lading.json"), stringifyJson(byLading[index]));
    verdicts.push(report({ scenario, helm: byHelm.get(scenario), lading: byLading[index] }));
  }
  return verdicts;
}

/** Helm's side. It is stored beside the scenario, and reused while the charts, the values and Helm are the same. */
async function recordHelm(scenarios: readonly Scenario[], seconds: number): Promise<Map<Scenario, Recording>> {
  const files = new Map<Scenario, string>();
  for (const scenario of scenarios) {
    const { dir, needs, settings } = scenario;
    const inputs = [snapshot(dir), needs, settings, seconds, await helm(dir, ["version"])];
    files.set(scenario, join(dir, `../helm-${sha256(stringifyJson(inputs)).slice(0, 12)}.json`));
  }
  const missing = scenarios.filter((scenario) => !existsSync(files.get(scenario)));
  for (const [index, recording] of (await record(helmTool, missing, seconds)).entries())
    writeFileSync(files.get(missing[index]), stringifyJson(recording));
  return new Map([...files].map(([scenario, file]) => [scenario, parseJson(readFileSync(file, "utf8"))]));
}

function report(run: Context): Verdict {
  const { name, dir, releases } = run.scenario;
  const { allowed, unexpected } = classify(compare(run.helm, run.lading), run);
  const objects = Object.keys(run.helm.upgrade.objects).length;
  const hooks = Object.values(run.helm).flatMap((stage) => Object.keys(stage.hooks)).length;
  const verdict = unexpected.length > 0 ? `✗ ${name}: ${plural(unexpected.length, "difference")}` : `✓ ${name}`;
  const failed = Object.keys(run.helm).filter((stage) =>
    [run.helm, run.lading].every((side) => side[stage]?.outcome.error),
  );
  const lines = [
    `changed values: ${releases.change ? readFileSync(join(dir, "change.yaml"), "utf8").trim() : "none has an effect"}`,
    `allowed: ${[...allowed].join("; ")}`,
    ...failed.map((stage) => `both tools fail the ${stage}. Helm: ${run.helm[stage].outcome.error}`),
    ...unexpected.slice(0, MOST_LINES).map(describeDifference),
    ...(unexpected.length > MOST_LINES ? [`and ${unexpected.length - MOST_LINES} more`] : []),
  ];
  console.log(`${verdict} (${plural(objects, "object")}, ${plural(hooks, "hook run")})\n${indented(lines.join("\n"))}`);
  return unexpected.length > 0 ? "different" : "same";
}
