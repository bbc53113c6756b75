// Brings what a chart renders with the real values of its secrets into its vendored objects.

import { mapLimited } from "../../base/async/concurrency.js";
import { unique } from "../../base/collections.js";
import { LadingError } from "../../base/errors.js";
import { sameJson } from "../../base/json.js";
import { hookOf } from "../../manifest/hooks.js";
import { groupKindOf, type KubeObject } from "../../manifest/object.js";
import type { Component } from "../../project/component.js";
import type { RenderedObject } from "../../render/model.js";
import { describeVariations } from "../../sources/helm/renders/variation.js";
import { readRecipe } from "../../tools/helm/recipe.js";
import type { LiveReader } from "../live-reader.js";
import { type RenderPair, type RenderRequest, renderWithSecrets } from "./chart-renders.js";
import { mergeReal } from "./merge.js";
import { withPasswordHashes } from "./password-hashes.js";

export interface ChartRequest<Item> extends Pick<RenderRequest, "secrets" | "variables" | "signal" | "report"> {
  operator: string;
  chart: NonNullable<Component["chart"]>;
  items: readonly Item[];
  releaseRevision: number | undefined;
  readLive: LiveReader;
}

/** The items with the chart's real fields, and without those that the real values turn off. */
export async function withRealRender<Item extends RenderedObject>(
  request: ChartRequest<Item>,
): Promise<{ items: Item[]; secretValues?: string }> {
  const { operator, chart, items, releaseRevision: revision } = request;
  const { secrets: stored, ...recipe } = readRecipe(chart.render);
  if (!stored) return { items: [...items] };
  const { install, upgrade, secretValues } = await renderWithSecrets({
    ...request,
    archive: Buffer.from(chart.archive, "base64"),
    recipe: { ...recipe, secrets: stored },
    upgrade: items.some(({ only }) => only === "upgrade") ? { revision } : undefined,
  });
  for (const pair of upgrade ? [install, upgrade] : [install]) assertWasVendored(operator, pair, stored.isVolatile);

  const merged = await mapLimited(items, 8, async (item): Promise<Item[]> => {
    const pair = (item.only === "upgrade" && upgrade) || install;
    const sampled = pair.sampled.find(({ object }) => isSameObject(object, item, recipe.namespace));
    if (!sampled) return [item];
    const real = pair.real.find(({ key }) => key === sampled.key);
    if (!real) return [];
    const { value, paths } = mergeReal(sampled.object, item.object, real.object);
    const variations = pair.variations.filter(({ rendered }) => rendered.key === real.key);
    const hashed = await withPasswordHashes({ ...item, object: value }, { real: real.object, variations }, request);
    const all = [...paths, ...hashed.paths];
    return [all.length > 0 ? { ...item, object: hashed.object, sensitivePaths: all } : item];
  });
  return { items: merged.flat(), secretValues };
}

function isSameObject(rendered: KubeObject, { object, ref }: RenderedObject, namespace: string): boolean {
  return (
    groupKindOf(rendered) === groupKindOf(object) &&
    rendered.metadata.name === ref.name &&
    (ref.namespace === undefined || ref.namespace === (rendered.metadata.namespace || namespace)) &&
    sameJson(hookOf(rendered)?.phases, hookOf(object)?.phases)
  );
}

/** Nothing is installed that a reviewer of the vendored files has not seen. */
function assertWasVendored(operator: string, { sampled, real, variations }: RenderPair, isVolatile: boolean): void {
  // The names are left out, since they may come from a secret.
  const added = real.filter(({ key }) => !sampled.some((other) => other.key === key));
  if (added.length > 0) {
    throw new LadingError(
      "invalid-secret",
      `with its real secrets, the chart of ${operator} renders objects that are not vendored`,
      {
        details: unique(added.map(({ object, template }) => `a ${object.kind} from ${template}`)),
        hint: "Move the value that turns them on to `values` or a plain values file. Or give its secret an `example` that turns them on too.",
      },
    );
  }
  if (isVolatile || variations.length === 0) return;
  throw new LadingError(
    "volatile-chart",
    `with its real secrets, the chart of ${operator} gives other output each time`,
    {
      details: describeVariations(variations),
      hint: "A chart often makes up a password if it is given an empty one. Give the secret a value.",
    },
  );
}
