import { hookOf, isTestHook } from "../../manifest/hooks.js";
import { isCrd } from "../../manifest/object.js";
import type { Transform } from "../model.js";

/** Marks the objects that run as Helm hooks, and leaves out test hooks. */
export const markHooks: Transform = (rendering, { components, report }) => {
  const charts = new Set(components.filter(({ content }) => content.hooks).map(({ name }) => name));
  const items = rendering.items.flatMap((item) => {
    const { object, operator, place } = item;
    const isFromChart = charts.has(operator);
    if (isTestHook(object)) {
      if (!isFromChart) report({ type: "warning", place, message: "this Helm test hook is left out" });
      return [];
    }
    const hook = isCrd(object) ? undefined : hookOf(object);
    // Outside a chart, an install or upgrade hook is a plain object, as it is to kubectl. Other hooks stay hooks, since
    // a delete hook must never run at install.
    const runsAtInstall = hook?.phases.some((phase) => /-(install|upgrade)$/.test(phase));
    return hook && (isFromChart || !runsAtInstall) ? { ...item, hook } : item;
  });
  return { ...rendering, items };
};
