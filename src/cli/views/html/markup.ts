import { printable } from "../../terminal.js";

/** Text that is HTML already. Only `html` makes it. */
export class Markup {
  constructor(readonly text: string) {}
}

type Part = Markup | string | number | false | undefined | readonly Part[];

function write(part: Part): string {
  if (part instanceof Markup) return part.text;
  if (typeof part === "object") return part.map(write).join("");
  return part === false || part === undefined
    ? ""
    : printable(`${part}`).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** A template in which every value is escaped, unless it came from another such template. */
export function html(strings: TemplateStringsArray, ...parts: Part[]): Markup {
  return new Markup(strings.map((text, at) => text.replace(/\n\s*/g, "") + write(parts[at])).join(""));
}
