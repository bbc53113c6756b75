// Template functions whose result comes from outside the chart and its values, and how to give them another result.
import { valueAt, withValueAt } from "../../../base/json.js";
import { isSecret } from "../../../manifest/object.js";
import type { HelmObject } from "../../../tools/helm/output.js";
import { type CallRewrite, type ChartFiles, findCalls, type TemplateCall } from "./template-calls.js";

export interface OutsideInput {
  /** The functions' names, as the source of a regular expression. */
  names: string;
  /** Which of their calls count. By default all do. */
  counts?(call: TemplateCall): boolean;
  /** The rewrite that every render gets, so that the same inputs give the same bytes. */
  fixed?: Omit<CallRewrite, "call">;
  /** The rewrite that gives a call another result. */
  changed: Omit<CallRewrite, "call">;
  /** Follows "the chart calls `name`, which". */
  why: string;
  advice: string;
}

export const FIXED_TIME = "2020-01-01T00:00:00Z";

/** A rewrite of `now`. */
export const clockAt = (time: string) => ({ name: `(toDate "2006-01-02T15:04:05Z07:00" "${time}")` });

const SET_THEM = "Set them in the chart's values, or with a patch.";

const isUnsorted = ({ rest }: TemplateCall) => !/ sortAlpha /.test(rest);

export const OUTSIDE_INPUTS = {
  clock: {
    names: "now",
    fixed: clockAt(FIXED_TIME),
    // Each part of this time differs from the fixed one's, the weekday too.
    changed: clockAt("2037-08-22T19:47:38Z"),
    why: `reads the clock under Helm, and gives ${FIXED_TIME} here`,
    advice: "Set them in the chart's values, or set `volatile: true` to have them made at install time.",
  },
  age: { names: "ago", changed: { pipe: 'printf "1%s"' }, why: "reads the clock", advice: SET_THEM },
  cluster: {
    names: "lookup",
    changed: { pipe: 'default (include "lading.found" 0 | fromJson)' },
    why: "asks the cluster under Helm, and cannot here",
    advice: `If your cluster has what it looks for, Helm would give other results. ${SET_THEM}`,
  },
  dns: {
    names: "getHostByName",
    changed: { pipe: 'default "192.0.2.1"' },
    why: "asks DNS, and finds nothing here",
    advice: SET_THEM,
  },
  number: {
    names: "randInt",
    changed: { pipe: "add 1000 | int" },
    why: "may give another result in the next pull",
    advice: SET_THEM,
  },
  shortText: {
    names: "shuffle|rand(?:Alpha|AlphaNum|Numeric|Ascii|Bytes)",
    // Longer texts differ between any two renders.
    counts: ({ rest }) => /^shuffle |^\w+ [1-3] /.test(rest),
    changed: { pipe: 'printf "%s0"' },
    why: "may give another result in the next pull",
    advice: SET_THEM,
  },
  keyOrder: {
    names: "keys",
    counts: isUnsorted,
    fixed: { pipe: "sortAlpha" },
    changed: { pipe: "sortAlpha | reverse | toStrings" },
    why: "gives a map's keys in no fixed order under Helm, and sorted here",
    advice: "If their order matters, set them with a patch.",
  },
  valueOrder: {
    names: "values",
    counts: isUnsorted,
    changed: { pipe: "rest" },
    why: "gives a map's values in no fixed order",
    advice: SET_THEM,
  },
} satisfies Record<string, OutsideInput>;

export type InputName = keyof typeof OUTSIDE_INPUTS;

/** The calls of each outside input that the chart's templates have. */
export function findOutsideInputs(files: ChartFiles): Map<InputName, TemplateCall[]> {
  const inputs = Object.entries(OUTSIDE_INPUTS) as [InputName, OutsideInput][];
  const calls = findCalls(files, inputs.map(([, { names }]) => names).join("|"));
  const found = inputs.map(([input, { names, counts = () => true }]) => {
    const name = new RegExp(`^(?:${names})$`);
    return [input, calls.filter((call) => name.test(call.name) && counts(call))] as const;
  });
  return new Map(found.filter(([, own]) => own.length > 0));
}

/** It is valid base64, since a chart may decode it. */
const FOUND_TEXT = btoa("found in the cluster");

/** An object for `lookup` to find, with every field and key that the templates which call it might read. */
export function objectToFind(
  files: ChartFiles,
  lookups: readonly TemplateCall[],
  rendered: readonly HelmObject[],
): Record<string, unknown> {
  const text = [...new Set(lookups.map(({ path }) => path))].map((path) => files.get(path)).join("\n");
  const keys = [
    ...[...text.matchAll(/"([\w./-]+)"/g)].map(([, key]) => key),
    ...rendered
      .filter(({ object }) => isSecret(object) || object.kind === "ConfigMap")
      .flatMap(({ object }) => [object.data, object.stringData].flatMap((data) => Object.keys(data ?? {}))),
  ];
  const filled = Object.fromEntries(keys.map((key) => [key, FOUND_TEXT]));
  const metadata = { name: "found", namespace: "found", uid: "found", labels: filled, annotations: filled };
  const object = [...text.matchAll(/\.((?:data|spec|status|metadata)(?:\.\w+)+)/g)]
    .map(([, chain = ""]) => chain.split("."))
    .sort((a, b) => a.length - b.length)
    .reduce<Record<string, unknown>>(
      (all, path) => (valueAt(all, ...path) === undefined ? withValueAt(all, path, FOUND_TEXT) : all),
      { metadata, data: filled, spec: {}, status: {} },
    );
  return { ...object, items: [object] };
}
