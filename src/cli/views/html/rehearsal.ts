import { unique } from "../../../base/collections.js";
import type { Review } from "../../../inspect/review.js";
import type { Rehearsal } from "../../../operations/rehearse.js";
import { countOutcomes, flagsOf, STEP_VERDICTS, stagesOf } from "../rehearsal.js";
import { diffGroups, versionChange } from "./diff.js";
import type { Card, Page } from "./model.js";
import { writePage } from "./page.js";
import { consentGroup, deadValueGroup, resourceGroup } from "./shared.js";

export function rehearsalPage(rehearsal: Rehearsal, review: Review | undefined): string {
  const { cluster, sandbox, operators, resources, warnings, notProved } = rehearsal;
  const stages = stagesOf(rehearsal).map(([name, result]) => {
    const needs = result.consents.length > 0 ? `, and needs ${flagsOf(result)}` : "";
    return `${name}: ${STEP_VERDICTS[result.outcome]}${needs}${result.message ? `: ${result.message}` : ""}`;
  });
  const names = unique([...operators.map(({ name }) => name), ...resources.map(({ operator }) => operator)]);
  return writePage({
    kind: "Rehearsal",
    subject: [`for ${cluster.name}`, `Kubernetes ${cluster.kubernetes}`],
    verdict: {
      ...verdictOn(rehearsal),
      details: sandbox ? [...stages, ...(resources.length > 0 ? [`Resources: ${countOutcomes(resources)}`] : [])] : [],
    },
    cards: names.map((name) => cardFor(rehearsal, name, review)),
    order: review?.order,
    notes: [
      { title: "Warnings", lines: warnings },
      { title: "Not proved", lines: notProved },
    ],
  });
}

function verdictOn(rehearsal: Rehearsal): Pick<Page["verdict"], "tone" | "headline"> {
  const stages = stagesOf(rehearsal);
  const [failed] = stages.find(([, { outcome }]) => outcome === "failed") ?? [];
  if (!rehearsal.sandbox) return { tone: "good", headline: "The cluster already runs what is pinned." };
  if (failed) return { tone: "bad", headline: `${failed} fails in the rehearsal.` };
  if (rehearsal.hasFindings)
    return { tone: "bad", headline: "Some of your resources need attention before this upgrade." };
  if (rehearsal.unfinished) return { tone: "warn", headline: "The rehearsal did not finish." };
  const needsConsent = stages.some(([, { consents }]) => consents.length > 0);
  return {
    tone: needsConsent ? "warn" : "good",
    headline: `The upgrade works in the rehearsal${needsConsent ? ", with a consent" : ""}.`,
  };
}

function cardFor({ operators, resources, upgrade }: Rehearsal, name: string, review: Review | undefined): Card {
  const isOwn = ({ operator }: { operator: string }) => operator === name;
  const [moved, diff] = [operators.find((operator) => operator.name === name), review?.diffs.find(isOwn)];
  const [own, consents] = [resources.filter(isOwn), upgrade.consents.filter(isOwn)];
  const isHurt = own.some(({ outcome }) => outcome !== "fine" && outcome !== "gains-defaults");
  const { groups = [], remark } = diff ? diffGroups(diff) : {};
  return {
    title: name,
    change: moved && versionChange(moved.from, moved.to),
    tone: isHurt ? "bad" : consents.length > 0 ? "warn" : upgrade.outcome === "done" ? "good" : "plain",
    status: countOutcomes(own) || undefined,
    groups: [consentGroup(consents), resourceGroup(own), deadValueGroup(review, name), ...groups],
    remark,
  };
}
