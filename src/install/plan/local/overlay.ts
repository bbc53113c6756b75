import { unique } from "../../../base/collections.js";
import { isRecord, listAt, sameJson, textAt, valueAt } from "../../../base/json.js";
import { nanosOf } from "../../../manifest/quantity.js";
import { STRING_MAPS } from "../../apply/body.js";

export interface OverlayRules {
  /** The server normalises the values of built-in kinds. A custom resource is stored as it is written. */
  isBuiltin: boolean;
  /** No earlier manifest is known. */
  isAdoption: boolean;
}

interface Sides {
  live: unknown;
  body: unknown;
  previous: unknown;
  /** The value's key in its map. */
  name: string;
}

/** The fields whose values, or whose maps' values, are quantities. */
const QUANTITIES =
  /^(limits|requests|hard|capacity|overhead|podFixed|sizeLimit|divisor|averageValue|default|defaultRequest|max|min)$/;

/**
 * A value that an apply sets whole, as the server would store it. What the live value has beyond both the body and the
 * previous body is taken for a default, and stays.
 */
export function overlay({ live, body, previous, name }: Sides, rules: OverlayRules, parent = ""): unknown {
  if (rules.isBuiltin && !STRING_MAPS.test(parent) && isStoredAs(body, live, previous, rules)) return live;
  if (rules.isBuiltin && [name, parent].some((key) => QUANTITIES.test(key)) && isSameQuantity(body, live)) return live;
  if (Array.isArray(body) && Array.isArray(live)) {
    const earlier = listAt(previous);
    return body.map((item, index) => {
      const at = counterpartOf(item, index, body, earlier.length === live.length ? earlier : live);
      return overlay({ live: live[at], body: item, previous: earlier[at], name: "" }, rules);
    });
  }
  if (!isRecord(body) || !isRecord(live)) return body;
  const isText = (value: unknown) => typeof value === "string";
  const hasDefaults = !(STRING_MAPS.test(name) && Object.values(live).every(isText)) || Object.keys(body).length === 0;
  const entries = unique([live, body].flatMap(Object.keys)).map((key) => {
    const [was, wanted, before] = [live, body, previous].map((map) => valueAt(map, key));
    if (wanted !== undefined)
      return [key, overlay({ live: was, body: wanted, previous: before, name: key }, rules, name)];
    return [key, hasDefaults && before === undefined ? was : undefined];
  });
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** Whether the body has an empty value, for which the server has stored nothing or its default. */
function isStoredAs(body: unknown, live: unknown, previous: unknown, { isAdoption }: OverlayRules): boolean {
  if (sameJson(body, [])) return live === undefined;
  if (body === "") return live === undefined || isAdoption || previous === "";
  // Some fields do store a `false` or a zero, so one that is new to the manifest counts as a change.
  return (
    live === undefined &&
    (body === false || body === 0 || sameJson(body, {})) &&
    (isAdoption || sameJson(previous, body))
  );
}

function isSameQuantity(a: unknown, b: unknown): boolean {
  const [first, second] = [a, b].map((value) => (typeof value === "object" ? undefined : nanosOf(`${value}`)));
  return first !== undefined && first === second;
}

/** The index in `others` of the item that this one takes the place of, or -1. */
function counterpartOf(item: unknown, index: number, list: readonly unknown[], others: readonly unknown[]): number {
  const name = textAt(item, "name");
  const isSame = (other: unknown) => sameJson(other, item) || (name !== undefined && textAt(other, "name") === name);
  if (isSame(others[index])) return index;
  const found = others.findIndex(isSame);
  return found === -1 && list.length === others.length ? index : found;
}
