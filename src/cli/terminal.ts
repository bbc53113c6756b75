import { styleText } from "node:util";
import { stringifyJson } from "../base/json.js";

type Style = Parameters<typeof styleText>[0];

/** Text with a colour or style, which is applied only on a terminal. */
export class Styled {
  constructor(
    readonly style: Style,
    readonly text: string,
  ) {}
}

export type Line = string | Styled | readonly (string | Styled)[];

export const red = (text: string) => new Styled("red", text);
export const green = (text: string) => new Styled("green", text);
export const yellow = (text: string) => new Styled("yellow", text);
export const dim = (text: string) => new Styled("dim", text);
export const bold = (text: string) => new Styled("bold", text);

// Control characters other than tab and newline, and those that reorder text.
const UNPRINTABLE = /(?![\t\n])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** Escapes control characters, so that text from upstream cannot move the cursor or change the colours. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function isInteractive(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY === true && process.env.TERM !== "dumb";
}

export function draw(line: Line, stream: NodeJS.WriteStream): string {
  const colours = isInteractive(stream) && !process.env.NO_COLOR;
  const part = (piece: string | Styled) => {
    if (typeof piece === "string") return printable(piece);
    return colours ? styleText(piece.style, printable(piece.text), { validateStream: false }) : printable(piece.text);
  };
  return [line].flat().map(part).join("");
}

export const plainText = (line: Line) =>
  [line]
    .flat()
    .map((piece) => printable(typeof piece === "string" ? piece : piece.text))
    .join("");

/** Results go to standard output. */
export function print(...lines: Line[]): void {
  process.stdout.write(lines.map((line) => `${draw(line, process.stdout)}\n`).join(""));
}

/** Progress, warnings and errors go to standard error. */
export function say(...lines: Line[]): void {
  process.stderr.write(lines.map((line) => `${draw(line, process.stderr)}\n`).join(""));
}

/** What to do next: after a success, or as a hint after an error. */
export function advise(label: "next" | "hint", text: string): void {
  say([dim(`${label}: `), text]);
}

/** `printable` writes escapes that are valid in JSON, so the printed value is unchanged. */
export function printJson(value: unknown): void {
  print(stringifyJson(value, 2));
}

/** Rows as aligned columns. */
export function table(rows: readonly (readonly (string | Styled)[])[]): Line[] {
  const length = (cell: string | Styled | undefined) => (typeof cell === "object" ? cell.text : (cell ?? "")).length;
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => length(row[column]))));
  return rows.map((row) => {
    const last = row.findLastIndex((cell) => length(cell) > 0);
    const pad = (cell: string | Styled, column: number) => " ".repeat((widths[column] ?? 0) - length(cell) + 2);
    return row.slice(0, last + 1).flatMap((cell, column) => (column < last ? [cell, pad(cell, column)] : [cell]));
  });
}
