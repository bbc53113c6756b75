import { shorten } from "../../base/text.js";
import type { ReleaseDiff } from "../../inspect/diff/release-diff.js";
import { type Section, type SummaryLine, summarise } from "../../inspect/diff/summary.js";
import { bold, dim, green, type Line, printable, red, yellow } from "../terminal.js";

/** The most entries that are shown for one operator: on a screen, and in a pull request, whose length GitHub limits. */
const MAX_ENTRIES = { screen: 24, markdown: 80 };
const LONGEST_MARKDOWN = 60_000;
const COLOURS = { "!": red, "+": green, "-": yellow, "~": dim };

/** Picks `limit` entries from the sections round-robin. Entries marked `!` are picked three times as fast as others. */
function fitInto(sections: readonly Section[], limit: number): (Section & { hidden: number })[] {
  const ranked = sections.flatMap(({ entries }) =>
    entries.map((entry, index) => ({ entry, rank: entry.mark === "!" ? index / 3 : index })),
  );
  const kept = new Set<SummaryLine>(
    ranked
      .sort((a, b) => a.rank - b.rank)
      .slice(0, limit)
      .map(({ entry }) => entry),
  );
  return sections.map(({ topic, title, entries }) => {
    const fitting = entries.filter((entry) => kept.has(entry));
    // A line that says "1 more" would take as much space as the entry that it hides.
    const shown = entries.length - fitting.length === 1 ? entries : fitting;
    return { topic, title, entries: shown, hidden: entries.length - shown.length };
  });
}

export function diffLines(diff: ReleaseDiff, everything = false): Line[] {
  const { title, sections, rest } = summarise(diff, everything);
  const lines: Line[] = [[bold(title), ": ", diff.breaking ? red("can break users") : green("no breaking CRD change")]];
  const fitted = fitInto(sections, everything ? Infinity : MAX_ENTRIES.screen);
  for (const { title, entries, hidden } of fitted) {
    lines.push(
      bold(title),
      ...entries.map(({ mark, text }) => ["  ", COLOURS[mark](mark), ` ${text.replaceAll("\n", " ")}`]),
    );
    if (hidden > 0) lines.push(dim(`    and ${hidden} more`));
  }
  if (rest) lines.push(dim(`Not listed: ${rest}.${everything ? "" : " `lading diff --all` shows more."}`));
  return lines;
}

/** Text from upstream goes only inside code spans, where it cannot become a link, a mention or markup. */
function code(text: string): string {
  const plain = shorten(printable(text).replace(/\s+/g, " "), 400);
  const fence = "`".repeat(Math.max(0, ...(plain.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return `${fence} ${plain} ${fence}`;
}

export function diffMarkdown(diffs: readonly ReleaseDiff[], everything: boolean): string {
  const words = { "!": "⚠️", "+": "➕", "-": "➖", "~": "✏️" };
  const write = (limit: number) =>
    diffs
      .flatMap((diff) => {
        const { title, sections, rest } = summarise(diff, everything);
        return [
          `## ${code(title)}`,
          diff.breaking
            ? "**This can break users.** Run `lading rehearse` against a cluster to see which resources are affected."
            : "No breaking CRD change.",
          ...fitInto(sections, limit).flatMap(({ title, entries, hidden }) => [
            `### ${title}`,
            [
              ...entries.map(({ mark, text }) => `- ${words[mark]} ${code(text)}`),
              ...(hidden > 0 ? [`- and ${hidden} more`] : []),
            ].join("\n"),
          ]),
          ...(rest ? [`Not listed: ${rest}.`] : []),
        ];
      })
      .join("\n\n");
  if (everything) return write(Infinity);
  let limit = MAX_ENTRIES.markdown;
  while (limit > 0 && write(limit).length > LONGEST_MARKDOWN) limit >>= 1;
  return write(limit);
}
