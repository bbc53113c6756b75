import { unique } from "../../../base/collections.js";
import { type Activity, ANY, moreActive, ValuesKey } from "./reads.js";

/** A map or a list that a template makes. A list's keys are its indexes. */
export class Collection {
  readonly entries: Map<string, Terms>;

  constructor(
    entries: Iterable<[string, Terms]> = [],
    /** Maps that were merged into it. */
    public merged: Terms = [],
  ) {
    this.entries = new Map();
    for (const [key, value] of entries) this.add(key, value);
  }

  add(key: string, value: Terms): void {
    this.entries.set(key, union(this.entries.get(key) ?? [], value));
  }
}

/** `.Files`, or the content of any of them. */
export const FILES = Symbol("files");

/** One thing that an expression can give. A string is constant text, with `ANY` for each part that is not known. */
export type Term = ValuesKey | Collection | string | typeof FILES;

/** Everything that an expression can give, whichever branches are taken. */
export type Terms = readonly Term[];

export const UNKNOWN: Terms = [ANY];

// The functions here run for every action of every template, so they avoid `flat` and copies where they can.
export function union(...all: Terms[]): Terms {
  const terms = new Set<Term>();
  for (const some of all) for (const term of some) terms.add(term);
  return [...terms];
}

const isCollection = (term: Term) => term instanceof Collection;

/** Whether `tpl` could find actions in this term that are not in the values. */
export const mayBeTemplate = (term: Term) => term === FILES || (typeof term === "string" && term.includes("{{"));

/** The terms, and the maps that were merged into them. */
function withMerged(terms: Terms): Iterable<Term> {
  if (!terms.some(isCollection)) return terms;
  const all = new Set(terms);
  for (const term of all) if (term instanceof Collection) for (const other of term.merged) all.add(other);
  return all;
}

/** The keys that these terms can stand for. */
export function namesOf(terms: Terms): string[] {
  return unique(terms.map((term) => (typeof term === "string" && !term.includes(ANY) ? term : ANY)));
}

export function fieldOf(terms: Terms, name: string): Terms {
  const only = terms.length === 1 ? terms[0] : undefined;
  if (only instanceof ValuesKey) return [only.child(name)];
  if (only === ANY) return UNKNOWN;
  if (only instanceof Collection && only.merged.length === 0 && name !== ANY && !only.entries.has(ANY)) {
    return only.entries.get(name) ?? UNKNOWN;
  }
  const found = [...withMerged(terms)].flatMap((term): Terms => {
    if (term instanceof ValuesKey) return [term.child(name)];
    if (!(term instanceof Collection)) return term === FILES ? [FILES] : UNKNOWN;
    if (name === ANY) return [...term.entries.values()].flat();
    return [...(term.entries.get(name) ?? []), ...(term.entries.get(ANY) ?? [])];
  });
  return found.length > 0 ? unique(found) : UNKNOWN;
}

export function keysOf(terms: Terms): Terms {
  return unique(
    [...withMerged(terms)].flatMap((term) => (term instanceof Collection ? [...term.entries.keys()] : ANY)),
  );
}

/** The terms, and all that is in them at any depth. */
export function contentsOf(terms: Terms): Iterable<Term> {
  if (!terms.some(isCollection)) return terms;
  const all = new Set(terms);
  for (const term of all) {
    if (term instanceof Collection) for (const inner of [term.merged, ...term.entries.values()].flat()) all.add(inner);
  }
  return all;
}

export function markUsed(terms: Terms, activity: Activity): void {
  for (const term of contentsOf(terms)) if (term instanceof ValuesKey) term.used = moreActive(term.used, activity);
}

export function markTested(terms: Terms, activity: Activity): void {
  for (const term of withMerged(terms)) if (term instanceof ValuesKey) term.tested = moreActive(term.tested, activity);
}

/** Records that `value` is written into `target`, a key of `.Values`. */
export function copyInto(target: ValuesKey, value: Terms, above: readonly Term[] = []): void {
  target.isModified = true;
  for (const term of withMerged(value)) {
    if (term instanceof ValuesKey) term.copiedTo.add(target);
    if (!(term instanceof Collection) || above.includes(term)) continue;
    for (const [name, inner] of term.entries) copyInto(target.child(name), inner, [...above, term]);
  }
}

/** Text that is the same for terms with the same content. */
export function fingerprintOf(terms: Terms): string {
  const seen = new Map<Collection, number>();
  function write(term: Term): string {
    if (!(term instanceof Collection)) return term instanceof ValuesKey ? term.id : `"${String(term)}"`;
    if (seen.has(term)) return `#${seen.get(term)}`;
    seen.set(term, seen.size);
    let text = "{";
    for (const [key, value] of term.entries) text += `${key}:${writeAll(value)}`;
    return `${text};${writeAll(term.merged)}}`;
  }
  function writeAll(some: Terms): string {
    let text = "";
    for (const term of some) text += `${write(term)},`;
    return text;
  }
  return writeAll(terms);
}
