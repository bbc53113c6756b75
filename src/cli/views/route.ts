import { listSome, plural } from "../../base/text.js";
import { summarise, type Topic } from "../../inspect/diff/summary.js";
import type { Route, RouteStep } from "../../inspect/route/model.js";
import { isBlocking, type RehearsedStep } from "../../inspect/route/rehearse-step.js";
import type { TouchingChange } from "../../inspect/route/touched.js";
import { describeWriter } from "../../inspect/route/writers.js";
import { bold, dim, green, type Line, red, yellow } from "../terminal.js";
import { countOutcomes, resourceLines, stepLines } from "./rehearsal.js";

export const stepTitle = ({ operator = "Kubernetes", from, to }: RouteStep) => `${operator} ${from} → ${to}`;

/** What a route comes to, in a sentence. */
export function routeVerdict({ found, steps, rehearsal, kubernetes, writers }: Route): string {
  const target = kubernetes.to.startsWith(kubernetes.from) ? "" : ` to Kubernetes ${kubernetes.to}`;
  if (!found) return `There is no route${target}.`;
  const failed = rehearsal?.failedStep;
  if (failed === 0) return "Today's pins fail in the rehearsal, before the first step.";
  if (failed)
    return `Step ${failed} of ${steps.length} fails in the rehearsal: ${stepTitle(steps[failed - 1] as RouteStep)}.`;
  if (steps.length === 0) return "There is nothing to do: every operator is at the newest version that is allowed.";
  const length = `A route of ${plural(steps.length, "step")}${target}`;
  const others =
    writers.length > 0 ? ` First, ${plural(writers.length, "other writer")} must leave a removed API.` : "";
  if (!rehearsal) return `${length}.${others}`;
  if (rehearsal.outcome === "unfinished") return `${length}. Its rehearsal did not finish.`;
  return `${length}, and each works in the rehearsal.${others}`;
}

/** What calls for attention in a step's diff, counted. */
export function concernsOf({ diff }: RouteStep): string[] {
  const sections = diff ? summarise(diff, false).sections : [];
  const count = (topic: Topic) =>
    sections.flatMap((one) => (one.topic === topic ? one.entries : [])).filter(({ mark }) => mark === "!").length;
  const counts = {
    "breaking CRD change": count("breaking"),
    "sensitive permission": count("permissions"),
    "dead value": count("values"),
  };
  return Object.entries(counts).flatMap(([noun, number]) => (number > 0 ? plural(number, noun) : []));
}

export function routeLines(route: Route): Line[] {
  const { found, partial = [], blockers, heldBack, writers, warnings, rehearsal } = route;
  const steps = found ? route.steps : partial;
  const isGood = found && (rehearsal?.outcome ?? "proved") === "proved";
  const section = (title: string, lines: Line[]): Line[] => (lines.length > 0 ? ["", bold(title), ...lines] : []);
  const width = `${steps.length}`.length;
  return [
    (isGood ? green : red)(routeVerdict(route)),
    ...blockers.map(({ message }) => ["  ", red("✗"), ` ${message}`]),
    ...section(
      "Today's pins",
      rehearsal && (rehearsal.failedStep === 0 || rehearsal.start.consents.length > 0)
        ? rehearsedLines(rehearsal.start)
        : [],
    ),
    ...section(
      found ? "Steps" : "These steps get as far as any",
      steps.flatMap((step, at): Line[] => [
        [
          `  ${`${at + 1}`.padStart(width)}. `,
          step.kubernetes ? bold(stepTitle(step)) : stepTitle(step),
          yellow(
            concernsOf(step)
              .map((one) => `, ${one}`)
              .join(""),
          ),
        ],
        ...step.before.map((note) => ["      ", yellow("first:"), ` ${note}`]),
        ...(step.rehearsal && step.rehearsal.outcome !== "skipped"
          ? rehearsedLines(step.rehearsal)
          : (step.touches ?? []).map(touchingLine)),
      ]),
    ),
    ...section("Still written as removed APIs", found ? [] : writers.map((writer) => `  ${describeWriter(writer)}`)),
    ...section(
      "Below their newest version",
      heldBack.map(({ operator, version, reason }) => `  ${operator} ends at ${version}: ${reason}`),
    ),
    ...section(
      "Warnings",
      warnings.map((warning) => ["  ", yellow("!"), ` ${warning}`]),
    ),
    ...section("Not proved", rehearsal?.notProved.map((line) => dim(`  ${line}`)) ?? []),
  ];
}

export const describeTouching = ({ kind, message, resources }: TouchingChange) =>
  `${kind}: ${message}, which touches ${resources ? plural(resources.length, "live resource") : "resources that could not be read"}`;

function touchingLine(change: TouchingChange): Line {
  const names = change.resources ? `: ${listSome(change.resources, 3)}` : "";
  return ["      ", yellow("!"), ` ${describeTouching(change)}${names}`];
}

function rehearsedLines(step: RehearsedStep): Line[] {
  const { resources, resourcesTried } = step;
  const counts = countOutcomes(resources) || "all fine";
  const lines = [
    ...stepLines("Rehearsed", isBlocking(step) && step.outcome === "done" ? { ...step, outcome: "failed" } : step),
    ...(resourcesTried > 0 ? [`Of ${plural(resourcesTried, "resource")}, ${counts}`] : []),
    ...resourceLines(resources),
  ];
  return lines.map((line) => ["      ", ...[line].flat()]);
}
