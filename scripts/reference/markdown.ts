export const code = (text) => `\`${text}\``;

export const fence = (language, lines) => [`\`\`\`${language}`, ...lines, "```"].join("\n");

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

/** Nothing, if there are no rows. Cells are not padded, so that one change touches one line. */
export function table(head, rows) {
  const line = (cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return rows.length > 0 ? [head, head.map(() => "---"), ...rows].map(line).join("\n") : undefined;
}
