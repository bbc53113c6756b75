import { mapLimited } from "../base/async/concurrency.js";
import { formatPath, mapScalars, type Path, sameJson, textAt } from "../base/json.js";
import { isHeldBy, partHeldBy, SHORTEST_PART, type Span, secretKeysOf } from "../pull/check/held-text.js";
import { secretNameFor } from "../pull/check/plain-secrets.js";
import { compareRenders } from "../sources/helm/renders/variation.js";
import { sampleText } from "../sources/helm/secrets/samples.js";
import type { Values } from "../sources/helm/values/layers.js";
import type { HelmObject } from "../tools/helm/output.js";
import { credentialsIn, isCredentialAt } from "./credentials.js";
import { type ExaminedRelease, type FoundRelease, type SecretValueAt, withSecretsReplaced } from "./model.js";

type Render = (values: Values) => Promise<HelmObject[] | undefined>;

interface Candidate extends SecretValueAt {
  /** It stays a secret also if the chart cannot be rendered with another value. */
  isCredential: boolean;
}

const keysIn = (objects: readonly HelmObject[]) => secretKeysOf(objects.map(({ object }) => object));

/** The values, or parts of values, that end up in a Secret or look like a credential. `rendered` is the chart's output with them. */
export async function findSecretValuesOf(
  { values, secretPaths = [] }: FoundRelease,
  operator: string,
  rendered: readonly HelmObject[],
  render: Render,
): Promise<Pick<ExaminedRelease, "secrets" | "plainPaths">> {
  const keys = keysIn(rendered);
  const renderWith = (secrets: readonly SecretValueAt[]) =>
    render(withSecretsReplaced(values, secrets, ({ name, example }) => example ?? sampleText(name)));

  /** The parts of a value that the chart really puts into a Secret: with other text there, the Secret's is gone. */
  async function heldParts(path: Path, text: string): Promise<Span[]> {
    const found = keys.flatMap((key) => {
      const span = partHeldBy(key, text);
      return span ? [{ key, span }] : [];
    });
    const confirmed = await mapLimited(found, 2, async ({ key, span }) => {
      const other = await renderWith([
        { path, span, name: "part", text, example: exampleLike(text.slice(span.start, span.end)) },
      ]);
      return other && keysIn(other).some((one) => sameJson(one, key)) ? [] : [span];
    });
    return confirmed.flat();
  }

  const scalars: { value: unknown; path: Path }[] = [];
  mapScalars(values, (value, path) => scalars.push({ value, path }));
  const candidates: Candidate[] = [];
  for (const { value, path } of scalars) {
    const text = typeof value === "string" || typeof value === "number" || typeof value === "bigint" ? `${value}` : "";
    // In a list of environment variables, the name beside a value says what it is.
    const variable = (path.at(-1) === "value" && textAt(values, ...path.slice(0, -1), "name")) || undefined;
    const isNamed = isCredentialAt(path, variable);
    if (text === "" || (typeof value !== "string" && text.length < SHORTEST_PART && !isNamed)) continue;
    const base = secretNameFor(operator, variable ?? formatPath(path));
    function add(span: Span | undefined, isCredential: boolean): void {
      const taken = candidates.filter(({ name }) => name.replace(/__\d+$/, "") === base).length;
      const name = taken > 0 ? `${base}__${taken + 1}` : base;
      candidates.push({ path, span, text: text.slice(span?.start, span?.end), isCredential, name });
    }
    const credentials = credentialsIn(text);
    const isMarked = isNamed || secretPaths.some((secret) => sameJson(secret, path));
    if (isMarked || keys.some((key) => isHeldBy(key, text))) add(undefined, isMarked || credentials.length > 0);
    else if (typeof value === "string")
      for (const span of joined([...credentials, ...(await heldParts(path, text))])) add(span, true);
  }

  /** A pull renders the chart with made-up values, which must give the same objects with the same keys. */
  async function canStandIn(secrets: readonly SecretValueAt[]): Promise<boolean> {
    const other = await renderWith(secrets);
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

/** In order, and with those that overlap as one. */
function joined(spans: readonly Span[]): Span[] {
  const result: Span[] = [];
  for (const span of spans.toSorted((a, b) => a.start - b.start)) {
    const last = result.at(-1);
    if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
    else result.push({ ...span });
  }
  return result;
}

/** Text with the same punctuation and classes of characters. A URL keeps its scheme, and a PEM block its first and last line. */
function exampleLike(text: string): string {
  return text.replace(/^\w+:\/\/|-----[A-Z ]+-----|\\[nrt]|[A-Za-z\d]/g, (found) =>
    found.length > 1 ? found : /\d/.test(found) ? "1" : /[a-z]/.test(found) ? "a" : "A",
  );
}
