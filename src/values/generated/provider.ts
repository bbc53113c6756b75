import { groupBy, sortBy, unique } from "../../base/collections.js";
import { sha256 } from "../../base/digest.js";
import { describeObject, LadingError } from "../../base/errors.js";
import type { Report } from "../../base/events.js";
import { canonicalJson, formatPath, withValueAt } from "../../base/json.js";
import { listSome } from "../../base/text.js";
import { isSecret } from "../../manifest/object.js";
import { CHECKSUM, fillPlaceholder } from "../../manifest/placeholders.js";
import type { NamedComponent } from "../../project/component.js";
import type { RenderedObject } from "../../render/model.js";
import { readPending, type StackRun, writePending } from "../../stack/storage/pending-values.js";
import type { Making } from "./generate.js";
import { readSlots, type Slot } from "./read-live.js";

export { forgetVolatile } from "../../stack/storage/pending-values.js";

export interface VolatileRequest extends StackRun {
  items: readonly RenderedObject[];
  components: readonly NamedComponent[];
  /** Keeps what is made until `forgetVolatile`. It needs the Lease, and is false for a plan, which writes nothing. */
  persist: boolean;
  report?: Report | undefined;
}

/** The items with real values for their placeholders: those that the cluster has, and for the rest new ones that fit. */
export async function fillVolatile(request: VolatileRequest): Promise<RenderedObject[]> {
  const filled = new Map<RenderedObject, RenderedObject>();
  for (const { name, content } of request.components) {
    if (!content.chart) continue;
    const items = request.items.filter((item) => item.operator === name);
    const slots = await readSlots(request.cluster, items, content.namespace ?? "default", request.signal);
    const values = await settleValues(request, name, content.chart, slots);
    const byItem = groupBy(slots, ({ item }) => item);
    const fill = (item: RenderedObject, checksum: string) =>
      fillItem(item, byItem.get(item), values.set(CHECKSUM, checksum));
    const checksum = checksumOf(items.map((item) => fill(item, "")));
    for (const item of byItem.keys()) filled.set(item, fill(item, checksum));
  }
  return request.items.map((item) => filled.get(item) ?? item);
}

function fillItem(
  item: RenderedObject,
  slots: readonly Slot[] | undefined,
  values: ReadonlyMap<string, string>,
): RenderedObject {
  if (!slots) return item;
  const object = slots.reduce((so, { path, placeholder, values: own }) => {
    // What a Secret holds is never written over. A copy elsewhere, such as a `caBundle`, follows the Secret.
    const valueNamed = (name: string) => (isSecret(so) ? own.get(name) : undefined) ?? values.get(name) ?? "";
    return withValueAt(so, path, fillPlaceholder(placeholder, valueNamed));
  }, item.object);
  return { ...item, object, sensitivePaths: slots.map(({ path }) => path) };
}

/** A chart's checksum is there to restart pods when their configuration changes. One that was kept never would. */
function checksumOf(items: readonly RenderedObject[]): string {
  const configuration = items.filter(({ object, hook }) => !hook && (isSecret(object) || object.kind === "ConfigMap"));
  const contents = sortBy(configuration, ({ id }) => id).map(({ object }) => [object.data, object.stringData]);
  return sha256(canonicalJson(contents));
}

/** Whether the object is there after an install, so that a value's absence from it means something. */
function lasts({ hook, object }: RenderedObject): boolean {
  if (!hook) return true;
  const isInstalled = hook.phases.some((phase) => phase.endsWith("-install"));
  return isSecret(object) && isInstalled && !hook.deletePolicies.includes("hook-succeeded");
}

function namesIn(slots: readonly Slot[]): string[] {
  const names = slots.flatMap(({ placeholder }) => placeholder.variables.map(({ name }) => name));
  return unique(names).filter((name) => name !== CHECKSUM);
}

async function settleValues(
  request: VolatileRequest,
  operator: string,
  chart: Making["chart"],
  slots: readonly Slot[],
): Promise<Map<string, string>> {
  const { persist, signal, report } = request;
  const live = new Map(slots.flatMap(({ values }) => [...values]).toReversed());
  if (namesIn(slots).every((name) => live.has(name))) return live;

  // If someone has changed a value since that run, what it left behind no longer fits.
  const pending = await readPending(request, operator);
  const isStale = [...live].some(([name, value]) => pending.has(name) && pending.get(name) !== value);
  const known = new Map([...(isStale ? [] : pending), ...live]);
  const missing = namesIn(slots).filter((name) => !known.has(name));
  if (missing.length === 0) return known;

  const { makeMissing } = await import("./generate.js");
  const { values, misfits } = await makeMissing({ chart, known, missing, signal, report });
  const lasting = namesIn(slots.filter(({ item }) => lasts(item))).filter((name) => missing.includes(name));
  const where = (name: string) => {
    const holders = slots.filter(({ values, placeholder: { variables: holes } }) =>
      live.has(name) ? values.has(name) : holes.some((hole) => hole.name === name && hole.filters.length === 0),
    );
    const fields = holders.map(({ item, path }) => `${describeObject(item.ref)} ${formatPath(path)}`);
    return listSome(fields, 3) || name;
  };
  const faults = [
    ...misfits
      .filter(({ name }) => lasting.includes(name))
      .map(({ name, because }) => `${where(name)}: a new one would not fit ${where(because)}`),
    ...unique(slots.flatMap(({ unclear }) => unclear))
      .filter((name) => lasting.includes(name))
      .map((name) => `${where(name)}: the live text has changed too much to find the value in it`),
    ...missing.filter((name) => !values.has(name)).map((name) => `${where(name)}: the chart did not make it this time`),
  ];
  if (faults.length > 0) {
    const cause = `${operator} needs generated values that the cluster does not have, and that cannot be made consistently`;
    throw new LadingError("volatile-lost", cause, {
      details: faults,
      hint: "Restore them from a backup. Or remove what they would not fit too, and all are made anew together.",
    });
  }
  if (live.size > 0 && lasting.length > 0) {
    const message = `${operator}: these values are not in the cluster, and are made anew: ${listSome(lasting)}`;
    report?.({ type: "warning", message });
  }
  const all = new Map([...known, ...values]);
  if (persist && lasting.length > 0) await writePending(request, operator, all);
  return all;
}
