import { sortBy, unique } from "../../base/collections.js";
import { sha256 } from "../../base/digest.js";
import { canonicalJson, type Path, recordAt, textAt, valueAt } from "../../base/json.js";
import { isSecret, type KubeObject } from "../../manifest/object.js";
import { CHECKSUM, KEPT_CHECKSUM_ANNOTATION } from "../../manifest/placeholders.js";
import type { RenderedObject } from "../../render/model.js";
import type { LiveReader, Slot } from "./read-live.js";

// A chart's checksum annotation restarts pods when their configuration changes. The text that the chart hashes is not
// known, so Lading hashes the operator's Secrets and ConfigMaps instead. A workload that Helm installed has the chart's
// hash, and replacing it would restart the pods. So it keeps that hash, and an annotation outside its pod template
// records Lading's checksum for the same configuration. When Lading's checksum changes, it replaces the chart's.

const isConfiguration = ({ object, hook }: RenderedObject) =>
  !hook && (isSecret(object) || object.kind === "ConfigMap");

export function checksumOf(items: readonly RenderedObject[]): string {
  const configuration = sortBy(items.filter(isConfiguration), ({ id }) => id);
  return sha256(canonicalJson(configuration.map(({ object }) => [object.data, object.stringData])));
}

export interface ChecksumRequest {
  slots: readonly Slot[];
  /** The operator's objects, with their generated values filled in. */
  filled: readonly RenderedObject[];
  checksum: string;
  /** The Stack's field manager. */
  manager: string;
  readLive: LiveReader;
  /** Whether an interrupted adoption has found that the configuration changes, and may have written it already. */
  wasRestartDue(): Promise<boolean>;
}

export interface KeptChecksums {
  /** The live hashes that stay, by the slot that holds each. */
  kept: Map<Slot, string>;
  /** This adoption changes the configuration. A run that resumes it cannot see that any more, so it must be stored. */
  isRestartDue: boolean;
}

/** Finds the chart's own checksums that still stand for the desired configuration. */
export async function findKeptChecksums(request: ChecksumRequest): Promise<KeptChecksums> {
  const { slots, checksum, manager } = request;
  const differing = slots.flatMap((slot) => {
    const hash = liveChecksumIn(slot);
    return slot.live && hash && hash !== checksum ? [{ slot, live: slot.live, hash }] : [];
  });
  const recorded = differing.filter(({ live }) => live.metadata.annotations?.[KEPT_CHECKSUM_ANNOTATION] === checksum);
  const adopted = differing.filter(
    ({ live }) =>
      !live.metadata.annotations?.[KEPT_CHECKSUM_ANNOTATION] &&
      !live.metadata.managedFields?.some((entry) => entry.manager === manager),
  );
  const installers = adopted.flatMap(({ live, slot }) => managersOf(live, slot.path));
  const isRestartDue =
    adopted.length > 0 && ((await request.wasRestartDue()) || (await changesConfiguration(request, installers)));
  const staying = isRestartDue ? recorded : [...recorded, ...adopted];
  return { kept: new Map(staying.map(({ slot, hash }) => [slot, hash])), isRestartDue };
}

/** A hook is created anew each time that it runs, so it has no pods to restart. */
function liveChecksumIn({ item, placeholder, liveValue }: Slot): string | undefined {
  if (item.hook || !placeholder.variables.some(({ name }) => name === CHECKSUM)) return undefined;
  return /\b[0-9a-f]{64}\b/.exec(textAt(liveValue) ?? "")?.[0];
}

/** The field managers that own the field at a path without list indexes. */
function managersOf(live: KubeObject, path: Path): string[] {
  const steps = path.map((step) => `f:${step}`);
  const owning = (live.metadata.managedFields ?? []).filter(({ fieldsV1 }) => valueAt(fieldsV1, ...steps));
  return owning.map(({ manager = "" }) => manager);
}

/** Whether a Secret or a ConfigMap is desired with other contents than the `installers` gave it. */
async function changesConfiguration({ filled, readLive }: ChecksumRequest, installers: string[]): Promise<boolean> {
  async function isChanged(item: RenderedObject): Promise<boolean> {
    const live = await readLive(item);
    if (!live) return true;
    const [desired, present] = [contentsOf(item.object), contentsOf(live)];
    return unique([...desired.keys(), ...present.keys()]).some((key) => {
      if (desired.get(key) === present.get(key)) return false;
      const managers = ["data", "stringData", "binaryData"].flatMap((field) => managersOf(live, [field, key]));
      // A key that a controller has set since, such as a certificate, was no part of the chart's checksum.
      return managers.length > 0 ? managers.some((manager) => installers.includes(manager)) : desired.has(key);
    });
  }
  return (await Promise.all(filled.filter(isConfiguration).map(isChanged))).includes(true);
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
