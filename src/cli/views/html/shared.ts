// Groups that more than one kind of page has.

import type { StepResult } from "../../../inspect/rehearse/change.js";
import type { ResourceResult } from "../../../inspect/rehearse/try-resources.js";
import type { Review } from "../../../inspect/review.js";
import { CONSENTS } from "../../../install/policy/consents.js";
import { describeDeadValue } from "../../../pull/check/dead-values.js";
import { resourceGroups } from "../rehearsal.js";
import type { Group } from "./model.js";

type Consent = StepResult["consents"][number] & { granted?: boolean };

export function consentGroup(consents: readonly Consent[]): Group {
  return {
    topic: "consents",
    title: "Needs your consent",
    entries: consents.map(({ consent, reason, touches, granted }) => ({
      mark: granted ? "~" : "!",
      // The reason ends with the first few of the resources that are listed below it.
      text: touches ? reason.replace(/(live resources?): .*$/s, "$1") : reason,
      details: [`${granted ? "Allowed by" : "Needs"} ${CONSENTS[consent].flag}`],
      resources: touches,
    })),
  };
}

export function resourceGroup(resources: readonly ResourceResult[]): Group {
  return {
    topic: "resources",
    title: "Your resources",
    entries: resourceGroups(resources).flatMap(({ outcome, words, groups }) =>
      groups.map(({ details, names }) => ({
        mark: outcome === "gains-defaults" ? "+" : "!",
        text: `${names.length} ${words}`,
        details,
        resources: names,
      })),
    ),
  };
}

export function deadValueGroup(review: Review | undefined, operator: string): Group {
  const dead = (review?.deadValues ?? []).filter((value) => value.operator === operator);
  return {
    topic: "values",
    title: "Your values",
    entries: dead.map((value) => ({
      mark: "!",
      text: describeDeadValue(value).replaceAll("`", ""),
      details: [`${value.file}:${value.line}`],
    })),
  };
}

export const failureGroup = ({ outcome, message }: StepResult): Group => ({
  topic: "consents",
  title: "Why it fails",
  entries:
    outcome === "failed"
      ? [{ mark: "!", text: message?.split("\n")[0] ?? "", details: message?.split("\n").slice(1) }]
      : [],
});
