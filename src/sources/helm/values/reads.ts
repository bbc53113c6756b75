import { cached } from "../../../base/collections.js";
import type { Path } from "../../../base/json.js";

/** A key or a list index that is not known before rendering. */
export const ANY = "\0";

/** `dormant` is in a branch that the present values do not take. */
export type Activity = "active" | "dormant";

/** A path below `.Values`, and what the templates do with the value there. Together these form a tree. */
export class ValuesKey {
  readonly children = new Map<string, ValuesKey>();
  /** The value is printed or passed to a function, with all that is below it. */
  used: Activity | undefined;
  /** Only whether it is set, its type or its length matters. */
  tested: Activity | undefined;
  /** The value is also visible at these keys, through `global`, `merge` or `set`. */
  readonly copiedTo = new Set<ValuesKey>();
  /** Whether a template writes to this key. */
  isModified = false;
  /** Whether this is the `.Values` of a chart or a subchart. */
  isChartRoot = false;
  readonly path: readonly string[];
  readonly id: string;

  constructor(
    readonly parent?: ValuesKey,
    name = "",
  ) {
    this.path = parent ? [...parent.path, name] : [];
    this.id = JSON.stringify(this.path);
  }

  child(name: string): ValuesKey {
    return cached(this.children, name, () => new ValuesKey(this, name));
  }
}

/** How the templates can read one value. */
export interface Reading {
  /** Set if a template reads the value itself, something in it, or the whole of a map that holds it. */
  direct: Activity | undefined;
  /** Not only as one of all the entries of a map, which a template may filter by their keys. */
  isNamed: boolean;
  /** A template uses the value with all that is below it, as `toYaml` does. */
  isUsedWhole: boolean;
  /** A template takes all of `.Values`, or a key of it with a computed name. That says little about any one value. */
  isIndirect: boolean;
  /** A template tests a map that holds the value, so its mere presence may matter. */
  isInTestedMap: boolean;
}

const MAX_COPIES = 4;

export function readingOf(root: ValuesKey, path: Path): Reading {
  const reading: Reading = {
    direct: undefined,
    isNamed: false,
    isUsedWhole: false,
    isIndirect: false,
    isInTestedMap: false,
  };
  /** Where the value is visible, and the keys whose copying put it there. It grows while it is iterated. */
  const places = new Map([["", { path, through: [] as ValuesKey[] }]]);
  for (const { path, through } of places.values()) {
    const visit = (key: ValuesKey, depth: number, isIndirect: boolean): void => {
      const step = path[depth];
      const activity = step === undefined ? activityWithin(key) : key.used;
      if (activity && (isIndirect || (key.isChartRoot && step !== undefined))) reading.isIndirect = true;
      else if (activity) {
        reading.direct = moreActive(reading.direct, activity);
        reading.isNamed ||= key.path.at(-1) !== ANY;
        reading.isUsedWhole ||= key.used !== undefined && !key.isChartRoot;
      }
      for (const copy of through.includes(key) || through.length === MAX_COPIES ? [] : key.copiedTo) {
        const copied = [...copy.path, ...path.slice(depth)];
        cached(places, JSON.stringify(copied), () => ({ path: copied, through: [...through, key] }));
      }
      if (step === undefined) return;
      reading.isInTestedMap ||= key.tested !== undefined;
      for (const name of step === ANY ? key.children.keys() : [String(step), ANY]) {
        const child = key.children.get(name);
        if (child) visit(child, depth + 1, name === ANY && (isIndirect || key.isChartRoot));
      }
    };
    visit(root, 0, false);
  }
  return reading;
}

export function moreActive(a: Activity | undefined, b: Activity | undefined): Activity | undefined {
  return a === "active" ? a : (b ?? a);
}

function activityWithin(key: ValuesKey): Activity | undefined {
  return [...key.children.values()].map(activityWithin).reduce(moreActive, moreActive(key.used, key.tested));
}

/** Every key in the tree, parents first. */
export function allKeys(key: ValuesKey): ValuesKey[] {
  return [key, ...[...key.children.values()].flatMap(allKeys)];
}
