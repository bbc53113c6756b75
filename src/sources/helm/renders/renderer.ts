import { availableParallelism } from "node:os";
import { gzipSync } from "node:zlib";
import { createLimiter } from "../../../base/async/concurrency.js";
import { textAt } from "../../../base/json.js";
import { writeTar } from "../../../tools/archive.js";
import { type HelmObject, type ParsedDocuments, readHelmOutput } from "../../../tools/helm/output.js";
import { type RenderInputs, renderChart } from "../../../tools/helm/template.js";
import {
  foundTemplate,
  LOOKUP_INSTALLED,
  lookupTemplate,
  NO_NOTES_TEMPLATE,
  NOTES_KIND,
  NOTES_TEMPLATE,
  revisionTemplate,
} from "../templates/added-templates.js";
import {
  clockAt,
  findOutsideInputs,
  type InputName,
  OUTSIDE_INPUTS,
  type OutsideInput,
  objectToFind,
} from "../templates/outside-inputs.js";
import { type ChartFiles, isTemplate, rewriteCalls, type TemplateCall } from "../templates/template-calls.js";
import { hideUnservedApis } from "../templates/unserved-apis.js";
import { isFromCrdsFolder } from "../vendored/parts.js";

/** How one render differs from an install with the chart's inputs. */
export interface RenderVariant {
  values?: RenderInputs["values"] | undefined;
  /** Told beside those of the inputs. */
  apiVersions?: readonly string[] | undefined;
  isUpgrade?: boolean | undefined;
  /** `.Release.Revision`. */
  revision?: number | undefined;
  /** What `now` gives, in place of the fixed time. */
  time?: string | undefined;
  /** The outside inputs that give another result. */
  changed?: readonly InputName[] | undefined;
  /** The objects of an install. `lookup` finds them, unless it is among `changed`, when it finds anything. */
  installed?: readonly HelmObject[] | undefined;
}

export interface ChartRender {
  objects: HelmObject[];
  /** The chart's `NOTES.txt`, or nothing if it is blank. */
  notes: string | undefined;
  /** What Helm printed on standard error. */
  warnings: string[];
}

/** Shared by all charts, since rendering is bound by the processor. */
const limit = createLimiter(availableParallelism());

/** Renders one chart with the real Helm, as often and in as many variants as are asked for. */
export class ChartRenderer {
  readonly outsideInputs: ReadonlyMap<InputName, TemplateCall[]>;
  readonly #parsed: ParsedDocuments = new Map();
  /** The objects of `crds/`, once a render with the inputs' values has given them. */
  #crds: HelmObject[] | undefined;

  constructor(
    readonly helm: string,
    readonly files: ChartFiles,
    readonly inputs: RenderInputs,
    readonly signal: AbortSignal,
  ) {
    this.outsideInputs = findOutsideInputs(files);
  }

  async render(variant: RenderVariant = {}): Promise<ChartRender> {
    const { values = this.inputs.values, apiVersions = [], isUpgrade } = variant;
    const inputs = { ...this.inputs, values, apiVersions: [...this.inputs.apiVersions, ...apiVersions], isUpgrade };
    const known = variant.values ? undefined : this.#crds;
    const files = known ? this.#withoutSettledFiles() : this.files;
    const { text, warnings } = await limit(() =>
      renderChart(this.helm, this.#pack(files, variant), inputs, this.signal),
    );
    const printed = readHelmOutput(text, this.#parsed);
    const objects = known && !printed.some(isFromCrdsFolder) ? [...known, ...printed] : printed;
    if (!variant.values) this.#crds ??= objects.filter(isFromCrdsFolder);
    const notes = textAt(objects.find(({ object }) => object.kind === NOTES_KIND)?.object, "text")?.trim();
    return { objects: objects.filter(({ object }) => object.kind !== NOTES_KIND), notes: notes || undefined, warnings };
  }

  /** Only the values decide which `crds/` count and whether the schema holds, and those files are most of a chart. */
  #withoutSettledFiles(): ChartFiles {
    const readsFiles = [...this.files].some(([path, bytes]) => isTemplate(path) && bytes.includes("Files"));
    const settled = /^(charts\/[^/]+\/)*(crds\/|values\.schema\.json$)/;
    return readsFiles ? this.files : new Map([...this.files].filter(([path]) => !settled.test(path)));
  }

  /** The chart with its calls rewritten and the added templates, as an archive that is quick to write and read. */
  #pack(files: ChartFiles, { revision, time, changed = [], installed }: RenderVariant): Buffer {
    const { outsideInputs } = this;
    const rewrites = [...outsideInputs].flatMap(([name, calls]) => {
      const input: OutsideInput = OUTSIDE_INPUTS[name];
      const asked = name === "clock" && time ? clockAt(time) : name === "cluster" && installed && LOOKUP_INSTALLED;
      const rewrite = changed.includes(name) ? input.changed : asked || input.fixed;
      return rewrite ? calls.map((call) => ({ call, ...rewrite })) : [];
    });
    const lookups = outsideInputs.get("cluster");
    const added = [
      files.has("templates/NOTES.txt") ? NOTES_TEMPLATE : NO_NOTES_TEMPLATE,
      revision !== undefined && revisionTemplate(files, revision),
      lookups &&
        (changed.includes("cluster")
          ? foundTemplate(objectToFind(files, lookups, installed ?? []))
          : installed && lookupTemplate(installed, this.inputs.namespace)),
    ].flatMap((template) => (template ? [[template[0], Buffer.from(template[1])] as const] : []));
    const rewritten = new Map([...files, ...rewriteCalls(files, rewrites)]);
    const all = new Map([...rewritten, ...hideUnservedApis(rewritten, this.inputs), ...added]);
    // A packed subchart has become a folder, which Helm would take for an archive by its name.
    const entries = [...all].map(([path, bytes]) => [`chart/${path.replace(SUBCHART, "$1-tgz")}`, bytes] as const);
    return gzipSync(writeTar(entries, new Date(0)), { level: 0 });
  }
}

const SUBCHART = /(?<=^|\/)(charts\/[^/]+)\.tgz(?=\/)/g;
