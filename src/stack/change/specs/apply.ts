import { mapLimited } from "../../../base/async/concurrency.js";
import { unique, unlessEmpty } from "../../../base/collections.js";
import { allows, type Consents } from "../../../install/policy/consents.js";
import type { NamedComponent } from "../../../project/component.js";
import { mentionsVariable } from "../../../project/component.js";
import { assertKnownOperators } from "../../../project/config/config.js";
import { type StackContext, substitutionsOf } from "../../api/stack.js";
import type { StackRecords } from "../../records/read.js";
import {
  componentsOf,
  type ListedComponent,
  loadSpecComponent,
  storedComponent,
  storedDigest,
} from "../../storage/components.js";
import { afterCompressionBacklog } from "../../storage/content/blob.js";
import { blobOfComponent, isStoredAs } from "../../storage/content/component-blobs.js";
import { renderRevision } from "../../storage/revision/render.js";
import type { DesiredSpec } from "../model.js";
import { nameOf, runningInputs } from "./running.js";

/** What a checkout pins. */
export interface Pins {
  components: NamedComponent[];
  substitutions: Readonly<Record<string, string>>;
  unmanaged: readonly string[];
  decryption?: DesiredSpec["decryption"];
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
  assertKnownOperators(names ?? [], [
    ...pins.components.map(({ name }) => name),
    ...running.map(nameOf),
    ...inventory.operators.keys(),
  ]);
  const isNamed = (name: string) => names?.includes(name) ?? true;
  const chosen = pins.components.filter(({ name }) => isNamed(name));

  // A variable that none of the named operators mentions keeps the cluster's value.
  const isMentioned = ([key]: [string, string]) =>
    !names || chosen.some(({ content }) => mentionsVariable(content, key));
  const kept = Object.entries(substitutionsOf(inputs)).filter((pair) => !isMentioned(pair));
  const substitutions = Object.fromEntries([...kept, ...Object.entries(pins.substitutions).filter(isMentioned)]);

  const fresh = await mapLimited(chosen, 16, (component) =>
    componentFor(context, records, component, { ...pins, substitutions }, consents),
  );
  const order = unique([...pins.components.map(({ name }) => name), ...running.map(nameOf)]);
  const listed = [...fresh, ...running.filter((entry) => !isNamed(nameOf(entry)))];
  listed.sort((a, b) => order.indexOf(nameOf(a)) - order.indexOf(nameOf(b)));
  return { components: listed, substitutions, unmanaged: pins.unmanaged, decryption: pins.decryption, only: names };
}

/** A pinned component as it goes into the spec. After a rollback, applying the old pin takes no CRD backwards. */
async function componentFor(
  context: StackContext,
  { stack, inventory }: StackRecords,
  pinned: NamedComponent,
  pins: Pins,
  consents: Consents,
): Promise<ListedComponent> {
  const running = componentsOf(stack?.spec).find((other) => nameOf(other) === pinned.name);
  const digest = running && (await storedDigest(context, stack, running.spec));
  const unchanged = running && { spec: { ...running.spec, needs: unlessEmpty(pinned.needs) } };
  // An artifact with this very content stays an artifact.
  if (digest && unchanged && (await isStoredAs(context, pinned.content, digest)))
    return { ...unchanged, content: pinned };
  const entry = await afterCompressionBacklog(() => storedComponent(pinned));
  if (running?.spec.type !== "Stored" || !unchanged || allows(consents, "allowBreaking", pinned.name)) return entry;

  const rolledBack = await loadSpecComponent(context, stack, running).then(
    ({ content }) => content.rolledBack,
    () => undefined,
  );
  if (!rolledBack) return entry;
  const { isOlder } = await import("../../../base/semver.js");
  const isSame = rolledBack.digest === blobOfComponent(pinned.content).digest;
  if (!isSame && !isOlder(pinned.content.version ?? "", rolledBack.crdsOf ?? "")) return entry;
  context.report({
    type: "note",
    message: `${pinned.name} keeps the CRDs that a rollback left in place. --allow-breaking=${pinned.name} would take them back too.`,
  });
  if (isSame) return unchanged;
  const manifestSubstitutions = Object.entries(pins.substitutions).map(([key, value]) => ({ key, value }));
  const { desired } = await renderRevision([pinned], { manifestSubstitutions }, () => {});
  const { withLiveCrds } = await import("../../rollback/keep-crds.js");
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
