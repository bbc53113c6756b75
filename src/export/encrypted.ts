// Flux decrypts manifests itself. Each value is bound to its path, and Flux does not check the MAC over the whole file, so
// ciphertext can go back into an object that has since been given a namespace or patched.

import { isRecord, sameJson, valueAt, withValueAt } from "../base/json.js";
import {
  findSecretFields,
  isNamedSecret,
  writeSecretPrefix,
  writeSecretVariable,
} from "../manifest/secret-placeholders.js";
import { contentOf, readSopsDocuments } from "../manifest/sops-file.js";
import type { NamedComponent } from "../project/component.js";
import type { SecretSources } from "../project/secrets/sources.js";
import type { ExportItem } from "./model.js";

/** The items, with the ciphertext back in those that came from a manifest that sops encrypted. */
export function withCiphertext(items: readonly ExportItem[], components: readonly NamedComponent[]): ExportItem[] {
  const restored = items.map((item) =>
    restore(item, components.find(({ name }) => name === item.operator)?.content.secrets),
  );
  return restored.map(({ item, source }) => {
    if (!source) return item;
    // A file whose objects are all exported as they were written keeps its bytes, and so a MAC that sops accepts.
    const siblings = restored.flatMap((other) => (other.source?.text === source.text ? [other.item.object] : []));
    const isWhole = sameJson(siblings, readSopsDocuments(source.text, source.file).filter(isRecord));
    return { ...item, encrypted: { file: source.file, text: isWhole ? source.text : undefined } };
  });
}

function restore(
  item: ExportItem,
  secrets: SecretSources | undefined,
): { item: ExportItem; source?: { file: string; text: string } } {
  const origins = findSecretFields(item.object).map(({ path, text, names: [name = ""] }) => {
    const { file = "", path: [index = 0, ...inside] = [] } = secrets?.sources[name]?.sops ?? {};
    const isInPlace =
      !isNamedSecret(name) &&
      text.replace(writeSecretPrefix("json"), "") === writeSecretVariable(name) &&
      sameJson(inside, path);
    return isInPlace ? { file, index, path } : undefined;
  });
  const [first] = origins;
  if (!first || !origins.every((origin) => origin?.file === first.file && origin.index === first.index))
    return { item };
  const text = secrets?.files[first.file] ?? "";
  const document = valueAt(readSopsDocuments(text, first.file), first.index);
  const object = origins.reduce(
    (rest, origin) => withValueAt(rest, origin?.path ?? [], valueAt(contentOf(document), ...(origin?.path ?? []))),
    item.object,
  );
  return {
    item: { ...item, object: { ...object, sops: valueAt(document, "sops") } },
    source: { file: first.file, text },
  };
}
