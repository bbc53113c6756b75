import * as z from "zod";
import { LadingError } from "../../base/errors.js";
import type { Path } from "../../base/json.js";
import { canonicalJson, valueAt } from "../../base/json.js";
import { readPlaceholder, readVariables } from "../../manifest/placeholders.js";
import { readHelmOutput } from "./output.js";
import { type RenderInputs, renderChart } from "./template.js";

/** A placeholder, and where it is in Helm's output. */
export interface GeneratedField {
  key: string;
  path: Path;
  text: string;
}

const text = z.string();

/** A volatile chart's `render.json`: what Helm is given, and where the values are in what it prints. */
const recipeSchema = z.object({
  release: text,
  namespace: text,
  kubernetes: text,
  apiVersions: z.array(text),
  values: z.array(z.object({ name: text, text })),
  fields: z.array(z.object({ key: text, path: z.array(z.union([text, z.number()])), text })),
});

export function writeRecipe(inputs: RenderInputs, fields: readonly GeneratedField[]): Buffer {
  return Buffer.from(`${canonicalJson({ ...inputs, fields }, 2)}\n`);
}

/** Renders a volatile chart, and gives the values that it made by their names. */
export async function makeValues(
  helm: string,
  chart: { archive: string; render: string },
  signal: AbortSignal | undefined,
): Promise<Map<string, string>> {
  const recipe = readRecipe(chart.render);
  const output = await renderChart(helm, Buffer.from(chart.archive, "base64"), recipe, signal);
  const objects = new Map(readHelmOutput(output.text).map(({ key, object }) => [key, object]));
  const values = recipe.fields.flatMap(({ key, path, text }) => [
    ...readVariables(readPlaceholder(text), valueAt(objects.get(key), ...path)).values,
  ]);
  return new Map(values.toReversed());
}

function readRecipe(render: string): z.infer<typeof recipeSchema> {
  try {
    return recipeSchema.parse(JSON.parse(render));
  } catch (cause) {
    throw new LadingError("invalid-component", "a volatile chart's render inputs are damaged", { cause });
  }
}
