import { unique } from "../base/collections.js";
import { type Path, recordAt, valueAt } from "../base/json.js";
import { isSecret, type KubeObject } from "../manifest/object.js";
import type { RenderedObject } from "../render/model.js";
import type { LiveReader } from "./live-reader.js";

export const isConfiguration = ({ object, hook }: RenderedObject) =>
  !hook && (isSecret(object) || object.kind === "ConfigMap");

export const isManagedBy = (live: KubeObject, manager: string) =>
  live.metadata.managedFields?.some((entry) => entry.manager === manager) ?? false;

/** The field managers that own the field at a path without list indexes. */
export function managersOf(live: KubeObject, path: Path): string[] {
  const steps = path.map((step) => `f:${step}`);
  const owning = (live.metadata.managedFields ?? []).filter(({ fieldsV1 }) => valueAt(fieldsV1, ...steps));
  return owning.map(({ manager = "" }) => manager);
}

/** Whether a Secret or a ConfigMap is desired with other contents than the `installers` gave it. */
export async function changesConfiguration(
  readLive: LiveReader,
  items: readonly RenderedObject[],
  installers: readonly string[],
): Promise<boolean> {
  async function isChanged(item: RenderedObject): Promise<boolean> {
    const live = await readLive(item);
    if (!live) return true;
    const [desired, present] = [contentsOf(item.object), contentsOf(live)];
    return unique([...desired.keys(), ...present.keys()]).some((key) => {
      if (desired.get(key) === present.get(key)) return false;
      const managers = ["data", "stringData", "binaryData"].flatMap((field) => managersOf(live, [field, key]));
      // A key that a controller has set since, such as a certificate, is no part of the release.
      return managers.length > 0 ? managers.some((manager) => installers.includes(manager)) : desired.has(key);
    });
  }
  return (await Promise.all(items.filter(isConfiguration).map(isChanged))).includes(true);
}

/** The keys of a Secret or a ConfigMap, with their values as the server stores them. */
function contentsOf(object: KubeObject): Map<string, string> {
  const entries = (field: string) =>
    Object.entries(recordAt(object, field)).map(([key, value]) => [key, String(value ?? "")] as const);
  const encoded = entries("stringData").map(([key, text]) => [key, Buffer.from(text).toString("base64")] as const);
  const stored = entries("data").map(
    ([key, text]) => [key, isSecret(object) ? text.replace(/\s/g, "") : text] as const,
  );
  return new Map([...stored, ...entries("binaryData"), ...encoded]);
}
