/** A parser of Go templates, as far as it takes to follow values through them. Helm alone renders. */

export type Operand =
  | { type: "text"; text: string }
  /** A boolean or `nil`. */
  | { type: "constant" }
  | { type: "function"; name: string }
  /** `name` is `.` for the current value. */
  | { type: "variable"; name: string; fields: string[] }
  | { type: "group"; pipeline: Pipeline; fields: string[] };

export interface Pipeline {
  variables: string[];
  /** `=`, as opposed to `:=`. */
  isAssignment: boolean;
  commands: Operand[][];
}

export type Statement =
  /** Literal text that is more than white space. */
  | { type: "literal" }
  | { type: "action"; pipeline: Pipeline }
  | { type: "if" | "with" | "range"; pipeline: Pipeline; body: Statement[]; otherwise: Statement[] };

export interface Template {
  body: Statement[];
  defines: [name: string, body: Statement[]][];
}

export class TemplateSyntaxError extends Error {}

const NAME = "[\\p{L}\\p{N}_]";
const TOKEN = new RegExp(
  [
    "\\s+-\\}\\}|\\}\\}|\\s+|/\\*[\\s\\S]*?\\*/",
    "\"(?:[^\"\\\\]|\\\\.)*\"|`[^`]*`|'(?:[^'\\\\]|\\\\.)*'",
    "[-+]?\\.?\\d[\\w.+-]*",
    `\\$${NAME}*(?:\\.${NAME}+)*|\\)?(?:\\.${NAME}+)+|${NAME}+`,
    ":=|[=|(),.]",
  ].join("|"),
  "uy",
);
const MAX_NESTING = 200;

/** The tokens of each action, and `undefined` for literal text. */
function tokenize(text: string): (string[] | undefined)[] {
  const items: (string[] | undefined)[] = [];
  for (let at = 0; at < text.length; ) {
    const open = text.indexOf("{{", at);
    if (/\S/.test(text.slice(at, open === -1 ? undefined : open))) items.push(undefined);
    if (open === -1) break;
    const tokens: string[] = [];
    TOKEN.lastIndex = open + (/^-\s/.test(text.slice(open + 2, open + 4)) ? 3 : 2);
    for (;;) {
      const token = TOKEN.exec(text)?.[0];
      if (token === undefined) throw new TemplateSyntaxError("an action is not closed");
      if (token.endsWith("}}")) break;
      if (!/^(\s|\/\*)/.test(token)) tokens.push(token);
    }
    at = TOKEN.lastIndex;
    if (tokens.length > 0) items.push(tokens);
  }
  return items;
}

export function parseTemplate(text: string): Template {
  const items = tokenize(text).reverse();
  const defines: Template["defines"] = [];

  /** Reads up to an `end` or an `else`, whose tokens it returns. */
  function readBlock(depth: number): { body: Statement[]; closer: string[] } {
    if (depth > MAX_NESTING) throw new TemplateSyntaxError("blocks are nested too deeply");
    const body: Statement[] = [];
    while (items.length > 0) {
      const tokens = items.pop();
      const [keyword, ...rest] = tokens ?? [];
      if (!tokens) body.push({ type: "literal" });
      else if (keyword === "end" || keyword === "else") return { body, closer: tokens };
      else if (keyword === "if" || keyword === "with" || keyword === "range") body.push(readBranch(tokens, depth + 1));
      else if (keyword === "define" || keyword === "block" || keyword === "template") {
        const [name = '""', ...argument] = rest;
        if (keyword !== "template") defines.push([unquote(name), readBlock(depth + 1).body]);
        const call = ["include", name, "(", ...(argument.length > 0 ? argument : ["nil"]), ")"];
        if (keyword !== "define") body.push({ type: "action", pipeline: parsePipeline(call) });
      } else body.push({ type: "action", pipeline: parsePipeline(tokens) });
    }
    return { body, closer: [] };
  }

  function readBranch([keyword, ...condition]: string[], depth: number): Statement {
    const { body, closer } = readBlock(depth);
    const [closedBy, ...chained] = closer;
    const readElse = () => (chained.length > 0 ? [readBranch(chained, depth)] : readBlock(depth).body);
    const type = keyword === "with" || keyword === "range" ? keyword : "if";
    return { type, pipeline: parsePipeline(condition), body, otherwise: closedBy === "else" ? readElse() : [] };
  }

  const { body, closer } = readBlock(0);
  if (closer.length > 0) throw new TemplateSyntaxError(`unexpected ${closer[0]}`);
  return { body, defines };
}

function parsePipeline(tokens: readonly string[]): Pipeline {
  let at = 0;
  function read(depth: number): Pipeline {
    if (depth > MAX_NESTING) throw new TemplateSyntaxError("parentheses are nested too deeply");
    const operator = at + (tokens[at + 1] === "," ? 3 : 1);
    const declares = tokens[operator] === ":=" || tokens[operator] === "=";
    const hasVariables = declares && tokens[at]?.startsWith("$");
    const variables = hasVariables ? tokens.slice(at, operator).filter((token) => token !== ",") : [];
    if (hasVariables) at = operator + 1;
    const commands: Operand[][] = [[]];
    for (let token = tokens[at]; token !== undefined && !token.startsWith(")"); token = tokens[++at]) {
      if (token === "|") commands.push([]);
      else if (token !== "(") commands.at(-1)?.push(toOperand(token));
      else {
        at++;
        const pipeline = read(depth + 1);
        commands.at(-1)?.push({ type: "group", pipeline, fields: tokens[at]?.split(".").slice(1) ?? [] });
      }
    }
    return { variables, isAssignment: tokens[operator] === "=", commands };
  }
  return read(0);
}

function toOperand(token: string): Operand {
  if (/^["`]/.test(token)) return { type: "text", text: unquote(token) };
  if (/^[-+]?\.?\d/.test(token)) return { type: "text", text: token };
  if (/^('|(true|false|nil)$)/.test(token)) return { type: "constant" };
  if (!/^[$.]/.test(token)) return { type: "function", name: token };
  const [name, ...fields] = token.split(".");
  return { type: "variable", name: name || ".", fields: fields.filter(Boolean) };
}

function unquote(token: string): string {
  const inner = token.slice(1, -1);
  return token.startsWith("`") ? inner : inner.replace(/\\(.)/g, (_, letter) => (letter === "n" ? "\n" : letter));
}
