import { mapLimited } from "../base/async/concurrency.js";
import { formatPath, mapScalars, sameJson, textAt, withValueAt } from "../base/json.js";
import { isHeldBy, secretKeysOf, secretNameFor } from "../pull/check/plain-secrets.js";
import { compareRenders } from "../sources/helm/renders/variation.js";
import { sampleText } from "../sources/helm/secrets/samples.js";
import type { Values } from "../sources/helm/values/layers.js";
import type { HelmObject } from "../tools/helm/output.js";
import type { ExaminedRelease, FoundRelease, SecretValueAt } from "./model.js";

/** A value under such a key is a secret wherever it lands, also if the chart only hashes it. */
const SECRET_KEY = /(password|passwd|passphrase|token|api_?key|(secret|access|private|license)_?key|client_?secret)$/i;

/** Under such a key, a value only says where a secret is. */
const REFERENCE = /existing|secretKeys|secretKeyRef|(Password|Token)SecretKey$/i;

type Render = (values: Values) => Promise<HelmObject[] | undefined>;

/** The values that end up in a Secret, or are named like a credential. `rendered` is the chart's output with them. */
export async function findSecretValuesOf(
  { values, secretPaths = [] }: FoundRelease,
  operator: string,
  rendered: readonly HelmObject[],
  render: Render,
): Promise<Pick<ExaminedRelease, "secrets" | "plainPaths">> {
  const keys = secretKeysOf(rendered.map(({ object }) => object));
  const candidates: (SecretValueAt & { isCredential: boolean })[] = [];
  mapScalars(values, (value, path) => {
    const text = typeof value === "string" || typeof value === "number" || typeof value === "bigint" ? `${value}` : "";
    // In a list of environment variables, the name beside a value says what it is.
    const variable = path.at(-1) === "value" && textAt(values, ...path.slice(0, -1), "name");
    const key = variable || `${path.at(-1)}`;
    const isNamed = SECRET_KEY.test(key) && !path.some((step) => REFERENCE.test(`${step}`));
    const isCredential = isNamed || secretPaths.some((secret) => sameJson(secret, path));
    const isShortNumber = typeof value !== "string" && text.length < 6 && !isNamed;
    if (text === "" || isShortNumber || !(isCredential || keys.some((one) => isHeldBy(one, text)))) return;
    const name = secretNameFor(operator, variable || formatPath(path));
    const taken = candidates.filter((other) => other.name.replace(/__\d+$/, "") === name).length;
    candidates.push({ path, text, isCredential, name: taken > 0 ? `${name}__${taken + 1}` : name });
  });

  /** A pull renders the chart with made-up values, which must give the same objects with the same keys. */
  async function canStandIn(secrets: readonly SecretValueAt[]): Promise<boolean> {
    const made = secrets.reduce(
      (rest, { path, name, example }) => withValueAt(rest, path, example ?? sampleText(name)),
      values,
    );
    const other = await render(made);
    return other !== undefined && compareRenders(rendered, other, () => false).structuralDifferences.length === 0;
  }
  if (candidates.length === 0 || (await canStandIn(candidates))) return { secrets: candidates, plainPaths: [] };

  const decided = await mapLimited(candidates, 2, async (secret) => {
    const withExample = { ...secret, example: exampleLike(secret.text) };
    if (await canStandIn([secret])) return secret;
    if (await canStandIn([withExample])) return withExample;
    return secret.isCredential ? secret : undefined;
  });
  return {
    secrets: decided.filter((secret) => secret !== undefined),
    plainPaths: candidates.flatMap(({ path }, at) => (decided[at] ? [] : [path])),
  };
}

/** Text with the same punctuation and classes of characters. A URL keeps its scheme, and a PEM block its first and last line. */
function exampleLike(text: string): string {
  return text.replace(/^\w+:\/\/|-----[A-Z ]+-----|[A-Za-z\d]/g, (found) =>
    found.length > 1 ? found : /\d/.test(found) ? "1" : /[a-z]/.test(found) ? "a" : "A",
  );
}
