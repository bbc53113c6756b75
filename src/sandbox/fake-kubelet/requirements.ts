import { listAt, textAt, valueAt } from "../../base/json.js";
import type { KubeObject } from "../../manifest/object.js";

/** Why a pod cannot start, in the words of the scheduler or the kubelet. */
export type Blocker =
  | { stage: "scheduling" | "mounting"; message: string }
  /** `messages` are by the name of each container whose environment cannot be built. */
  | { stage: "environment"; messages: Record<string, string> };

export type ConfigKind = "Secret" | "ConfigMap";

/** Reads an object in the pod's namespace, or gives `undefined` if there is none. */
export type ReadConfig = (kind: ConfigKind, name: string) => Promise<KubeObject | undefined>;

/** A Secret or ConfigMap that a pod cannot start without, and the keys that it must have. */
interface Requirement {
  kind: ConfigKind;
  name: string;
  keys: string[];
}

export function claimNamesOf(pod: KubeObject): string[] {
  return listAt(pod, "spec", "volumes").flatMap((volume) => textAt(volume, "persistentVolumeClaim", "claimName") ?? []);
}

/** The first step of starting the pod that fails for want of a Secret, a ConfigMap or a key of one. */
export async function findMissingConfig(pod: KubeObject, read: ReadConfig): Promise<Blocker | undefined> {
  const initContainers = listAt(pod, "spec", "initContainers");
  const containers = listAt(pod, "spec", "containers");
  const mounts = [...initContainers, ...containers].flatMap((container) => listAt(container, "volumeMounts"));
  for (const volume of listAt(pod, "spec", "volumes")) {
    const name = textAt(volume, "name");
    // A kubelet ignores a volume that no container mounts.
    if (!mounts.some((mount) => textAt(mount, "name") === name)) continue;
    const cause = await checkVolume(volume, read);
    if (cause) return { stage: "mounting", message: `MountVolume.SetUp failed for volume "${name}" : ${cause}` };
  }
  // Init containers start one after another, and then the others start together.
  for (const group of [...initContainers.map((container) => [container]), containers]) {
    const messages: Record<string, string> = {};
    for (const container of group) {
      const cause = await checkEnvironment(container, read);
      if (cause) messages[textAt(container, "name") ?? ""] = cause;
    }
    if (Object.keys(messages).length > 0) return { stage: "environment", messages };
  }
  return undefined;
}

async function checkVolume(volume: unknown, read: ReadConfig): Promise<string | undefined> {
  const required = [volume, ...listAt(volume, "projected", "sources")].flatMap((source) =>
    requirementsAt(source, "secret", "configMap"),
  );
  for (const { kind, name, keys } of required) {
    const object = await read(kind, name);
    if (!object) return notFound(kind, name);
    const key = keys.find((key) => !hasKey(object, "data", key) && !hasKey(object, "binaryData", key));
    if (key === undefined) continue;
    return kind === "Secret"
      ? `references non-existent secret key: ${key}`
      : `configmap references non-existent config key: ${key}`;
  }
  return undefined;
}

async function checkEnvironment(container: unknown, read: ReadConfig): Promise<string | undefined> {
  const required = [
    ...listAt(container, "envFrom").flatMap((source) => requirementsAt(source, "secretRef", "configMapRef")),
    ...listAt(container, "env").flatMap((variable) =>
      requirementsAt(valueAt(variable, "valueFrom"), "secretKeyRef", "configMapKeyRef"),
    ),
  ];
  for (const { kind, name, keys } of required) {
    const object = await read(kind, name);
    if (!object) return notFound(kind, name);
    // Unlike a volume, a variable cannot come from a ConfigMap's `binaryData`.
    const key = keys.find((key) => !hasKey(object, "data", key));
    if (key !== undefined) return `couldn't find key ${key} in ${kind} ${object.metadata.namespace}/${name}`;
  }
  return undefined;
}

/** What the references in these two fields of `source` require. An optional reference requires nothing. */
function requirementsAt(source: unknown, secretField: string, configMapField: string): Requirement[] {
  const references: [ConfigKind, unknown][] = [
    ["Secret", valueAt(source, secretField)],
    ["ConfigMap", valueAt(source, configMapField)],
  ];
  return references.flatMap(([kind, reference]) => {
    if (!reference || valueAt(reference, "optional") === true) return [];
    const name = textAt(reference, "secretName") ?? textAt(reference, "name") ?? "";
    const keys = [reference, ...listAt(reference, "items")].flatMap((item) => textAt(item, "key") ?? []);
    return [{ kind, name, keys }];
  });
}

const hasKey = (object: KubeObject, field: string, key: string) => textAt(object, field, key) !== undefined;

const notFound = (kind: ConfigKind, name: string) => `${kind.toLowerCase()} "${name}" not found`;
