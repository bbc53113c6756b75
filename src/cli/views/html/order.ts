import type { InstallOrder } from "../../../install/order/stages.js";
import { html, type Markup } from "./markup.js";

const SHORT_NAMES: Record<string, string> = {
  CustomResourceDefinition: "CRD",
  MutatingWebhookConfiguration: "MutatingWebhook",
  ValidatingWebhookConfiguration: "ValidatingWebhook",
  HorizontalPodAutoscaler: "Autoscaler",
  PodDisruptionBudget: "DisruptionBudget",
};

/** Kinds that the eye should find first, each in a colour of its own. */
const ROLES: [role: string, kinds: RegExp][] = [
  ["crds", /^CustomResourceDefinition$/],
  ["workloads", /^(Deployment|StatefulSet|DaemonSet|Job|CronJob|Pod)$/],
  ["webhooks", /WebhookConfiguration$|^APIService$/],
];

/** A lane for each operator, and a column for each stage. */
export function orderPicture(order: InstallOrder): Markup {
  const lanes = order.map(
    ({ operator, needs, stages }) => html`<tr>
      <th scope="row">${operator}${needs.length > 0 && html`<small>after ${needs.join(", ")}</small>`}</th>
      ${stages.map((kinds) => html`<td>${kinds.map(box)}</td>`)}
    </tr>`,
  );
  return html`<div class="lanes" role="region" aria-label="Install order" tabindex="0">
      <table>
        <thead><tr><th scope="col">Stage</th>${order[0]?.stages.map((_, at) => html`<th scope="col">${at + 1}</th>`)}</tr></thead>
        <tbody>${lanes}</tbody>
      </table>
    </div>
    <p class="remark">Read it from left to right. An object waits only for what it needs, so lanes run side by side.</p>`;
}

function box({ kind, count }: { kind: string; count: number }): Markup {
  const role = ROLES.find(([, kinds]) => kinds.test(kind))?.[0] ?? "other";
  return html`<span class="box ${role}" title="${kind}">${count > 1 && html`<b>${count}</b> `}${Object.hasOwn(SHORT_NAMES, kind) ? SHORT_NAMES[kind] : kind}</span>`;
}
