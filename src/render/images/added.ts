// Images that no manifest names, such as those that are compiled into an operator.

import { listAt, type Path, textAt, valueAt, withValueAt } from "../../base/json.js";
import { parseImageName, repositoryOf } from "../../manifest/image-name.js";
import type { KubeObject } from "../../manifest/object.js";
import { containerPaths } from "../../manifest/workloads.js";
import type { AddedImage } from "../../project/settings/images.js";
import { fieldsOf } from "./fields.js";
import type { Mention } from "./mention.js";

/** The containers that take the variable or the flag which redirects this image. */
export function containersFor(object: KubeObject, { env, arg, workload, container }: AddedImage): Path[] {
  if ((env ?? arg) === undefined || (workload !== undefined && object.metadata.name !== workload)) return [];
  return containerPaths(object).filter((path) => textAt(object, ...path, "name") === container);
}

/** Whether the container already has that variable or flag. */
export function hasSetting(container: unknown, { env, arg }: Pick<AddedImage, "env" | "arg">): boolean {
  if (env !== undefined) return listAt(container, "env").some((variable) => textAt(variable, "name") === env);
  return [...listAt(container, "command"), ...listAt(container, "args")].some(
    (word) => typeof word === "string" && word.split("=")[0] === arg,
  );
}

/** The object with the image in that variable or flag, where it can be pinned and relocated like any other. */
export function withSetting(object: KubeObject, added: AddedImage): KubeObject {
  const value = added.withoutTag ? repositoryOf(added.image) : added.image;
  const [list, entry] =
    added.env === undefined ? ["args", `${added.arg}=${value}`] : ["env", { name: added.env, value }];
  return containersFor(object, added)
    .filter((path) => !hasSetting(valueAt(object, ...path), added))
    .reduce((edited, path) => withValueAt(edited, [...path, list], [...listAt(edited, ...path, list), entry]), object);
}

/** Where the object has that variable or flag. Its name need not say that it holds an image. */
export function settingMentions(object: KubeObject, added: AddedImage): Mention[] {
  const key = added.env ?? `${added.arg}=`;
  return containersFor(object, added)
    .flatMap((path) =>
      ["env", "command", "args"].flatMap((list) => fieldsOf(listAt(object, ...path, list), [...path, list])),
    )
    .flatMap(({ key: own, slot }): Mention | [] => {
      if (own !== key || !slot || !parseImageName(slot.text)) return [];
      if (slot.text !== repositoryOf(slot.text)) return { form: "whole", image: slot.text, slot };
      return added.withoutTag ? { form: "untagged", image: slot.text, slot, rest: "" } : [];
    });
}
