/** `code agent "text"`, and then perhaps a date, as in RFC 7234. Go's quoting escapes only `"` and `\`. */
const WARNING = /(\d{3}) \S+ "((?:[^"\\]|\\.)*)"(?: "[^"]*")?/g;

/** Node reads headers as Latin-1, and the server writes UTF-8. */
const asUtf8 = (header: string) => Buffer.from(header, "latin1").toString();

/** The texts in a reply's `Warning` headers. As in client-go, only code 299 counts: the others are those of caches. */
export function parseWarnings(headers: string | string[] | undefined): string[] {
  return [headers ?? []]
    .flat()
    .flatMap((header) => [...asUtf8(header).matchAll(WARNING)])
    .flatMap(([, code, quoted]) => (code === "299" && quoted ? [quoted.replace(/\\(.)/g, "$1")] : []));
}
