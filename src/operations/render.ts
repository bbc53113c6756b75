import type { Report } from "../base/events.js";
import { kindsDefinedBy } from "../manifest/kinds.js";
import type { KubeObject } from "../manifest/object.js";
import { loadComponent, loadComponents, openWorkspace, type Workspace } from "../project/workspace.js";
import type { Rendering } from "../render/model.js";
import { renderComponents } from "../render/pipeline.js";
import { parseAsWritten } from "../render/transforms/substitute.js";

export interface RenderRequest {
  dir: string;
  environment?: string | undefined;
  name?: string | undefined;
  version?: string | undefined;
  report?: Report | undefined;
}

export function render({ dir, environment, name, version, report }: RenderRequest): KubeObject[] {
  const workspace = openWorkspace(dir, environment);
  const { substitutions } = workspace.config;
  const { items } =
    name === undefined
      ? renderComponents(loadComponents(workspace), { substitutions, report })
      : renderOperator(workspace, name, version, report);
  return items.map((item) => item.object);
}

/** One operator at one version. The others are read only if it uses a kind that it does not define. */
export function renderOperator(workspace: Workspace, name: string, version?: string, report?: Report): Rendering {
  const { substitutions, operators } = workspace.config;
  const component = loadComponent(workspace, name, version);
  const alone = renderComponents([component], { substitutions, report });
  if (!alone.items.some((item) => item.unresolved)) return alone;
  const others = operators
    .filter((operator) => operator.name !== name)
    .flatMap((operator) => parseAsWritten(loadComponent(workspace, operator.name)));
  return renderComponents([component], {
    substitutions,
    otherKinds: kindsDefinedBy(others.map(({ object }) => object)),
  });
}
