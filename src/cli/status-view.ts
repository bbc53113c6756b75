import { plural } from "../base/text.js";
import type { OperatorStatus, Status } from "../operations/status.js";
import { drawChange } from "./plan-view.js";
import { bold, dim, green, type Line, red, type Styled, table, yellow } from "./terminal.js";

export function versionCell({ installed, version, pendingVersion }: OperatorStatus): string {
  if (!installed) return "not installed";
  return pendingVersion && pendingVersion !== version
    ? `${version ?? "none"} → ${pendingVersion}`
    : (version ?? "local");
}

function checkoutCell({ matchesCheckout, pinnedVersion, version }: OperatorStatus): string | Styled {
  if (matchesCheckout === undefined) return "";
  if (matchesCheckout) return green("matches");
  return yellow(pinnedVersion && pinnedVersion !== version ? `pins ${pinnedVersion}` : "differs");
}

export function drawStatus(status: Status): Line[] {
  const { stack, environment, cluster, operators, matchesCheckout } = status;
  const rows = operators.map((operator) => [
    operator.name,
    versionCell(operator),
    operator.ready ? green("yes") : red("no"),
    operator.drift.length > 0 ? yellow(plural(operator.drift.length, "object")) : "none",
    checkoutCell(operator),
  ]);
  const details = operators.flatMap(({ name, notReady, drift }): Line[] =>
    notReady.length + drift.length === 0
      ? []
      : ["", bold(name), ...notReady.slice(0, 10).map((why) => `  not ready: ${why}`), ...drift.flatMap(drawChange)],
  );
  const verdict = matchesCheckout
    ? green("The cluster runs what this checkout pins.")
    : yellow("The cluster does not run what this checkout pins. `lading plan` shows the difference.");
  return [
    [
      bold(`Stack ${stack}`),
      environment ? `, environment ${environment}, ` : " ",
      `on ${cluster.name} (${cluster.server})`,
    ],
    status.inForce ? `Revision ${status.currentRevision} is in force.` : yellow(`Not in force: ${status.reason}`),
    "",
    ...table([
      ["OPERATOR", "VERSION", "READY", "DRIFT", matchesCheckout === undefined ? "" : "CHECKOUT"].map(dim),
      ...rows,
    ]),
    ...details,
    ...(matchesCheckout === undefined ? [] : ["", verdict]),
    ...(status.generatedDrift.length > 0
      ? ["", yellow("The cluster's CRDs differ from those that the code was generated from:")]
      : []),
    ...status.generatedDrift.map(({ crd, reason }) => `  ${crd}: ${reason}`),
  ];
}
