import { mapLimited } from "../../base/concurrency.js";
import { decodeText } from "../../base/encoding.js";
import { LadingError } from "../../base/errors.js";
import { sameJson } from "../../base/json.js";
import type { KubeObject } from "../../manifest/object.js";
import { ExpressionPreserver } from "../../manifest/preserve.js";
import { type ChunkParser, parseChunk, readChunks } from "../../manifest/read.js";
import { selects } from "../../manifest/selector.js";
import type { Chunk } from "../../manifest/split.js";
import { writeYaml } from "../../manifest/yaml.js";
import type { Copy } from "../../project/copies.js";
import { localFile } from "../../project/files/local-files.js";
import { readBytes } from "../../project/files/read.js";
import type { Fetched, Part, SourceContext } from "../../sources/source.js";
import { findProgram } from "../../tools/programs.js";
import { applyPatch, readPatch } from "./patch.js";
import { matchesTarget } from "./patch-target.js";

/** One document of a part: what upstream has in it, and what is to be vendored. */
interface Entry {
  chunk: Chunk;
  shipped: KubeObject[];
  objects: KubeObject[];
}

/** Carries out `exclude` and then `patches`. Documents that they do not change keep upstream's text. */
export async function applyEdits(fetched: Fetched, copy: Copy, context: SourceContext): Promise<Fetched> {
  const { operator, inputs } = copy;
  if (inputs.exclude.length + inputs.patches.length === 0) return fetched;
  const shield = inputs.substitute && new ExpressionPreserver();
  const parse: ChunkParser = (chunk, place) =>
    shield && chunk.text.includes("${") ? shield.read(chunk.text, place) : parseChunk(chunk, place);
  const files = fetched.parts.map((part) => readPart(part, parse));
  const entries = files.flatMap((file) => file.entries);

  /** An object can be named as it is written, or with the namespace that it will get. */
  function isPicked({ apiVersion, kind, metadata: hidden }: KubeObject, picks: (head: KubeObject) => boolean): boolean {
    const metadata = shield?.restore(hidden) ?? hidden;
    const placed = { ...metadata, namespace: metadata.namespace || operator.namespace || "default" };
    return [metadata, placed].some((one) => picks({ apiVersion, kind, metadata: one }));
  }
  const unmatched = (label: string, what: object) =>
    new LadingError("no-match", `${label} ${JSON.stringify(what)} matches nothing in ${operator.name} ${copy.key}`, {
      place: operator.place,
      hint: "Correct it or remove it. An entry of `alsoVendor` may have `exclude` and `patches` of its own.",
    });

  for (const [index, selector] of inputs.exclude.entries()) {
    const isExcluded = (object: KubeObject) => isPicked(object, (head) => selects(selector, head));
    if (!entries.some(({ shipped }) => shipped.some(isExcluded))) throw unmatched(`exclude[${index}]`, selector);
    for (const entry of entries) entry.objects = entry.objects.filter((object) => !isExcluded(object));
  }

  const localFiles = [...(fetched.localFiles ?? [])];
  const kustomize = inputs.patches.length > 0 ? await findProgram("kustomize", context) : "";
  for (const [index, { patch = "", path, target }] of inputs.patches.entries()) {
    const file = path ?? `${operator.name}'s patches[${index}]`;
    const bytes = path === undefined ? Buffer.from(patch) : readBytes(context.dir, path);
    if (path !== undefined) localFiles.push(localFile(path, bytes));
    for (const step of readPatch(decodeText(bytes, file), target, parse, { file })) {
      const wanted = shield?.restore(step.target) ?? step.target;
      const isTarget = (object: KubeObject) => isPicked(object, (head) => matchesTarget(wanted, head));
      const matched = entries.filter(({ objects }) => objects.some(isTarget));
      if (matched.length === 0) throw unmatched(`patches[${index}]`, wanted);
      const options = { kustomize, label: file, signal: context.signal };
      const changes = await mapLimited(matched, 4, async (entry) => {
        const before = entry.objects;
        const patched = await mapLimited(before, 1, async (one) =>
          isTarget(one) ? applyPatch(one, step.body, options) : [one],
        );
        entry.objects = patched.flat();
        return !sameJson(before, entry.objects);
      });
      const message = `patches[${index}] changes nothing in ${operator.name} ${copy.key}`;
      if (!changes.includes(true)) context.report({ type: "warning", place: operator.place, message });
    }
  }

  const write = (object: KubeObject) => shield?.write(object) ?? writeYaml(object);
  const parts = files.flatMap((file) => writePart(file, write));
  return { ...fetched, parts, localFiles: localFiles.length > 0 ? localFiles : undefined };
}

function readPart(part: Part, parse: ChunkParser) {
  const text = decodeText(part.bytes, part.origin);
  const chunks = [...readChunks(text, part.origin, parse)];
  const entries = chunks.map(({ chunk, objects }): Entry => ({ chunk, shipped: objects, objects }));
  return { part, text, entries };
}

function writePart({ part, text, entries }: ReturnType<typeof readPart>, write: (one: KubeObject) => string): Part[] {
  const isEdited = (entry: Entry) => !sameJson(entry.shipped, entry.objects);
  if (!entries.some(isEdited)) return [part];
  if (entries.every(({ objects }) => objects.length === 0)) return [];
  const stream = (objects: KubeObject[]) => objects.map(write).join("---\n");
  if (entries[0]?.chunk.format === "json") {
    return [{ ...part, bytes: Buffer.from(stream(entries.flatMap(({ objects }) => objects))) }];
  }
  let edited = "";
  let done = 0;
  for (const { chunk, objects } of entries.filter(isEdited)) {
    const before = text.slice(done, chunk.offset);
    // A document that goes takes its separator and its comments along.
    const separator = objects.length === 0 ? `\n${before}`.lastIndexOf("\n---") : -1;
    edited += (separator === -1 ? before : before.slice(0, separator)) + stream(objects);
    done = chunk.offset + chunk.text.length;
  }
  return [{ ...part, bytes: Buffer.from(edited + text.slice(done)) }];
}
