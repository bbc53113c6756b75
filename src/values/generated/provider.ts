import { groupBy, sortBy, unique } from "../../base/collections.js";
import { sha256 } from "../../base/digest.js";
import { describeObject, LadingError } from "../../base/errors.js";
import { canonicalJson, formatPath, withValueAt } from "../../base/json.js";
import { listSome } from "../../base/text.js";
import { isSecret } from "../../manifest/object.js";
import { CHECKSUM, fillPlaceholder } from "../../manifest/placeholders.js";
import type { RenderedObject } from "../../render/model.js";
import type { ProviderContext, ValueProvider, Values } from "../provider.js";
import type { GenerateRequest } from "./generate.js";
import { readSlots, type Slot } from "./read-live.js";

/** Gives a chart's generated values: those that the cluster has, and for the rest new ones that fit them. */
export const provideGeneratedValues: ValueProvider = async (context, { name, content }, items) => {
  const slots = await readSlots(context.cluster, items, content.namespace ?? "default", context.signal);
  const { values, mustBeStored } = await chooseValues(context, name, content.chart as GenerateRequest["chart"], slots);
  const byItem = groupBy(slots, ({ item }) => item);
  function fillAll(checksum: string) {
    const all = new Map([...values, [CHECKSUM, checksum]]);
    return items.map((item) => fillItem(item, byItem.get(item), all));
  }
  return { items: fillAll(checksumOf(fillAll(""))), values, mustBeStored };
};

function fillItem<Item extends RenderedObject>(
  item: Item,
  slots: readonly Slot[] | undefined,
  values: ReadonlyMap<string, string>,
): Item {
  if (!slots) return item;
  const object = slots.reduce((filled, { path, placeholder, values: own }) => {
    // What a Secret holds is never written over. A copy elsewhere, such as a `caBundle`, follows the Secret.
    const valueNamed = (name: string) => (isSecret(filled) ? own.get(name) : undefined) ?? values.get(name) ?? "";
    return withValueAt(filled, path, fillPlaceholder(placeholder, valueNamed));
  }, item.object);
  return { ...item, object, sensitivePaths: slots.map(({ path }) => path) };
}

/** A chart's checksum restarts pods when their configuration changes, so it is computed in each run and never kept. */
function checksumOf(items: readonly RenderedObject[]): string {
  const configuration = items.filter(({ object, hook }) => !hook && (isSecret(object) || object.kind === "ConfigMap"));
  const contents = sortBy(configuration, ({ id }) => id).map(({ object }) => [object.data, object.stringData]);
  return sha256(canonicalJson(contents));
}

/** Whether the object is there after an install, so that a value's absence from it means something. */
function outlastsInstall({ hook, object }: RenderedObject): boolean {
  if (!hook) return true;
  const isInstalled = hook.phases.some((phase) => phase.endsWith("-install"));
  return isSecret(object) && isInstalled && !hook.deletePolicies.includes("hook-succeeded");
}

function namesIn(slots: readonly Slot[]): string[] {
  const names = slots.flatMap(({ placeholder }) => placeholder.variables.map(({ name }) => name));
  return unique(names).filter((name) => name !== CHECKSUM);
}

async function chooseValues(
  context: ProviderContext,
  operator: string,
  chart: GenerateRequest["chart"],
  slots: readonly Slot[],
): Promise<{ values: Values; mustBeStored: boolean }> {
  const { signal, report } = context;
  const live = new Map(slots.flatMap(({ values }) => [...values]).toReversed());
  if (namesIn(slots).every((name) => live.has(name))) return { values: live, mustBeStored: false };

  // An interrupted run may have stored values that it did not write. They are discarded if a live value has changed since.
  const pending = await context.readPending(operator);
  const isStale = [...live].some(([name, value]) => pending.has(name) && pending.get(name) !== value);
  const known = new Map([...(isStale ? [] : pending), ...live]);
  const missing = namesIn(slots).filter((name) => !known.has(name));
  if (missing.length === 0) return { values: known, mustBeStored: false };

  const { generateMissing } = await import("./generate.js");
  const { values, mismatches } = await generateMissing({ chart, known, missing, signal, report });
  const lasting = namesIn(slots.filter(({ item }) => outlastsInstall(item))).filter((name) => missing.includes(name));
  const where = (name: string) => {
    const containing = slots.filter(({ values, placeholder: { variables } }) =>
      live.has(name)
        ? values.has(name)
        : variables.some((variable) => variable.name === name && variable.filters.length === 0),
    );
    const fields = containing.map(({ item, path }) => `${describeObject(item.ref)} ${formatPath(path)}`);
    return listSome(fields, 3) || name;
  };
  const faults = [
    ...mismatches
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
    report({ type: "warning", message });
  }
  return { values: new Map([...known, ...values]), mustBeStored: lasting.length > 0 };
}
