// Finds calls of a function in a chart's Go templates, and rewrites them.
import { groupBy } from "../../../base/collections.js";
import { lineAt } from "../../../base/text.js";

/** A chart's files, and those of its subcharts, by their paths. */
export type ChartFiles = ReadonlyMap<string, Buffer>;

interface Token {
  text: string;
  offset: number;
}

export interface TemplateCall {
  name: string;
  path: string;
  line: number;
  /** The offsets of the function's name, and of the end of its arguments. */
  start: number;
  end: number;
  /** The words and literals from the name to the end of the action, joined by spaces. */
  rest: string;
}

/** `name` takes the place of the function's name, and the call's result is piped through `pipe`. */
export interface CallRewrite {
  call: TemplateCall;
  name?: string;
  pipe?: string;
}

const TOKEN = /\/\*[\s\S]*?\*\/|"(?:[^"\\\n]|\\.)*"|`[^`]*`|'(?:[^'\\\n]|\\.)*'|(?:\s-)?\}\}|[\w.$]+|[\s\S]/y;

export const isTemplate = (path: string) => /(^|\/)templates\//.test(path);

/** The tokens of each `{{ … }}`, with the closing braces as the last. */
export function* actionsIn(text: string): Generator<Token[]> {
  const token = new RegExp(TOKEN);
  for (let open = text.indexOf("{{"); open !== -1; open = text.indexOf("{{", token.lastIndex)) {
    const tokens: Token[] = [];
    token.lastIndex = open + 2;
    while (!/^(\s-)?\}\}$/.test(tokens.at(-1)?.text ?? "")) {
      const match = token.exec(text);
      if (!match) return;
      if (match[0].trim()) tokens.push({ text: match[0], offset: match.index });
    }
    yield tokens;
  }
}

/** Every call of a function whose name matches `names`, which is the source of a regular expression. */
export function findCalls(files: ChartFiles, names: string): TemplateCall[] {
  const [mention, word] = [new RegExp(`(?<![\\w.$])(?:${names})\\b`), new RegExp(`^(?:${names})\\b`)];
  return [...files].flatMap(([path, bytes]) => {
    const text = isTemplate(path) ? bytes.toString() : "";
    if (!mention.test(text)) return [];
    return [...actionsIn(text)].flatMap((tokens) =>
      tokens.flatMap(({ text: first, offset: start }, index) => {
        const name = word.exec(first)?.[0];
        if (!name) return [];
        const following = tokens.slice(index);
        const rest = following.map((one) => one.text).join(" ");
        return { name, path, line: lineAt(text, start), start, end: endOfCommand(following), rest };
      }),
    );
  });
}

/** A command ends at a pipe, at the parenthesis that encloses it, or with its action. */
function endOfCommand(tokens: readonly Token[]): number {
  let depth = 0;
  for (const { text, offset } of tokens) {
    if (depth === 0 && (text === "|" || text === ")")) return offset;
    depth += Number(text === "(") - Number(text === ")");
  }
  return tokens.at(-1)?.offset ?? 0;
}

/** The templates that these rewrites change. Every line keeps its number, so Helm's errors still name the right one. */
export function rewriteCalls(files: ChartFiles, rewrites: readonly CallRewrite[]): Map<string, Buffer> {
  const changed = [...groupBy(rewrites, ({ call }) => call.path)].map(([path, own]) => {
    const edits = own.flatMap(({ call, name, pipe }) => [
      ...(name ? [{ at: call.start, length: call.name.length, text: name }] : []),
      ...(pipe ? [{ at: call.end, length: 0, text: ` | ${pipe} ` }] : []),
    ]);
    const edited = edits
      .sort((a, b) => b.at - a.at)
      .reduce((all, { at, length, text }) => all.slice(0, at) + text + all.slice(at + length), `${files.get(path)}`);
    return [path, Buffer.from(edited)] as const;
  });
  return new Map(changed);
}
