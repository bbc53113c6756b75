import { mapLimited } from "../../base/concurrency.js";
import type { ObjectRef } from "../../base/errors.js";
import { canonicalJson } from "../../base/json.js";
import type { Inventory } from "../../install/inventory.js";
import { needsWrite, type Step } from "../../install/model.js";
import type { Cluster } from "../../kube/cluster.js";
import { groupKindOf } from "../../manifest/object.js";
import type { Stack } from "../../stack/api/stack.js";
import type { Log } from "../observability/log.js";
import { type Mark, markOf, ObjectWatches } from "./watches.js";

/** A change that leaves a Stack's own fields alone is all but surely another's business, and is checked this late. */
const LEISURE_MILLISECONDS = 300_000;
/** An object that keeps drifting is looked at promptly this often, and then at doubling gaps. */
const PROMPT_LOOKS = 5;
const CALM_MILLISECONDS = 60_000;

/** An object as it was last found or left. */
interface Expected {
  ref: ObjectRef;
  operator: string;
  /** Absent if the object was. */
  mark: Mark | undefined;
  looks: number;
  notBefore: number;
}

interface Baseline {
  key: string;
  objects: Map<string, Expected>;
  /** The objects that may differ, and since when. */
  touched: Map<string, number>;
}

const keyOf = ({ metadata, status }: Stack) => `${metadata.uid} ${status?.currentRevision}`;

/** Tells, from metadata alone, which objects of which Stacks are worth a plan. It holds nothing of their content. */
export class DriftTracker {
  readonly #baselines = new Map<string, Baseline>();
  readonly #members: ObjectWatches;

  /** `onTouched` is told of a Stack for which `dueIn` may have changed. */
  constructor(cluster: Cluster, signal: AbortSignal, log: Log, onTouched: (stack: string) => void) {
    this.#members = new ObjectWatches(cluster, signal, log, (groupKind, only) => {
      for (const [name, { objects, touched }] of this.#baselines) {
        const ofKind = () => [...objects].flatMap(([id, { ref }]) => (groupKindOf(ref) === groupKind ? id : []));
        const ids = only === undefined ? ofKind() : objects.has(only) ? [only] : [];
        for (const id of ids) if (!touched.has(id)) touched.set(id, performance.now());
        if (ids.length > 0) onTouched(name);
      }
    });
  }

  isTracking(stack: Stack): boolean {
    return this.#baselines.get(stack.metadata.name ?? "")?.key === keyOf(stack);
  }

  /** Expects each object as these steps found or left it, and the others as before, or else as the inventory has them. */
  track(stack: Stack, { entries }: Inventory, steps: readonly Step[] = []): void {
    const name = stack.metadata.name ?? "";
    const before = this.isTracking(stack) ? this.#baselines.get(name) : undefined;
    const planned = new Map(steps.map((step) => [step.item.id, step]));
    const baseline: Baseline = { key: keyOf(stack), objects: new Map(), touched: new Map() };
    for (const [id, { ref, operator, seen, hook, kept }] of entries) {
      if (hook || kept) continue;
      const [step, old] = [planned.get(id), before?.objects.get(id)];
      let mark = step ? step.live && markOf(step.live) : old ? old.mark : seen && { whole: canonicalJson(seen) };
      // Whoever undoes drift that was only reported touches none of the fields that the Stack still has.
      if (mark && step && needsWrite(step) && !step.change.outcome) mark = { whole: mark.whole };
      baseline.objects.set(id, { looks: 0, notBefore: 0, ...old, ref, operator, mark });
      const since = step || !old ? performance.now() : before?.touched.get(id);
      if (since !== undefined) baseline.touched.set(id, since);
    }
    this.#baselines.set(name, baseline);
    this.#cover();
  }

  forget(name: string): void {
    if (this.#baselines.delete(name)) this.#cover();
  }

  /** In how many milliseconds one of the Stack's objects needs a look, if any does. */
  dueIn(name: string): number | undefined {
    const times = this.#suspects(name).map(({ due }) => due);
    return times.length > 0 ? Math.max(times.reduce((a, b) => Math.min(a, b)) - performance.now(), 0) : undefined;
  }

  /** The components with an object that is due for a look and, by the server's own word, is not as expected. */
  async suspectedComponents(name: string, signal: AbortSignal): Promise<string[]> {
    const touched = this.#baselines.get(name)?.touched;
    const now = performance.now();
    const ripe = this.#suspects(name).filter(({ due }) => due <= now);
    const found = await mapLimited(ripe, 8, async ({ id, expected, since }) => {
      // It comes off first, so that an event during the read puts it back.
      touched?.delete(id);
      const live = await this.#members.read(expected.ref, signal).catch(() => ({ whole: "unreadable" }));
      if (live?.whole === expected.mark?.whole) return [];
      // The watch is behind, and its next event brings the object up again.
      if (isOthersChange(expected.mark, live) && now < since + LEISURE_MILLISECONDS) return [];
      touched?.set(id, since);
      expected.looks = now > expected.notBefore + CALM_MILLISECONDS ? 1 : expected.looks + 1;
      const excess = expected.looks - PROMPT_LOOKS;
      expected.notBefore = now + (excess < 0 ? 0 : Math.min(1000 * 2 ** excess, LEISURE_MILLISECONDS));
      return expected.operator;
    });
    return [...new Set(found.flat())];
  }

  /** Whether someone changes this object back as often as it is repaired. */
  isContested(name: string, id: string): boolean {
    return (this.#baselines.get(name)?.objects.get(id)?.looks ?? 0) >= PROMPT_LOOKS;
  }

  #suspects(name: string): { id: string; expected: Expected; since: number; due: number }[] {
    const baseline = this.#baselines.get(name);
    return [...(baseline?.touched ?? [])].flatMap(([id, since]) => {
      const expected = baseline?.objects.get(id);
      const last = expected ? this.#members.last(expected.ref) : "unknown";
      if (!expected || last === "unknown") return [];
      if (last?.whole !== expected.mark?.whole) {
        const due = isOthersChange(expected.mark, last) ? since + LEISURE_MILLISECONDS : expected.notBefore;
        return { id, expected, since, due };
      }
      baseline?.touched.delete(id);
      return [];
    });
  }

  #cover(): void {
    this.#members.cover(
      [...this.#baselines.values()].flatMap(({ objects }) => [...objects.values()].map(({ ref }) => ref)),
    );
  }
}

function isOthersChange(expected: Mark | undefined, found: Mark | undefined): boolean {
  return expected?.share !== undefined && expected.share === found?.share;
}
