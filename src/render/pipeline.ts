import { type Report, silent } from "../base/events.js";
import type { NamedComponent } from "../project/component.js";
import type { OwnRendering, RenderedOperator, RenderInput, Rendering, Transform } from "./model.js";
import { checkIdentities } from "./transforms/check-identities.js";
import { checkObjectCount } from "./transforms/check-object-count.js";
import { checkSecretFields } from "./transforms/check-secret-fields.js";
import { collectKinds } from "./transforms/collect-kinds.js";
import { fitToKeptCrds } from "./transforms/fit-to-kept-crds.js";
import { markHooks } from "./transforms/hooks.js";
import { pinAndRelocateImages } from "./transforms/images.js";
import { addImpliedNamespaces } from "./transforms/implied-namespaces.js";
import { mergeDuplicates } from "./transforms/merge-duplicates.js";
import { addPullSecrets } from "./transforms/pull-secrets.js";
import { repairCrds } from "./transforms/repair.js";
import { fillRevision } from "./transforms/revision.js";
import { applyScope } from "./transforms/scope.js";
import { separateUpgrades } from "./transforms/separate-upgrades.js";
import { parseAndSubstitute } from "./transforms/substitute.js";
import { warnOfEmptyOperators } from "./transforms/warn-of-empty-operators.js";

// Both lists are in order. Each transform keeps the objects in the order of the components and of their manifests.

/** What these do to an operator's objects depends on no other operator. */
const OWN_TRANSFORMS: readonly Transform[] = [
  parseAndSubstitute,
  pinAndRelocateImages,
  addPullSecrets,
  fillRevision,
  repairCrds,
  markHooks,
  checkSecretFields,
];

/** These need all operators. They are also run on stored objects, so a second run must change nothing. */
const JOINT_TRANSFORMS: readonly Transform[] = [
  collectKinds,
  checkIdentities,
  applyScope,
  warnOfEmptyOperators,
  mergeDuplicates,
  checkObjectCount,
  addImpliedNamespaces,
  fitToKeptCrds,
  separateUpgrades,
];

export type RenderOptions = Omit<RenderInput, "components" | "report"> & { report?: Report | undefined };

/** Turns components into the objects that a cluster should hold. The result depends only on the arguments. */
export function renderComponents(components: readonly NamedComponent[], options: RenderOptions): Rendering {
  return run([...OWN_TRANSFORMS, ...JOINT_TRANSFORMS], components, new Map(), options);
}

/** The first half of `renderComponents`, for one component. */
export function renderOwn(component: NamedComponent, options: RenderOptions): OwnRendering {
  const { items, operators } = run(OWN_TRANSFORMS, [component], new Map(), options);
  return { items, releaseRevision: operators[0]?.releaseRevision };
}

/** The second half. `own` has the first half's results, by name. */
export function joinOperators(
  components: readonly NamedComponent[],
  own: ReadonlyMap<string, OwnRendering>,
  options: RenderOptions,
): Rendering {
  return run(JOINT_TRANSFORMS, components, own, options);
}

function run(
  transforms: readonly Transform[],
  components: readonly NamedComponent[],
  own: ReadonlyMap<string, OwnRendering>,
  options: RenderOptions,
): Rendering {
  const input = { ...options, components, report: options.report ?? silent };
  const start: Rendering = {
    operators: components.map((one) => ({ ...toOperator(one), releaseRevision: own.get(one.name)?.releaseRevision })),
    items: components.flatMap(({ name }) => own.get(name)?.items ?? []),
    upgradeItems: [],
    kinds: new Map(),
    withSharedObjects: new Set(),
  };
  return transforms.reduce((rendering, transform) => transform(rendering, input), start);
}

/**
 * The settings are whatever else a component holds. Picking them by their schema would put zod into every packed
 * package, which bundles this file.
 */
function toOperator({ name, needs, content }: NamedComponent): RenderedOperator {
  const {
    formatVersion,
    version,
    hooks,
    notes,
    upgradeRefusal,
    kubeVersion,
    kinds,
    manifests,
    schemas,
    chart,
    secrets,
    rolledBack,
    ...settings
  } = content;
  const { namespace = "default", ignoreFields = [] } = settings;
  return { name, version, needs, settings: { ...settings, namespace, ignoreFields } };
}
