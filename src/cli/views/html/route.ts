import { plural } from "../../../base/text.js";
import type { Route, RouteStep } from "../../../inspect/route/model.js";
import { isBlocking, type RehearsedStep } from "../../../inspect/route/rehearse-step.js";
import { describeWriter } from "../../../inspect/route/writers.js";
import type { InstallOrder } from "../../../install/order/stages.js";
import { describeTouching, routeVerdict } from "../route.js";
import { diffGroups } from "./diff.js";
import type { Card } from "./model.js";
import { writePage } from "./page.js";
import { consentGroup, failureGroup, resourceGroup } from "./shared.js";

export function routePage(route: Route, order: InstallOrder | undefined): string {
  const { stack, environment, cluster, found, partial = [], blockers, heldBack, writers, warnings, rehearsal } = route;
  const cards = (found ? route.steps : partial).map(cardFor);
  const start = rehearsal && rehearsedParts(rehearsal.start);
  const isBad = !found || rehearsal?.outcome === "failed";
  const hasWork = cards.some(({ tone }) => tone === "warn") || rehearsal?.outcome === "unfinished";
  const proof = rehearsal
    ? `It was rehearsed on one sandbox, with copies of ${plural(rehearsal.resources, "resource")} of the cluster.`
    : "It keeps every upgrade rule, and has not been rehearsed.";
  return writePage({
    kind: "Route",
    subject: [
      `Stack ${stack}`,
      ...(environment ? [environment] : []),
      ...(cluster ? [`on ${cluster.name}`] : []),
      `from Kubernetes ${route.kubernetes.from}`,
    ],
    verdict: {
      tone: isBad ? "bad" : hasWork ? "warn" : "good",
      headline: routeVerdict(route),
      details: found ? (cards.length > 0 ? [proof] : []) : blockers.map(({ message }) => message),
    },
    timeline: found ? "Steps" : "Steps that get as far as any",
    cards: [...(start && start.tone !== "good" ? [{ title: "Today's pins", step: 0, ...start }] : []), ...cards],
    order,
    notes: [
      { title: "Still written as removed APIs", lines: found ? [] : writers.map(describeWriter) },
      {
        title: "Below their newest version",
        lines: heldBack.map(({ operator, version, reason }) => `${operator} ends at ${version}: ${reason}`),
      },
      { title: "Warnings", lines: warnings },
      { title: "Not proved", lines: rehearsal?.notProved ?? [] },
    ],
  });
}

function cardFor(
  { operator, kubernetes, from, to, before, diff, touches = [], rehearsal }: RouteStep,
  at: number,
): Card {
  const rehearsed = rehearsal && rehearsedParts(rehearsal);
  const { groups = [], remark } = diff ? diffGroups(diff) : {};
  const tried = rehearsal?.resourcesTried ?? 0;
  // A rehearsal shows whether a breaking change touches anything.
  const tone = rehearsed?.tone ?? (diff?.breaking ? "warn" : "plain");
  return {
    title: operator ?? "Kubernetes",
    change: `${from} → ${to}`,
    step: at + 1,
    isKubernetes: kubernetes,
    tone: before.length > 0 && tone !== "bad" ? "warn" : tone,
    status: rehearsed?.status,
    groups: [
      { topic: "consents", title: "Before this step", entries: before.map((text) => ({ mark: "!", text })) },
      ...(rehearsed?.groups ?? []),
      {
        topic: "resources",
        title: "Your resources",
        // A rehearsal has the server's own verdict on them.
        entries: (tried > 0 ? [] : touches).map((one) => ({
          mark: "!",
          text: describeTouching(one),
          resources: one.resources,
        })),
      },
      ...groups,
    ],
    remark:
      [tried > 0 && `It was tried with ${tried} of your resources.`, remark].filter(Boolean).join(" ") || undefined,
  };
}

function rehearsedParts(step: RehearsedStep): Pick<Card, "tone" | "status" | "groups"> {
  const groups = [failureGroup(step), consentGroup(step.consents), resourceGroup(step.resources)];
  if (step.outcome === "skipped") return { tone: "plain", status: "not rehearsed", groups };
  if (isBlocking(step)) return { tone: "bad", status: "fails", groups };
  if (step.consents.length > 0) return { tone: "warn", status: "works with a consent", groups };
  const isOpen = step.resources.some(({ outcome }) => outcome === "unknown");
  return isOpen ? { tone: "warn", status: "not all tried", groups } : { tone: "good", status: "works", groups };
}
