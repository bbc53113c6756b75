import { LadingError, messageOf } from "../base/errors.js";
import { recordAt, valueAt } from "../base/json.js";
import { shorten } from "../base/text.js";
import { isSecret } from "../manifest/object.js";
import type { RenderedObject } from "../render/model.js";

export const MASK = "***";

/** Shorter text would match all over a message, and is hidden only where it is quoted. */
const SHORTEST_BARE = 4;

/** `text` without the item's secret values, in plain or in base64, which the server and webhooks may quote. */
export function redact(text: string, { object, sensitivePaths: volatile = [] }: RenderedObject): string {
  const values = [
    ...(isSecret(object) ? ["data", "stringData"].flatMap((field) => Object.values(recordAt(object, field))) : []),
    ...volatile.map((path) => valueAt(object, ...path)),
  ].map((value) => String(value ?? ""));
  const forms = values
    .flatMap((value) => [value, Buffer.from(value).toString("base64"), Buffer.from(value, "base64").toString()])
    .flatMap((form) => [form, JSON.stringify(form).slice(1, -1)])
    .filter(Boolean)
    .sort((a, b) => b.length - a.length);
  return forms.reduce(
    (rest, form) =>
      form.length < SHORTEST_BARE ? rest.replaceAll(`"${form}"`, `"${MASK}"`) : rest.replaceAll(form, MASK),
    text,
  );
}

const HINTS: Record<string, string> = {
  "stored-object-mismatch":
    "The stored object no longer fits its CRD. Put the CRD's earlier version or field type back.",
  "namespace-missing": "Set `namespace` on the operator, which creates it, or add a Namespace to the manifests.",
  "too-large": "The API server stores no object above about 1.5 MB.",
};

/** A failure as it may be shown: with its object and place, and without secret values. */
export function errorAbout(item: RenderedObject, error: unknown): LadingError {
  const known = error instanceof LadingError ? error : undefined;
  const code = known?.code ?? "internal";
  // The server quotes a whole pod template or schema when it refuses one.
  const summary = redact(known?.summary ?? messageOf(error), item).replace(
    /(Invalid value: .{60}).{200,}(: [^:]+)/g,
    "$1…$2",
  );
  return new LadingError(code, shorten(summary, 2000), {
    object: item.ref,
    place: item.place,
    details: known?.details.map((detail) => redact(detail, item)),
    hint: known?.hint ?? HINTS[code],
  });
}
