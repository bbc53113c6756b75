// A `${NAME}` in a chart's values is filled in long after the chart was rendered, so the chart must print it unchanged.
import { groupBy, unique } from "../../base/collections.js";
import { LadingError } from "../../base/errors.js";
import { canonicalJson, textAt, valueAt, withValueAt } from "../../base/json.js";
import { literalPattern } from "../../base/text.js";
import { isSecret } from "../../manifest/object.js";
import { matchesGlob } from "../../manifest/selector.js";
import type { Exemptions } from "../../manifest/substitute.js";
import { writeYaml } from "../../manifest/yaml.js";
import type { HelmObject } from "../../tools/helm/output.js";
import type { RenderInputs } from "../../tools/helm/template.js";
import { type Difference, describeDifferences } from "./differences.js";
import { type Chart, type InstallRender, ifRefused } from "./install-render.js";

/** The expressions in the values, but for those that are left as written. */
export function expressionsIn(values: RenderInputs["values"], exceptNames: Exemptions["exceptNames"] = []): string[] {
  const found = values.flatMap(({ text }) => [...text.matchAll(/(?<!\$)\$\{#?([A-Za-z_]\w*)[^}\n]*\}/g)]);
  const isExempt = (name = "") => exceptNames.some((pattern) => matchesGlob(pattern, name));
  return unique(found.flatMap(([expression, name]) => (isExempt(name) ? [] : expression)));
}

/**
 * Renders the chart with a plain word for each expression, and compares. It throws if the chart changes a variable in
 * a way that cannot be undone, and gives a function that undoes the base64 of a Secret's `data`.
 */
export async function checkVariables(
  { renderer }: Chart,
  install: InstallRender,
  expressions: readonly string[],
  operator: string,
  warn: (message: string) => void,
): Promise<(rendered: HelmObject) => HelmObject> {
  // A word has the length of its expression, so that a chart cuts both alike.
  const withWords = (text: string) =>
    expressions.reduce((all, one, index) => all.replaceAll(one, `Vx${index}`.padEnd(one.length, "x")), text);
  const values = renderer.inputs.values.map(({ name, text }) => ({ name, text: withWords(text) }));
  const other = await renderer.render({ values, apiVersions: install.ownApis }).catch(ifRefused);
  if (!other) return (rendered) => rendered;

  const objectOf = (objects: readonly HelmObject[], { rendered }: Difference) =>
    objects.find(({ key }) => withWords(key) === withWords(rendered.key))?.object;
  const isPrintedUnchanged = (difference: Difference, read = (value: unknown) => canonicalJson(value ?? null)) => {
    // The whole object is read with words, since a variable may stand in its name or in a key.
    const path = difference.path.map((step) => (typeof step === "string" ? withWords(step) : step));
    const [first, second] = [install.first.objects, other.objects].map((objects) =>
      withWords(read(valueAt(JSON.parse(withWords(canonicalJson(objectOf(objects, difference) ?? null))), ...path))),
    );
    return first === second;
  };
  const changed = install.effectOf(other.objects).filter((difference) => !isPrintedUnchanged(difference));
  const isEncoded = (one: Difference) =>
    isSecret(one.rendered.object) && one.path[0] === "data" && isPrintedUnchanged(one, (value) => decode(`${value}`));
  const groups = groupBy(changed, (one) => {
    if (isEncoded(one)) return "encoded";
    const text = textAt(one.rendered.object, ...one.path);
    return text && one.path.at(-2) === "annotations" && /^[0-9a-f]{32,}$/.test(text) ? "checksums" : "others";
  });
  const [others, checksums] = [groups.get("others"), groups.get("checksums")];
  if (others) {
    throw new LadingError(
      "changed-variable",
      `the chart of ${operator} changes a variable before it can be filled in`,
      {
        details: [`in its values: ${expressions.join(", ")}`, `it affects: ${describeDifferences(others)}`],
        hint: "Write the value itself in the chart's values, in each environment that needs another.",
      },
    );
  }
  if (checksums) {
    warn(
      `these checksums are taken before variables are filled in, so a changed substitution alone restarts no pod: ${describeDifferences(checksums)}`,
    );
  }
  const encoded = groupBy(groups.get("encoded") ?? [], ({ rendered }) => rendered.key);
  return (rendered) => {
    const keys = encoded.get(rendered.key)?.map(({ path }) => String(path[1]));
    return keys ? withStringData(rendered, keys, expressions) : rendered;
  };
}

const decode = (base64: string) => Buffer.from(base64, "base64").toString();

/** Moves these keys of a Secret from `data` to `stringData`, in quotes, so that a value stays text whatever it is. */
function withStringData(rendered: HelmObject, keys: readonly string[], expressions: readonly string[]): HelmObject {
  const known = new RegExp(`${expressions.map(literalPattern).join("|")}|(\\$\\{)`, "g");
  const moved = keys.flatMap((key) => {
    const text = textAt(rendered.object, "data", key);
    // Any other `${` was hidden by the encoding, and must stay as it is.
    return text ? [[key, decode(text).replace(known, (match, other) => (other ? `$${match}` : match))] as const] : [];
  });
  const stringData = { ...(rendered.object.stringData as object), ...Object.fromEntries(moved) };
  const { stringData: _, ...rest } = moved.reduce(
    (all, [key]) => withValueAt(all, ["data", key], undefined),
    rendered.object,
  );
  const lines = Object.entries(stringData).map(([key, text]) => `  ${JSON.stringify(key)}: ${JSON.stringify(text)}\n`);
  return {
    ...rendered,
    object: { ...rendered.object, ...rest, stringData },
    text: `${writeYaml(rest)}stringData:\n${lines.join("")}`,
  };
}
