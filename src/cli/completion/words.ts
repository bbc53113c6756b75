const QUOTED = /'([^']*)'?|"((?:\\.|[^"\\])*)"?|\\(.?)/gs;
const WORD = new RegExp(`(?:${QUOTED.source}|[^\\s'"\\\\])+`, "gs");

/** A command line's words, without quotes. The last quote may be unclosed. A trailing space starts an empty word. */
export function splitWords(line: string): string[] {
  const found = [...line.matchAll(WORD)];
  const last = found.at(-1);
  const words = found.map(([word]) => word.replace(QUOTED, unquote));
  return last && last.index + last[0].length === line.length ? words : [...words, ""];
}

function unquote(_: string, single?: string, double?: string, escaped?: string): string {
  return single ?? double?.replace(/\\(["\\$`])/g, "$1") ?? escaped ?? "";
}
