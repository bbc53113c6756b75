import { unique } from "../../base/collections.js";
import { minorOf } from "../../base/semver.js";
import { listSome, plural } from "../../base/text.js";
import { usesConversionWebhook } from "../../install/crds.js";
import { webhooksOf } from "../diff/webhooks.js";
import type { ClusterSnapshot } from "./cluster-snapshot.js";

/** What a rehearsal of this upgrade does not test. */
export function notProved(
  { kubernetes, next, affected }: ClusterSnapshot,
  sandboxVersion: string,
  movesKubernetes: boolean,
): string[] {
  const items = next.desired.items.filter(({ operator }) => next.only?.includes(operator) ?? true);
  const hooks = [...webhooksOf(items.map(({ object }) => object)).values()].filter(({ kind }) => kind !== "policy");
  const converted = affected.filter(({ crd, next = crd }) => [crd, next].some(usesConversionWebhook));

  const named = (names: string[]) => (names.length > 0 ? ` (${listSome(unique(names), 3)})` : "");
  return [
    `Admission webhooks were not called${named(hooks.map(({ name }) => name))}, and the cluster's other policies were not copied.`,
    ...(converted.length > 0
      ? [
          `Conversion webhooks were not called${named(converted.map(({ type }) => type.kind))}: each resource was tried at one version.`,
        ]
      : []),
    ...(next.components.some(({ content }) => content.secrets)
      ? ["Secrets had made-up values, and no chart was rendered with the real ones."]
      : []),
    "No pod ran: images, start-up, Jobs and what the new operator does with these resources are untried.",
    ...(movesKubernetes
      ? [
          "Only the API server and the controller manager were upgraded: no node, and nothing that Lading did not install.",
        ]
      : []),
    ...(minorOf(kubernetes) === minorOf(sandboxVersion)
      ? []
      : [`The sandbox ran Kubernetes ${sandboxVersion}, and the cluster runs ${kubernetes}.`]),
  ];
}

/** The kinds in use that the upgrade stops shipping. */
export function abandonedKinds({ affected }: ClusterSnapshot): string[] {
  return affected
    .filter(({ next, resources }) => !next && resources.length > 0)
    .map(
      ({ operator, type, resources }) =>
        `${operator} no longer ships ${type.kind}. Its CRD and ${plural(resources.length, "resource")} stay, perhaps with nothing to reconcile them.`,
    );
}
