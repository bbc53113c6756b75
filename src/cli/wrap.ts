import { type Line, print, Styled, say } from "./terminal.js";

/** A word, a run of spaces, or a line end. A command counts as one word, so that it can be copied. */
const TOKEN = /\n| +|[^\s`]*`[^`\n]*`[^\s`]*|(?<=: )(?:kubectl|lading) [^\n]*|[^ \n]+/g;

/** Output that goes to a file or a pipe is wrapped as for the usual terminal. */
export const widthOf = (stream: NodeJS.WriteStream) => (stream.isTTY && stream.columns) || 80;

/** Breaks lines between words. A continuation is indented more than its line. A word that is too long stays whole. */
export function wrapLines(lines: readonly Line[], width: number): Line[] {
  return lines.flatMap((line) => wrapLine([line].flat(), width));
}

function wrapLine(pieces: readonly (string | Styled)[], width: number): Line[] {
  const textOf = (piece: string | Styled) => (typeof piece === "string" ? piece : piece.text);
  const whole = pieces.map(textOf).join("");
  if (whole.length <= width) return [pieces];
  const rows: (string | Styled)[][] = [[]];
  let [at, column, gap] = [0, 0, ""];
  let indent = "";
  let hasWord = false;
  for (const piece of pieces) {
    for (const [token] of textOf(piece).matchAll(TOKEN)) {
      if (at === 0 || whole[at - 1] === "\n")
        indent = `${token.startsWith(" ") ? /^ */.exec(whole.slice(at))?.[0] : ""}  `;
      // A word may go on in the next piece.
      const length = Math.max(token.length, /^\S*/.exec(whole.slice(at, at + width))?.[0].length ?? 0);
      at += token.length;
      if (token === "\n") {
        rows.push([]);
        [column, gap, hasWord] = [0, "", false];
      } else if (token.startsWith(" ")) gap += token;
      else {
        if (hasWord && gap && column + gap.length + length > width) {
          rows.push([]);
          [column, gap] = [0, indent];
        }
        rows.at(-1)?.push(gap, typeof piece === "string" ? token : new Styled(piece.style, token));
        [column, gap, hasWord] = [column + gap.length + token.length, "", true];
      }
    }
  }
  return rows;
}

/** Prints results, wrapped. */
export const printWrapped = (...lines: Line[]) => print(...wrapLines(lines, widthOf(process.stdout)));

/** Prints a warning or an error. It is wrapped only for a terminal, so that a log keeps one line for each message. */
export function sayWrapped(line: Line): void {
  say(...(process.stderr.isTTY ? wrapLines([line], widthOf(process.stderr)) : [line]));
}
