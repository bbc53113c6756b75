import { diffArrays } from "diff";
import { unique } from "../../../base/collections.js";
import { describeObject } from "../../../base/errors.js";
import { stringifyJson } from "../../../base/json.js";
import { plural, shorten } from "../../../base/text.js";
import type { Change, FieldChange } from "../../../install/change.js";
import { dim, green, type Line, red, yellow } from "../../terminal.js";
import { ACTIONS } from "./actions.js";

const MOST_FIELDS = 20;
const MOST_LINES = 10;
/** With its indent and its sign, a value or a path then fits 80 columns. */
const WIDEST_VALUE = 70;

/** With `all`, nothing is left out. */
export function drawChange(change: Change, all = false): Line[] {
  const { sign, paint } = ACTIONS[change.action];
  const tags = [change.drift && "drift", change.restarts && "restarts", change.unresolved && "unresolved"].filter(
    Boolean,
  );
  const every = change.fields ?? [];
  const fields = every.filter(
    ({ path }) => all || change.kind !== "CustomResourceDefinition" || !path.endsWith(".description"),
  );
  const shown = all ? fields : fields.slice(0, MOST_FIELDS);
  const rest = [
    fields.length > shown.length && plural(fields.length - shown.length, "more field"),
    every.length > fields.length && plural(every.length - fields.length, "description"),
  ].filter(Boolean);
  const managers = unique(change.changedBy?.map(({ manager }) => manager) ?? []);
  return [
    [
      paint(`  ${sign} ${change.action.padEnd(9)} `),
      describeObject(change),
      yellow(tags.map((tag) => ` (${tag})`).join("")),
    ],
    ...(managers.length > 0 ? [dim(`      changed by ${managers.join(" and ")}`)] : []),
    ...(change.notes ?? []).map((note) => dim(`      ${all ? note : shorten(note, 400)}`)),
    ...shown.flatMap((field) => drawField(field, all)),
    ...(rest.length > 0 ? [dim(`      not shown without --all: ${rest.join(" and ")}`)] : []),
    ...(change.comparedLocally && shown.some(mayGetDefault)
      ? [dim("      a default may take the place of a field that is removed")]
      : []),
  ];
}

const mayGetDefault = ({ path, before, after }: FieldChange) =>
  after === undefined &&
  typeof before !== "object" &&
  !/(^|\.)(metadata|data|stringData)[.[]|openAPIV3Schema/.test(path);

/** A path that is too long for a line is broken before a dot. */
function drawPath(path: string, widest: number): string {
  const short = path.includes("openAPIV3Schema")
    ? path.replace(".schema.openAPIV3Schema", "").replace(/\.properties(?=[.[])/g, "")
    : path;
  const at = short.length > widest ? short.lastIndexOf(".", widest) : -1;
  return at > 0 ? `${short.slice(0, at)}\n        ${drawPath(short.slice(at), widest)}` : short;
}

export function drawField({ path, before, after, isUnknown }: FieldChange, all = false): Line[] {
  const widest = all ? Infinity : WIDEST_VALUE;
  const name = `      ${drawPath(path, widest)}: `;
  if (isUnknown) return [[name, yellow("unknown")]];
  if (typeof before === "string" && typeof after === "string" && `${before}${after}`.includes("\n"))
    return [name, ...drawLines(before.split("\n"), after.split("\n"), all)];
  if (Array.isArray(before) && Array.isArray(after) && stringifyJson([before, after]).length > WIDEST_VALUE * 2) {
    const [was, is] = [before, after].map((list) => list.map((entry) => stringifyJson(entry))) as [string[], string[]];
    return [name, ...drawLines(was, is, all)];
  }
  const [was, is] = [before, after].map((value) => (value === undefined ? "" : stringifyJson(value)));
  if (!was || !is) return [[name, was ? red(`- ${shorten(was, widest)}`) : green(`+ ${shorten(is ?? "", widest)}`)]];
  // Long values are shown from just before their first difference.
  const common = [...was].findIndex((character, index) => character !== is[index]);
  const from = Math.max(was.length, is.length) > widest && common > WIDEST_VALUE / 2 ? common - 20 : 0;
  const cut = (text: string) => shorten(from > 0 ? `…${text.slice(from)}` : text, widest);
  return [[name, red(cut(was)), " → ", green(cut(is))]];
}

/** The lines of a text, or the entries of a list, that were removed or added, in their order. */
function drawLines(before: string[], after: string[], all: boolean): Line[] {
  const lines = diffArrays(before, after).flatMap(({ added, removed, value }) =>
    added || removed
      ? value.map((line) =>
          (added ? green : red)(`        ${added ? "+" : "-"} ${all ? line : shorten(line, WIDEST_VALUE)}`),
        )
      : [],
  );
  const rest = lines.length - MOST_LINES;
  return rest > 0 && !all ? [...lines.slice(0, MOST_LINES), dim(`        and ${plural(rest, "more line")}`)] : lines;
}
