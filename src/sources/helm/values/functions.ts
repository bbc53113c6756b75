import { type Activity, ANY, ValuesKey } from "./reads.js";
import {
  Collection,
  copyInto,
  fieldOf,
  markTested,
  markUsed,
  mayBeTemplate,
  namesOf,
  type Terms,
  UNKNOWN,
  union,
} from "./terms.js";

type Model = (args: Terms[], activity: Activity) => Terms;

const MAX_TEXTS = 32;

const listOf = (items: Terms): Terms => [new Collection([[ANY, items]])];
const lookUp = (terms: Terms, keys: Terms): Terms => union(...namesOf(keys).map((name) => fieldOf(terms, name)));
function testAll(args: Terms[], activity: Activity): void {
  for (const arg of args) markTested(arg, activity);
}

const test: Model = (args, activity) => {
  testAll(args, activity);
  return UNKNOWN;
};

const anyArgument: Model = (args, activity) => {
  testAll(args, activity);
  return union(...args);
};

/** A value keeps its identity as YAML or JSON text, since charts often parse that text again. */
const lastArgument: Model = (args, activity) => {
  for (const arg of args.slice(0, -1)) markUsed(arg, activity);
  return args.at(-1) ?? UNKNOWN;
};

/** A changed copy of a value is unknown as text, but holds what the value held. */
const reformat: Model = (args, activity) =>
  union(lastArgument(args, activity).map((term) => (typeof term === "string" && !mayBeTemplate(term) ? ANY : term)));

const index: Model = ([terms = [], ...keys], activity) => {
  testAll(keys, activity);
  return keys.reduce(lookUp, terms);
};

const merge: Model = ([targets = [], ...sources]) => {
  for (const target of targets) {
    if (target instanceof Collection) target.merged = union(target.merged, ...sources);
    else if (target instanceof ValuesKey) copyInto(target, sources.flat());
  }
  return union(targets, ...sources);
};

const set: Model = ([targets = [], keys = [], value = []], activity) => {
  markTested(keys, activity);
  for (const target of targets) {
    for (const name of namesOf(keys)) {
      if (target instanceof Collection) target.add(name, value);
      else if (target instanceof ValuesKey) copyInto(target.child(name), value);
    }
  }
  // A map that was parsed from unknown text cannot be followed any further.
  if (targets.includes(ANY)) markUsed(value, activity);
  return targets;
};

const dict: Model = (args, activity) => {
  const made = [new Collection()];
  for (let at = 0; at < args.length; at += 2) set([made, args[at] ?? [], args[at + 1] ?? UNKNOWN], activity);
  return made;
};

/** Constant text is followed, since it names templates and keys. */
function concatenate(parts: Terms[]): Terms {
  return parts.reduce<string[]>(
    (starts, part) => {
      const ends = union(part.map((term) => (typeof term === "string" ? term : ANY)));
      const texts = starts.flatMap((start) => ends.map((end) => `${start}${String(end)}`));
      return texts.length > MAX_TEXTS ? [ANY] : texts;
    },
    [""],
  );
}

const printf: Model = ([formats = [], ...args], activity) => {
  markUsed([formats, ...args].flat(), activity);
  function fill(format: string): Terms {
    const isPlain = !/%[^sdv]/.test(format);
    const pieces = format.split(/(%[^a-z%]*[a-z%])/i);
    return concatenate(pieces.map((piece, at) => (at % 2 === 0 ? [piece] : (isPlain && args[at >> 1]) || UNKNOWN)));
  }
  return union(...formats.map((format) => (typeof format === "string" ? fill(format) : UNKNOWN)));
};

/** By the functions' names. Each also stands for its variant with `must`. */
const MODELS: Record<string, Model> = {
  "not empty len kindIs kindOf typeIs typeOf typeIsLike all any": test,
  "default coalesce and or": anyArgument,
  "toYaml toYamlPretty toJson toPrettyJson toRawJson fromYaml fromYamlArray fromJson fromJsonArray toString":
    lastArgument,
  "indent nindent trim": reformat,
  "index get": index,
  "merge mergeOverwrite": merge,
  set,
  dict,
  printf,
  print(args, activity) {
    markUsed(args.flat(), activity);
    return concatenate(args);
  },
  required: (args, activity) => anyArgument([lastArgument(args, activity)], activity),
  ternary(args, activity) {
    testAll(args.slice(2), activity);
    return union(...args.slice(0, 2));
  },
  hasKey: (args, activity) => test([index(args, activity)], activity),
  keys: (args, activity) => test([...args, fieldOf(args.flat(), ANY)], activity),
  dig(args, activity) {
    const found = index([args.at(-1) ?? [], ...args.slice(0, -2)], activity);
    return anyArgument([found, args.at(-2) ?? []], activity);
  },
  pluck: ([keys = [], ...maps], activity) => listOf(index([maps.flat(), keys], activity)),
  pick: ([terms = [], ...keys], activity) => [
    new Collection(namesOf(keys.flat()).map((name) => [name, index([terms, [name]], activity)])),
  ],
  "omit unset"([terms = [], ...keys], activity) {
    testAll(keys, activity);
    return terms;
  },
  deepCopy: ([terms = []]) => terms.map((term) => (term instanceof Collection ? new Collection([], [term]) : term)),
  "list tuple": (args) => [new Collection(args.map((item, at) => [String(at), item]))],
  "append prepend push": ([items = [], item = []], activity) =>
    listOf(union(fieldOf(anyArgument([items], activity), ANY), item)),
  "concat values compact uniq rest initial reverse": (args, activity) =>
    listOf(fieldOf(anyArgument(args, activity), ANY)),
  "first last": (args, activity) => fieldOf(anyArgument(args, activity), ANY),
};

const BY_NAME = new Map(
  Object.entries(MODELS).flatMap(([names, model]) => names.split(" ").map((name) => [name, model] as const)),
);

/** What a function of Go, Sprig or Helm can return. One without a model counts as using the whole of its arguments. */
export function callFunction(name: string, args: Terms[], activity: Activity): Terms {
  const model = BY_NAME.get(name.startsWith("must") ? name.charAt(4).toLowerCase() + name.slice(5) : name);
  if (model) return model(args, activity);
  const all = union(...args);
  markUsed(all, activity);
  return all.some(mayBeTemplate) ? union(UNKNOWN, all.filter(mayBeTemplate)) : UNKNOWN;
}
