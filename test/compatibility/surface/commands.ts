/** The entries of each section of a help text, by heading, with wrapped lines joined. */
function sectionsOf(help) {
  return [...help.matchAll(/^(\S[^\n]*):\n((?: {2}.*\n?)+)/gm)].map(([, heading, body]) => ({
    heading,
    entries: body
      .split(/\n(?= {2}\S)/)
      .map((entry) => entry.trim().split(/\s{2,}/))
      .map(([term, ...lines]) => ({ term, description: lines.join(" ") })),
  }));
}

/** A default with a space in it is a description, such as "the folder's", and may be reworded. */
function limitsIn(description = "") {
  const choices = /\bchoices: ((?:"[^"]*"(?:, )?)+)/.exec(description)?.[1].match(/(?<=^"|, ")[^"]*/g);
  return { choices, default: /\bdefault: "?([^\s)",]+)"?[),]/.exec(description)?.[1] };
}

/** What a user can type, without the descriptions and the names of values, from a command's `--help`. */
export function parseHelp(help) {
  const sections = sectionsOf(help);
  const under = (test) => sections.filter(({ heading }) => test(heading)).flatMap(({ entries }) => entries);
  const described = under((heading) => heading === "Arguments");
  const words = /^Usage: (.*)/.exec(help)[1].split(" ");
  const entries = under((heading) => !["Arguments", "Examples"].includes(heading));
  const flags = entries
    .filter(({ term }) => term.startsWith("-"))
    .flatMap(({ term, description }) => {
      const [, names, value] = /^(.*?) ?([<[].*)?$/.exec(term);
      const shape = value ? value.replace(/(?<=^(?:<|\[=?))[^=].*?(?=(?:\.\.\.)?[>\]]$)/, "value") : "none";
      return names.split(", ").map((name) => [name, { value: shape, ...limitsIn(description) }]);
    });
  return {
    arguments: words
      .filter((word) => /^[<[]/.test(word) && !["[options]", "[command]"].includes(word))
      .map((word) => ({
        required: word.startsWith("<"),
        variadic: /\.\.\..$/.test(word),
        ...limitsIn(described.find(({ term }) => term === word.slice(1, -1).replace("...", ""))?.description),
      })),
    flags: Object.fromEntries(flags),
    subcommands: entries.filter(({ term }) => !term.startsWith("-")).map(({ term }) => term.split(/[ |]/)[0]),
  };
}

/** Every command of a built package, by its full name. */
export async function readCommands(built, path = []) {
  const command = parseHelp(await built.succeed(undefined, ...path, "--help"));
  const below = command.subcommands
    .filter((name) => name !== "help")
    .map((name) => readCommands(built, [...path, name]));
  return Object.assign({ [["lading", ...path].join(" ")]: command }, ...(await Promise.all(below)));
}

function* limitBreaks(at, old, now) {
  if (now.choices && !old.choices) yield `${at} now takes only some values`;
  for (const choice of old.choices ?? []) {
    if (now.choices && !now.choices.includes(choice)) yield `${at} no longer takes ${choice}`;
  }
  if (old.default !== undefined && old.default !== now.default) yield `${at} no longer defaults to ${old.default}`;
}

function* breaksIn(name, old, now) {
  for (const subcommand of old.subcommands) {
    if (!now.subcommands.includes(subcommand)) yield `${name} ${subcommand} is removed`;
  }
  for (const [flag, was] of Object.entries(old.flags)) {
    const is = now.flags[flag];
    if (!is) yield `${name} ${flag} is removed`;
    else if (is.value !== was.value) yield `${name} ${flag} takes ${is.value}, not ${was.value}`;
    else yield* limitBreaks(`${name} ${flag}`, was, is);
  }
  for (let index = 0; index < Math.max(old.arguments.length, now.arguments.length); index++) {
    const [was, is, at] = [old.arguments[index], now.arguments[index], `argument ${index + 1} of ${name}`];
    if (!is) yield `${at} is removed`;
    else if (is.required && !was?.required) yield `${at} is now required`;
    else if (was?.variadic && !is.variadic) yield `${at} no longer repeats`;
    else if (was) yield* limitBreaks(at, was, is);
  }
}

/** The ways in which a command line that worked with `old` may fail with `now`. */
export const commandBreaks = (old, now) =>
  Object.keys(old).flatMap((name) => (now[name] ? [...breaksIn(name, old[name], now[name])] : []));
