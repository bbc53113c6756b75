import { formatPath, type Path, sameJson, valueAt } from "../../src/base/json.js";
import { isCrd, isNamespace, isSecret } from "../../src/manifest/object.js";
import type { Difference } from "./compare.js";
import { fieldKey, patternOf } from "./fields.js";
import { isHook, type Recording } from "./record.js";
import type { Scenario, Variation } from "./scenario.js";
import { STAGES } from "./tools.js";

export interface Context {
  scenario: Scenario;
  helm: Recording;
  lading: Recording;
}

export interface AllowedDifference {
  name: string;
  helm: string;
  lading: string;
  covers(difference: Difference, context: Context): boolean;
}

const ASSIGNED_METADATA = /^(status|metadata\.(uid|resourceVersion|generation|creationTimestamp|managedFields))\b/;

/** By kind: what the control plane fills in, unless the manifest sets it. */
const ASSIGNED_FIELDS: Record<string, RegExp> = {
  Service: /^spec\.(clusterIPs?|ports\[\d+\]\.nodePort|healthCheckNodePort)\b/,
  Deployment: /^metadata\.annotations\["deployment\.kubernetes\.io\/revision"\]$/,
  DaemonSet: /^metadata\.annotations\["deprecated\.daemonset\.template\.generation"\]$/,
  Job: /controller-uid("\])?$/,
  Pod: /^spec\.(volumes|\w+\[\d+\]\.volumeMounts)\[\d+\]\.name$/,
  PersistentVolumeClaim: /^(spec\.volumeName|metadata\.ownerReferences\[\d+\]\.uid)$/,
  ClusterRole: /^rules\b/,
  Secret: /^(data(\.token|\["ca\.crt"\])|metadata\.annotations\["kubernetes\.io\/service-account\.uid"\])$/,
};

function isAssigned({ type, id, path, object }: Difference, { scenario }: Context): boolean {
  if (type !== "field") return false;
  if (ASSIGNED_METADATA.test(formatPath(path))) return true;
  if (object.kind === "ClusterRole" && !object.aggregationRule) return false;
  if (object.kind === "Secret" && object.type !== "kubernetes.io/service-account-token") return false;
  const isSet = Object.values(scenario.renders).some((render) => valueAt(render.get(id), ...path));
  return (ASSIGNED_FIELDS[object.kind]?.test(formatPath(path)) ?? false) && (!isSet || object.kind === "ClusterRole");
}

function isOwnershipMark({ type, path, object, helm, lading }: Difference): boolean {
  if (type !== "field" || path.length !== 3 || path[0] !== "metadata") return false;
  const key = path[2];
  if (key === "applyset.kubernetes.io/part-of") return helm === undefined;
  if (key === "app.kubernetes.io/managed-by") return helm === "Helm";
  return lading === undefined && (/^meta\.helm\.sh\//.test(key) || (key === "name" && isNamespace(object)));
}

function isRecord({ type, id, object, helm }: Difference): boolean {
  if (type !== "object") return false;
  return helm
    ? object.type === "helm.sh/release.v1"
    : /\/lading-system(\/|$)|^Stack\.lading\.dev\/|\/stacks\.lading\.dev$/.test(id);
}

const variationOf = ({ variations }: Scenario, id: string, path: Path) => variations.get(fieldKey(id, path));

/** Whether the field varies for this cause, and is the same on both sides but for the words that vary. */
function variesBy(
  cause: Variation["cause"],
  { type, id, path, helm, lading }: Difference,
  { scenario }: Context,
): boolean {
  const variation = type === "field" ? variationOf(scenario, id, path) : undefined;
  if (variation?.cause !== cause || !helm || !lading) return false;
  const isPlaceholder = [`${lading}`, `${Buffer.from(`${lading}`, "base64")}`].some((text) =>
    text.includes("<volatile:"),
  );
  const { constant } = variation;
  return !isPlaceholder && (!constant || patternOf(helm, constant) === patternOf(lading, constant));
}

/** Whether Helm alone restarted the pods, and only for fields that are random or come from the clock. */
function isSparedRestart({ type, id, helm }: Difference, { scenario }: Context): boolean {
  return type === "restart" && !!helm?.every((path) => /^(random|clock)$/.test(variationOf(scenario, id, path)?.cause));
}

function isChecksumRestart({ type, stage, id, lading: paths }: Difference, { scenario, lading }: Context): boolean {
  if (type !== "restart" || !paths?.every((path) => variationOf(scenario, id, path)?.cause === "random")) return false;
  const contents = ({ objects }) =>
    Object.entries(objects)
      .filter(([key, object]) => /^(Secret|ConfigMap)\/(?!lading-system\/)/.test(key) && !isHook(object))
      .map(([key, { data }]) => [key, data]);
  const before = STAGES.slice(0, STAGES.indexOf(stage)).findLast((name) => lading[name]);
  return !sameJson(contents(lading[before]), contents(lading[stage]));
}

/** Whether Lading has the CRD, or this field of it, as the upgraded chart has it. */
function isUpgradedCrd({ type, stage, id, path, object, lading }: Difference, context: Context): boolean {
  if (stage === "install" || !object || !isCrd(object) || !/^(field|object)$/.test(type)) return false;
  const wanted = context.scenario.renders.upgrade.get(id);
  if (type === "object") return lading !== undefined && wanted !== undefined && stage !== "uninstall";
  const upgraded = stage === "upgrade" || stage === "change" ? wanted : context.lading.upgrade.objects[id];
  return upgraded !== undefined && sameJson(valueAt(upgraded, ...path), lading);
}

const isData = (object) => isCrd(object) || isNamespace(object) || /^PersistentVolume(Claim)?$/.test(object.kind);

function isKeptData({ type, stage, id, object, lading }: Difference, context: Context): boolean {
  if (type !== "object" || !lading || !context.lading[stage].outcome.kept?.includes(id)) return false;
  const isGenerated =
    isSecret(object) && [...context.scenario.variations.keys()].some((key) => key.startsWith(`${id} `));
  return isData(object) || isGenerated;
}

/** Whether Lading deleted a hook's object that the chart no longer has. */
function isRemovedHook({ type, stage, id, object, helm, lading }: Difference, context: Context): boolean {
  const { reinstall, upgrade } = context.scenario.renders;
  const isRendered = stage !== "uninstall" && (stage === "upgrade" ? upgrade : reinstall).has(id);
  if (isRendered || context.lading[stage].objects[id]) return false;
  return (type === "object" && helm !== undefined && isHook(object)) || (type === "hook" && lading === "delete");
}

/** Whether Helm alone deleted a hook that holds claims, or one of those claims. */
function isSparedHook({ type, id, helm, object }: Difference, { scenario }: Context): boolean {
  const hook = scenario.renders.upgrade.get(id);
  const holdsData = (one) => isHook(one) && (one.kind === "PersistentVolumeClaim" || !!one.spec?.volumeClaimTemplates);
  const isOwner = ({ kind, name }) =>
    [...scenario.renders.upgrade.values()].some(
      (one) => one.kind === kind && one.metadata.name === name && holdsData(one),
    );
  const isSpared = hook ? holdsData(hook) : !!object?.metadata.ownerReferences?.some(isOwner);
  return isSpared && (type === "hook" || type === "recreated") && !!helm;
}

/** Whether it is the consent for hooks that run pods, or data that only Lading deleted by that consent. */
function isDeletedWithConsent({ type, stage, helm, lading, object }: Difference, context: Context): boolean {
  const runsPods = Object.values(context.helm[stage].hooks).some(({ kind }) => kind === "Job" || kind === "Pod");
  const isAsked =
    /^(rollback|uninstall)$/.test(stage) && context.lading[stage].outcome.consents?.includes("--delete-data");
  if (!runsPods || !isAsked) return false;
  if (type === "consent") return lading === "--delete-data";
  const isKeptByHelm = () => object.metadata.annotations?.["helm.sh/resource-policy"] === "keep";
  return type === "object" && stage === "uninstall" && !!helm && (isData(object) || isKeptByHelm());
}

function isUpgradeForm({ type, stage, id, path, helm, lading }: Difference, { scenario }: Context): boolean {
  if (stage !== "rollback" || scenario.releases.change || !/^(field|object)$/.test(type)) return false;
  const [installed, upgraded] = [scenario.renders.install, scenario.renders.reinstall].map((render) => render.get(id));
  if (type === "object") return !installed === !helm && !upgraded === !lading;
  return (
    sameJson(valueAt(installed, ...path) ?? helm, helm) &&
    !sameJson(valueAt(installed, ...path), valueAt(upgraded, ...path))
  );
}

/** Every difference from Helm that is intended. docs/helm-parity.md shows the same table. */
export const ALLOWED: AllowedDifference[] = [
  {
    name: "Values that the cluster assigns",
    helm: "Gets its own uids, statuses, cluster IPs, node ports and tokens",
    lading: "The same. They differ between any two clusters",
    covers: isAssigned,
  },
  {
    name: "Ownership marks",
    helm: "Adds `meta.helm.sh/*`, `app.kubernetes.io/managed-by`, and `name` on a Namespace that it creates",
    lading: "Adds `applyset.kubernetes.io/part-of`",
    covers: isOwnershipMark,
  },
  {
    name: "Records",
    helm: "A Secret for each revision, in the release's namespace",
    lading: "A Stack, its CRD, and the namespace `lading-system`",
    covers: isRecord,
  },
  {
    name: "Generated values",
    helm: "Makes passwords and certificates anew in each upgrade, unless the chart looks them up, and restarts the pods that depend on them",
    lading: "Makes its own once, and keeps them",
    covers: (difference, context) => variesBy("random", difference, context) || isSparedRestart(difference, context),
  },
  {
    name: "Checksums of generated values",
    helm: "Restarts the pods when the text that the chart hashes changes",
    lading: "Restarts them when any Secret or ConfigMap of the operator changes",
    covers: isChecksumRestart,
  },
  {
    name: "The clock",
    helm: "`now` is the time of the command",
    lading: "`now` is a fixed time, or with `volatile` that of the first install",
    covers: (difference, context) => variesBy("clock", difference, context),
  },
  {
    name: "The revision number",
    helm: "`.Release.Revision` counts the commands",
    lading: "It is 1 at install, and afterwards a number that changes with the operator's content",
    covers: (difference, context) => variesBy("revision", difference, context),
  },
  {
    name: "Upgraded CRDs",
    helm: "Never upgrades `crds/`, and rolls templated CRDs back",
    lading: "Upgrades all CRDs, and leaves them as they are in a rollback",
    covers: isUpgradedCrd,
  },
  {
    name: "New CRDs and namespaces",
    helm: "Creates those in `templates/` after the pre hooks",
    lading: "Creates them before the hooks",
    covers: ({ type, stage, id, object, lading }, context) =>
      type === "position" &&
      lading === "no hook" &&
      object !== undefined &&
      (isCrd(object) || isNamespace(object)) &&
      STAGES.slice(0, STAGES.indexOf(stage)).every((earlier) => !context.lading[earlier]?.objects[id]),
  },
  {
    name: "Pruning",
    helm: "Deletes what the release no longer has before it waits, and before the post hooks",
    lading: "Deletes it last, so that a failed upgrade has removed nothing",
    covers: ({ type, stage, id, lading }, context) =>
      type === "position" && stage !== "uninstall" && lading !== "no hook" && !context.lading[stage].objects[id],
  },
  {
    name: "Hooks that hold data",
    helm: "Deletes and recreates them by their policy, with their volumes",
    lading: "Updates them in place, and warns",
    covers: isSparedHook,
  },
  {
    name: "Hooks that can destroy data",
    helm: "Runs them",
    lading:
      "Asks for `--delete-data` or `--no-hooks` first, in an uninstall or a rollback. With `--delete-data` it also deletes what it would keep",
    covers: isDeletedWithConsent,
  },
  {
    name: "Kept data",
    helm: "Deletes templated CRDs, namespaces, claims and Secrets with the rest",
    lading: "Keeps CRDs, namespaces, claims and Secrets with generated values, and lists them",
    covers: isKeptData,
  },
  {
    name: "Hooks' objects",
    helm: "Leaves them behind for good",
    lading: "Deletes them with the operator, or when the chart no longer has them",
    covers: isRemovedHook,
  },
  {
    name: "A rollback to the first install",
    helm: "Applies the manifest that was rendered as an install",
    lading: "Applies that release as rendered for an upgrade",
    covers: isUpgradeForm,
  },
];

/** Sorts differences into those that the table covers, by the row's name, and the rest. */
export function classify(differences: readonly Difference[], context: Context) {
  const allowed = new Set<string>();
  const unexpected = differences.filter((difference) => {
    const row = ALLOWED.find(({ covers }) => covers(difference, context));
    if (row) allowed.add(row.name);
    return !row;
  });
  return { allowed, unexpected };
}
