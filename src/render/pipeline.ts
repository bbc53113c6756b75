import { type Report, silent } from "../base/events.js";
import type { NamedComponent } from "../project/component.js";
import type { RenderedOperator, RenderInput, Rendering, Transform } from "./model.js";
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

/** In order. Each keeps the objects in the order of the components and of their manifests. */
const TRANSFORMS: readonly Transform[] = [
  parseAndSubstitute,
  pinAndRelocateImages,
  addPullSecrets,
  fillRevision,
  repairCrds,
  collectKinds,
  markHooks,
  checkIdentities,
  checkSecretFields,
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
  const input = { ...options, components, report: options.report ?? silent };
  const empty: Rendering = { operators: components.map(toOperator), items: [], upgradeItems: [], kinds: new Map() };
  return TRANSFORMS.reduce((rendering, transform) => transform(rendering, input), empty);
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
