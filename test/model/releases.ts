// The project that a sequence installs: the operators a and b in three versions each.
import { cpSync } from "node:fs";
import { cached } from "../../src/base/collections.js";
import { chart, inFolder } from "../support/charts.js";
import { folder } from "../support/files.js";
import { repull } from "../support/project.js";
import { configMap, deployment, namespace, widgetCrd } from "../support/stack.js";

/** Installed once, by a Stack of its own. */
export const WIDGET_CRD = widgetCrd("model");

export const widget = (namespace, name) => ({
  apiVersion: "model.example.com/v1",
  kind: "Widget",
  metadata: { namespace, name },
  spec: {},
});

export const secret = (namespace, name, stringData) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { namespace, name },
  stringData,
});

/** A full project's own CRD. Only users have resources of it. */
export function gadgetCrd(stack) {
  const crd = widgetCrd(stack);
  return {
    ...crd,
    metadata: { name: `gadgets.${stack}.example.com` },
    spec: { ...crd.spec, names: { kind: "Gadget", plural: "gadgets" } },
  };
}

/** Each version changes the first object, and has others that the next version drops. */
export function objectsOf(stack, operator, version) {
  return [
    configMap(stack, `${operator}-main`, { version: `${version}` }),
    configMap(stack, `${operator}-only-${version}`),
    operator === "a"
      ? widget(stack, `a-widget-${version}`)
      : secret(stack, `b-secret-${version}`, { token: `canary-b${version}-token` }),
    ...(operator === "a" ? [secret(stack, "a-secret", { token: `canary-a${version}-token` })] : []),
  ];
}

/** What a full project has beside those. Version 3 has no CRD. */
export function extrasOf(stack, version) {
  return [
    namespace(stack),
    deployment(stack, "manager", `example.invalid/manager:${version}`),
    ...(version < 3 ? [gadgetCrd(stack)] : []),
  ];
}

const PASSWORD = `apiVersion: v1
kind: Secret
metadata: { name: generated }
stringData: { password: {{ randAlphaNum 24 }} }`;

/** Gives a function from pins to the folder of a pulled project. */
export function projectsOf(stack, full) {
  let previous;
  const pulled = new Map();
  async function pullFor(pins) {
    const dir = folder(full ? inFolder(chart({ secret: PASSWORD })) : {});
    // With the lock of an earlier one, the chart is not rendered again.
    if (previous) cpSync(previous, dir, { recursive: true });
    const operators = {
      a: { version: `${pins.a}`, path: "a.yaml" },
      b: { version: `${pins.b}`, path: "b.yaml" },
      ...(full && { c: { volatile: true, namespace: stack, helm: { chart: "chart" } } }),
    };
    previous = await repull(
      dir,
      { name: stack, operators },
      {
        "a.yaml": [...objectsOf(stack, "a", pins.a), ...(full ? extrasOf(stack, pins.a) : [])],
        "b.yaml": objectsOf(stack, "b", pins.b),
      },
    );
    return dir;
  }
  return (pins) => cached(pulled, JSON.stringify(pins), () => pullFor(pins));
}
