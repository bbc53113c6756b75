import { groupBy, sortBy } from "../../base/collections.js";
import { hookOf } from "../../manifest/hooks.js";
import { writeYaml } from "../../manifest/yaml.js";
import type { HelmObject } from "../../tools/helm/output.js";
import type { Fetched, Part } from "../source.js";

function partOf({ template, object }: HelmObject): string {
  if (/^[^/]+(\/charts\/[^/]+)*\/crds\//.test(template)) return "crds";
  return hookOf(object) ? "hooks" : "templates";
}

/** The files of `crds/`, the templates and the hooks, each as one part. */
export function toParts(rendered: readonly HelmObject[], chart: string): Part[] {
  const groups = groupBy(rendered, partOf);
  return ["crds", "templates", "hooks"].flatMap((name) => {
    const group = groups.get(name) ?? [];
    // Helm takes subcharts in no fixed order, and sorts all but their CRDs afterwards.
    const ordered = name === "crds" ? sortBy(group, ({ template }) => template) : group;
    const documents = ordered.map(
      ({ template, object, text }) => `---\n# Source: ${template}\n${text ?? writeYaml(object)}`,
    );
    return group.length > 0 ? [{ name, bytes: Buffer.from(documents.join("")), origin: `${name} of ${chart}` }] : [];
  });
}

/** The files that let a chart generate its values again at install time. */
export function chartFiles(archive: Buffer, recipe: Buffer): NonNullable<Fetched["extras"]> {
  return [
    { name: "chart.tgz", role: "chart", bytes: archive },
    { name: "render.json", role: "render", bytes: recipe },
  ];
}
