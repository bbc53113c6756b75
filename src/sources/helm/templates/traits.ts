// What a chart's text shows that it may depend on. A render that could not differ is then left out.
import { cached } from "../../../base/collections.js";
import type { RenderInputs } from "../../../tools/helm/template.js";
import { actionsIn, type ChartFiles, isTemplate } from "./template-calls.js";

export interface ChartTraits {
  readsApis: boolean;
  readsRevision: boolean;
  /** It reads `.Release.IsInstall`, `IsUpgrade` or `Revision`. */
  seesUpgrades: boolean;
  /** It may call `now` through `tpl`, where the call cannot be rewritten. */
  readsClockInValues: boolean;
  /** Whether this API's group stands in a template's action or in values, as it must for the chart to ask about it. */
  mentionsApi(api: string): boolean;
}

/** Any other file can reach `tpl`. */
const NEVER_RENDERED = /(^|\/)(crds\/|[^/]*\.md$|values\.schema\.json$)/;

export function traitsOf(files: ChartFiles, values: RenderInputs["values"]): ChartTraits {
  const textsOf = (isWanted: (path: string) => boolean) =>
    [...files].flatMap(([path, bytes]) => (isWanted(path) ? bytes.toString() : []));
  const templates = textsOf(isTemplate);
  const others = [...textsOf((path) => !isTemplate(path) && !NEVER_RENDERED.test(path)), ...values.map((v) => v.text)];
  const has = (pattern: RegExp, texts = [...templates, ...others]) => texts.some((text) => pattern.test(text));
  const readsRevision = has(/[."]Revision\b/);
  const isInAction = (text: string, group: string) =>
    [...actionsIn(text)].some((tokens) => tokens.some((token) => token.text.includes(group)));
  const mentioned = new Map<string, boolean>();
  const mentionsGroup = (group: string) =>
    others.some((text) => text.includes(group) && text.replace(/^[ \t]*#.*/gm, "").includes(group)) ||
    templates.some((text) => text.includes(group) && isInAction(text, group));
  return {
    readsApis: has(/APIVersions/),
    readsRevision,
    seesUpgrades: readsRevision || has(/Is(Install|Upgrade)\b/),
    readsClockInValues: has(/^[^#\n]*\{\{[^}\n]*(?<![\w.$"])now\b/m, others),
    mentionsApi: (api) => {
      const [group = ""] = api.split("/");
      return cached(mentioned, group, () => mentionsGroup(group));
    },
  };
}
