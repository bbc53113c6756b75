import { exactInteger, listAt, type Path, recordAt, valueAt, withValueAt } from "../../base/json.js";
import type { Values } from "../../sources/helm/values/layers.js";

/** The values with one more, as Helm's `--set` gives it, or with `isText` its `--set-string`. */
export function withSetValue(
  values: Values,
  name: string,
  written: string | readonly string[],
  isText: boolean,
): Values {
  const items = typeof written === "string" ? /^\{(.*)\}$/s.exec(written)?.[1]?.split(/(?<!\\),/) : written;
  const scalar = (text: string) => (isText ? text : typed(text));
  return setAt(values, stepsOf(name), items ? items.map(scalar) : scalar(`${written}`)) as Values;
}

/** As Helm's `--set-file` gives it. */
export const withValueFromText = (values: Values, name: string, text: string) =>
  setAt(values, stepsOf(name), text) as Values;

function stepsOf(name: string): Path {
  return [...name.matchAll(/\[(\d{1,4})\]|((?:\\.|[^.[\\])+)/g)].map(([, index, key = ""]) =>
    index === undefined ? key.replace(/\\(.)/g, "$1") : Number(index),
  );
}

function typed(text: string): unknown {
  const word = text.toLowerCase();
  if (word === "null") return null;
  if (word === "true" || word === "false") return word === "true";
  return /^(0|-?[1-9]\d{0,17})$/.test(text) ? exactInteger(BigInt(text)) : text;
}

function setAt(parent: unknown, [step, ...rest]: Path, value: unknown): unknown {
  if (step === undefined) return value;
  if (typeof step === "string") return withValueAt(recordAt(parent), [step], setAt(valueAt(parent, step), rest, value));
  const list = listAt(parent);
  return Array.from({ length: Math.max(list.length, step + 1) }, (_, at) =>
    at === step ? setAt(list[at], rest, value) : (list[at] ?? null),
  );
}
