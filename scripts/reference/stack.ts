import { STACK_CRD } from "../../src/stack/api/definition.js";
import { fieldsOf, typeOf } from "./fields.js";
import { code, table } from "./markdown.js";

export function stackPage() {
  const { group, versions } = STACK_CRD.spec;
  const [{ name, schema }] = versions;
  const root = schema.openAPIV3Schema;
  const { spec, status } = root.properties;
  const isCopy = (path) => Object.keys(spec.properties).some((key) => path === `revisions[].${key}`);
  const section = (node) =>
    table(
      ["Field", "Type", "Meaning"],
      fieldsOf(node, (_, path) => isCopy(path)).map(({ path, field }) => [
        code(path),
        typeOf(field),
        isCopy(path)
          ? "As in `spec`."
          : [field.description, field.items?.description].filter(Boolean).join(" Each entry: "),
      ]),
    );
  const rules = [{ path: "", field: root }, ...fieldsOf(root, (_, path) => path === "status.revisions[]")].flatMap(
    ({ path, field }) =>
      [field, field.items]
        .flatMap((node) => node?.["x-kubernetes-validations"] ?? [])
        .map(({ message }) => [path ? code(path) : "the Stack", message]),
  );
  return [
    "# The Stack",
    `${code(STACK_CRD.metadata.name)}, kind \`Stack\` in ${code(`${group}/${name}`)}, is cluster-scoped.\n${root.description}`,
    "## `spec`",
    spec.description,
    section(spec),
    "## `status`",
    status.description,
    section(status),
    "## What the API server refuses",
    table(["In", "Message"], rules),
  ];
}
