import { unique } from "../../base/collections.js";
import { LadingError } from "../../base/errors.js";
import { allows, type Consents } from "../../install/policy/consents.js";
import type { NamedComponent } from "../../project/component.js";
import { unknownName } from "../../project/config/config.js";
import { ROLLBACK_ANNOTATION, rollbackIn } from "../api/rollback-mark.js";
import {
  currentRevision,
  desiredRevision,
  isObserved,
  type Revision,
  type RevisionInputs,
  requireStack,
  type Stack,
  type StackContext,
  substitutionsOf,
} from "../api/stack.js";
import type { StackRecords } from "../records/read.js";
import {
  componentsOf,
  loadSpecComponent,
  type SpecComponent,
  storedComponent,
  storedDigest,
} from "../storage/components.js";
import { encoded, loadRevision, renderRevision } from "../storage/revision-content.js";
import type { DesiredSpec } from "./model.js";

/** What a checkout pins. */
export interface Pins {
  components: NamedComponent[];
  substitutions: Readonly<Record<string, string>>;
  unmanaged: readonly string[];
}

const nameOf = ({ spec }: SpecComponent) => spec.name ?? "";
const unmanagedIn = (inputs: RevisionInputs | undefined) => inputs?.unmanagedCustomResourceDefinitions ?? [];

function assertKnown(names: readonly string[], known: string[]): void {
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw unknownName("operator", unknown, unique(known), "unknown-operator");
}

/**
 * What the cluster runs, for a run that leaves all but `names` as they are. A deleted Stack's operators are still installed,
 * and a new spec that lacked them would have them pruned.
 */
function runningInputs(
  { name }: StackContext,
  { stack, revisions, inventory }: StackRecords,
  names: readonly string[] | undefined,
): RevisionInputs | undefined {
  const others = [...inventory.operators.keys()].filter((operator) => names && !names.includes(operator));
  if (stack || others.length === 0) return stack?.spec;
  if (revisions.length > 0) return revisions.at(-1);
  throw new LadingError(
    "no-stack",
    `the Stack ${name} was deleted, and no record says what it pinned for ${others.join(", ")}`,
    { hint: "Run `lading apply` without names first." },
  );
}

/** The pins for the operators in `names`, or for all. The others stay as the cluster has them. */
export async function specForApply(
  context: StackContext,
  records: StackRecords,
  pins: Pins,
  names: readonly string[] | undefined,
  consents: Consents,
): Promise<DesiredSpec> {
  const { inventory } = records;
  const inputs = runningInputs(context, records, names);
  const running = componentsOf(inputs);
  assertKnown(names ?? [], [
    ...pins.components.map(({ name }) => name),
    ...running.map(nameOf),
    ...inventory.operators.keys(),
  ]);
  const isNamed = (name: string) => names?.includes(name) ?? true;
  const chosen = pins.components.filter(({ name }) => isNamed(name));

  // A variable that none of the named operators mentions keeps the cluster's value.
  const isMentioned = ([key]: [string, string]) =>
    !names ||
    chosen.some(
      ({ content }) =>
        content.substitute && content.manifests.some(({ text }) => new RegExp(`\\$\\{#?${key}\\b`).test(text)),
    );
  const kept = Object.entries(substitutionsOf(inputs)).filter((pair) => !isMentioned(pair));
  const substitutions = Object.fromEntries([...kept, ...Object.entries(pins.substitutions).filter(isMentioned)]);

  const fresh = await Promise.all(
    chosen.map((component) => componentFor(context, records, component, { ...pins, substitutions }, consents)),
  );
  const order = unique([...pins.components.map(({ name }) => name), ...running.map(nameOf)]);
  const listed = [...fresh, ...running.filter((entry) => !isNamed(nameOf(entry)))];
  listed.sort((a, b) => order.indexOf(nameOf(a)) - order.indexOf(nameOf(b)));
  return { components: listed, substitutions, unmanaged: pins.unmanaged, only: names };
}

/** A pinned component as it goes into the spec. After a rollback, applying the old pin takes no CRD backwards. */
async function componentFor(
  context: StackContext,
  { stack, inventory }: StackRecords,
  pinned: NamedComponent,
  pins: Pins,
  consents: Consents,
): Promise<SpecComponent> {
  const entry = storedComponent(pinned);
  const running = componentsOf(stack?.spec).find((other) => nameOf(other) === pinned.name);
  const digest = running && (await storedDigest(context, stack, running.spec));
  const unchanged = running && { spec: { ...running.spec, needs: entry.spec.needs } };
  // An artifact with this very content stays an artifact.
  if (digest === encoded(pinned).digest && unchanged) return { ...unchanged, content: pinned };
  if (running?.spec.type !== "Stored" || !unchanged || allows(consents, "allowBreaking", pinned.name)) return entry;

  const rolledBack = await loadSpecComponent(context, stack, running).then(
    ({ content }) => content.rolledBack,
    () => undefined,
  );
  if (!rolledBack) return entry;
  const { isOlder } = await import("../../base/semver.js");
  const isSame = rolledBack.digest === encoded(pinned).digest;
  if (!isSame && !isOlder(pinned.content.version ?? "", rolledBack.crdsOf ?? "")) return entry;
  context.report({
    type: "note",
    message: `${pinned.name} keeps the CRDs that a rollback left in place. --allow-breaking=${pinned.name} would take them back too.`,
  });
  if (isSame) return unchanged;
  const manifestSubstitutions = Object.entries(pins.substitutions).map(([key, value]) => ({ key, value }));
  const { desired } = await renderRevision([pinned], { manifestSubstitutions }, () => {});
  const { withLiveCrds } = await import("../rollback/keep-crds.js");
  const [withKeptCrds = pinned] = await withLiveCrds(
    context,
    inventory,
    [pinned],
    desired.items,
    pins.unmanaged,
    () => rolledBack.crdsOf,
  );
  return storedComponent(withKeptCrds);
}

/** An old revision's components and values, with the CRDs and the unmanaged list as they are now. */
export async function specForRollback(
  context: StackContext,
  { stack: found, inventory, applied }: StackRecords,
  requested: string | undefined,
): Promise<DesiredSpec> {
  const stack = found ?? (await requireStack(context));
  const unmanaged = unmanagedIn(stack.spec);
  // The spec is already a rollback: this run finishes that one, and does not go a step further or undo it.
  const marked = isObserved(stack)
    ? rollbackIn(stack, desiredRevision(stack)?.contentID)
    : Number(stack.metadata.annotations?.[ROLLBACK_ANNOTATION]?.split(" ")[0]);
  const revision = requested === undefined && marked ? undefined : chooseRevision(stack, applied, requested);
  if (!revision || revision.revision === marked) {
    context.report({
      type: "note",
      message: `The Stack is already set to go back to revision ${marked}. Name a revision to go elsewhere.`,
    });
    return {
      components: componentsOf(stack.spec),
      substitutions: substitutionsOf(stack.spec),
      unmanaged,
      rollbackTo: marked,
    };
  }

  const listed = componentsOf(revision);
  const load = (list: SpecComponent[]) => Promise.all(list.map((entry) => loadSpecComponent(context, stack, entry)));
  const [old, { desired }] = await Promise.all([load(listed), loadRevision(context, revision)]);
  const running = await load(componentsOf(stack.spec)).catch(() => []);
  const liveVersion = (operator: string) => {
    const content = running.find(({ name }) => name === operator)?.content;
    return content?.rolledBack?.crdsOf ?? content?.version;
  };
  const { withLiveCrds } = await import("../rollback/keep-crds.js");
  const components = await withLiveCrds(context, inventory, old, desired.items, unmanaged, liveVersion);
  if (components.some((component, index) => component !== old[index])) {
    context.report({
      type: "note",
      message: "A rollback leaves CRDs as they are, since an older schema could lose stored fields.",
    });
  }
  return {
    components: components.map((content, index) =>
      content === old[index] ? { ...(listed[index] as SpecComponent), content } : storedComponent(content),
    ),
    substitutions: substitutionsOf(revision),
    unmanaged,
    rollbackTo: revision.revision,
  };
}

/** By default the last revision that was fully applied: the current one after a failed upgrade, or else the one before it. */
function chooseRevision(stack: Stack, applied: readonly string[], requested: string | undefined): Revision {
  const revisions = stack.status?.revisions ?? [];
  const current = currentRevision(stack);
  const fallback =
    current !== desiredRevision(stack)
      ? current
      : revisions.findLast((other) => other !== current && applied.includes(other.name));
  const chosen =
    requested === undefined
      ? fallback
      : revisions.find(({ name, revision }) => name === requested || `${revision}` === requested);
  if (chosen) return chosen;
  const cause =
    requested === undefined
      ? "there is no earlier revision that was fully applied"
      : `there is no revision ${requested}`;
  throw new LadingError(
    "no-revision",
    `${cause}: the Stack has ${revisions.map(({ revision }) => revision).join(", ") || "none"}`,
    {
      hint: "`lading history` lists them.",
    },
  );
}

/** The spec without the operators in `names`, or without any. */
export async function specForUninstall(
  context: StackContext,
  records: StackRecords,
  names: readonly string[] | undefined,
  orphan: boolean,
): Promise<DesiredSpec> {
  const { stack, inventory } = records;
  const inputs = runningInputs(context, records, names);
  const running = componentsOf(inputs);
  const recorded = [...inventory.operators.keys(), ...[...inventory.entries.values()].map(({ operator }) => operator)];
  const known = unique([...running.map(nameOf), ...recorded]);
  if (!stack && known.length === 0)
    throw new LadingError("no-stack", `the cluster ${context.cluster.name} has no Stack named ${context.name}`);
  assertKnown(names ?? [], known);
  const going = names ?? known;
  const listed = running
    .filter((entry) => !going.includes(nameOf(entry)))
    .map(({ spec }) => {
      const lost = spec.needs?.find((needed) => going.includes(needed));
      if (lost && !orphan)
        throw new LadingError("missing-operator", `${spec.name} needs ${lost}`, {
          hint: `Uninstall ${spec.name} too, or take ${lost} out of its \`needs\` and apply that first.`,
        });
      const needs = spec.needs?.filter((needed) => !going.includes(needed));
      return { spec: { ...spec, needs: needs?.length ? needs : undefined } };
    });
  const substitutions = names ? substitutionsOf(inputs) : {};
  return {
    components: listed,
    substitutions,
    unmanaged: unmanagedIn(inputs),
    only: names,
    orphan: orphan ? going : [],
  };
}
