import { listAt, textAt, valueAt, withValueAt } from "../../base/json.js";
import { templatePath } from "../../manifest/workloads.js";
import type { Transform } from "../model.js";

/** Adds the operator's `images.pullSecrets` to the pods of each of its workloads. */
export const addPullSecrets: Transform = (rendering, { components }) => {
  const secrets = new Map(components.map(({ name, content }) => [name, content.images?.pullSecrets]));
  const items = rendering.items.map((item) => {
    const [names, template] = [secrets.get(item.operator), templatePath(item.object)];
    if (!names || !template || !valueAt(item.object, ...template, "spec")) return item;
    const path = [...template, "spec", "imagePullSecrets"];
    const present = listAt(item.object, ...path);
    const added = names.filter((name) => !present.some((one) => textAt(one, "name") === name));
    return { ...item, object: withValueAt(item.object, path, [...present, ...added.map((name) => ({ name }))]) };
  });
  return { ...rendering, items };
};
