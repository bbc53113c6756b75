import { groupBy } from "../../base/collections.js";
import { lineAt, listSome } from "../../base/text.js";

/** Template functions whose result can be the same in two renders, but different on another day or in a cluster. */
const NONDETERMINISTIC: Record<string, { call: RegExp; why: string }> = {
  now: { call: /(?:now|ago)\b/, why: "reads the clock" },
  lookup: { call: /lookup\b/, why: "asks the cluster, and finds nothing here" },
  getHostByName: { call: /getHostByName\b/, why: "asks DNS, and finds nothing here" },
  random: { call: /(?:randInt|shuffle)\b|rand[A-Z]\w+\s+[1-3]\b/, why: "may give the same result twice by chance" },
  order: { call: /(?:keys|values)\b(?![\s\S]*sortAlpha)/, why: "gives a map's content in no fixed order" },
};

const ACTION = /\{\{[\s\S]*?\}\}/g;
const NOT_CODE = /\/\*[\s\S]*?(?:\*\/|$)|"(?:[^"\\\n]|\\.)*"|`[^`]*`/g;

/** One warning for each such function that the chart's templates call, and whether one of them reads the clock. */
export function findNondeterministicCalls(files: ReadonlyMap<string, Buffer>): {
  warnings: string[];
  readsClock: boolean;
} {
  const kinds = Object.entries(NONDETERMINISTIC).map(([kind, { call, why }]) => ({
    kind,
    why,
    // After a dot or a dollar sign the word is a field or a variable.
    call: new RegExp(`(?<![\\w.$])(?:${call.source})`),
  }));
  const templates = [...files].filter(([path]) => /(^|\/)templates\/(?!tests?\/|NOTES\.txt)/.test(path));
  const calls = templates.flatMap(([path, bytes]) => {
    const text = bytes.toString();
    // The search stops at the last `}}`. Otherwise each unclosed `{{` would be scanned to the end of the file.
    const actions = [...text.slice(0, text.lastIndexOf("}}") + 2).matchAll(ACTION)];
    return actions.flatMap(({ 0: action, index }) => {
      const code = action.replace(NOT_CODE, '""');
      return kinds.flatMap(({ kind, why, call }) => {
        const name = call.exec(code)?.[0].split(/\s/)[0];
        return name ? [{ kind, what: `\`${name}\`, which ${why}`, place: `${path}:${lineAt(text, index)}` }] : [];
      });
    });
  });
  const warnings = [...groupBy(calls, ({ what }) => what)].map(([what, all]) => {
    const places = all.map(({ place }) => place);
    return `the chart calls ${what} (${listSome(places, 2)})`;
  });
  return { warnings, readsClock: calls.some(({ kind }) => kind === "now") };
}
