import { groupBy, sortBy } from "../base/collections.js";
import { joinApiVersion } from "../manifest/object.js";
import { withDeprecation } from "./docs.js";
import type { Kind } from "./kinds.js";
import type { ModuleNames, Names } from "./names.js";
import { type Field, type Shape, shapesIn, type Type } from "./shapes.js";
import { docComment, HEADER, literal, propertyName } from "./text.js";

/** `source` is a `.ts` file. `declarations` is the `.d.ts` file that goes with `printScript`'s. */
export type Dialect = "source" | "declarations";

/** The file that declares a shape, and its names there. */
export type DeclaredShapes = Map<Shape, Names & { module: string }>;

const INDEX_SIGNATURE = "  [field: string]: unknown;\n";

/** CommonJS output needs the global `Object`, so a kind of that name is declared under another. */
const localName = (name: string) => (name === "Object" ? "$Object" : name);

/** One group at one version. It declares the shapes that no earlier module has, and adds them to `declared`. */
export function printModule(module: string, names: ModuleNames, declared: DeclaredShapes, dialect: Dialect): string {
  const imported = [...names.shapes].filter(([shape]) => declared.has(shape));
  const own = [...names.shapes].filter(([shape]) => !declared.has(shape));
  for (const [shape, given] of own) declared.set(shape, { ...given, module });
  const kinds = sortBy(names.kinds, ([{ kind }]) => kind);
  return [
    `${HEADER}import type * as common from "../common.js";\n${printImports(imported, declared)}`,
    ...kinds.map(([kind, given]) => printKind(kind, given, names, dialect)),
    ...names.aliases.map(([alias, name]) => `export type ${alias} = ${name};\n`),
    ...own.map(([shape, given]) => printShape(shape, given, names)),
  ].join("\n");
}

/** The descriptors alone, as JavaScript. */
export function printScript(names: ModuleNames): string {
  const descriptors = [...names.kinds].map(
    ([kind, { written }]) => `export const ${written} = ${descriptorOf(kind)};\n`,
  );
  return [HEADER, ...descriptors].join("\n");
}

function printImports(imported: [Shape, Names][], declared: DeclaredShapes): string {
  const names = imported.flatMap(([shape, here]) => {
    const declaredAs = declared.get(shape);
    const sides = here.live ? (["written", "live"] as const) : (["written"] as const);
    return sides.map((side) => ({ from: declaredAs?.module, there: declaredAs?.[side], here: here[side] }));
  });
  const list = (entries: unknown[]) => `{\n${entries.map((entry) => `  ${entry},\n`).join("")}}`;
  const imports = [...groupBy(names, ({ from }) => from)].map(([from, entries]) => {
    const renamed = entries.map(({ there, here }) => (there === here ? here : `${there} as ${here}`));
    return `import type ${list(renamed)} from "../${from}.js";\n`;
  });
  return names.length > 0 ? `${imports.join("")}\nexport type ${list(names.map(({ here }) => here))};\n` : "";
}

function printKind(kind: Kind, { written, live }: Names, names: ModuleNames, dialect: Dialect): string {
  const local = localName(written);
  const exported = local === written ? "export " : "";
  const scope = kind.namespaced ? "Metadata" : "ClusterMetadata";
  // With the subresource, the server drops any status that is written with the object.
  const status = kind.subresources.includes("status") ? kind.fields.find(({ name }) => name === "status") : undefined;
  const fields = kind.fields.filter((field) => field !== status);
  const subresources = kind.subresources.map(literal).join(" | ") || "never";
  const descriptor = `${local}: common.Descriptor<${local}, ${live}, ${kind.namespaced}, ${subresources}>`;
  const comment = docComment(kind.description, withDeprecation(kind.description, kind.tags));
  return [
    `${comment}${exported}interface ${local} {\n`,
    `  apiVersion: ${literal(joinApiVersion(kind))};\n  kind: ${literal(kind.kind)};\n  metadata: common.${scope};\n`,
    ...fields.map((field) => printField(field, names)),
    `${kind.open ? INDEX_SIGNATURE : ""}}\n\n`,
    `/** ${written} as the server returns it. */\nexport interface ${live} extends ${local} {\n`,
    `  metadata: common.Live${scope};\n${printLiveFields(fields, names)}`,
    status ? commentOn(status) + declaration(status, !status.defaulted, printType(status.type, names, "live")) : "",
    `}\n\n${docComment("", kind.tags)}${exported}`,
    dialect === "source" ? `const ${descriptor} = ${descriptorOf(kind)};\n` : `declare const ${descriptor};\n`,
    exported ? "" : `export { ${local} as ${written} };\n`,
  ].join("");
}

function descriptorOf(kind: Kind): string {
  const { plural, namespaced, subresources } = kind;
  const properties = { apiVersion: joinApiVersion(kind), kind: kind.kind, plural, namespaced, subresources };
  const lines = Object.entries(properties).map(([key, value]) => `  ${key}: ${literal(value).replace(",", ", ")},\n`);
  return `{\n${lines.join("")}}`;
}

function printShape(shape: Shape, { written, live }: Names, names: ModuleNames): string {
  const body = shape.fields.map((field) => printField(field, names)).join("") + (shape.open ? INDEX_SIGNATURE : "");
  const asWritten = `${docComment(shape.description, [])}export interface ${written} {\n${body}}\n`;
  if (!live) return asWritten;
  return `${asWritten}\nexport interface ${live} extends ${written} {\n${printLiveFields(shape.fields, names)}}\n`;
}

function printField(field: Field, names: ModuleNames): string {
  const isOptional = !field.required || field.defaulted;
  return commentOn(field) + declaration(field, isOptional, printType(field.type, names, "written"));
}

/** Only the fields that differ when read. They inherit their comments. */
function printLiveFields(fields: readonly Field[], names: ModuleNames): string {
  return fields
    .filter(({ defaulted, type }) => defaulted || shapesIn(type).some((shape) => names.shapes.get(shape)?.live))
    .map((field) => declaration(field, !field.required && !field.defaulted, printType(field.type, names, "live")))
    .join("");
}

function commentOn({ description, tags }: Field): string {
  return docComment(description, withDeprecation(description, tags), "  ");
}

function declaration({ name }: Field, isOptional: boolean, type: string): string {
  return `  ${propertyName(name)}${isOptional ? "?" : ""}: ${type};\n`;
}

/** No global type is named, since a kind may be called `Record` or `Array`. */
function printType(type: Type, names: ModuleNames, side: keyof Names): string {
  switch (type.is) {
    case "text":
      return type.key;
    case "shape":
      return names.shapes.get(type.shape)?.[side] ?? names.shapes.get(type.shape)?.written ?? "";
    case "union":
      return type.members.map((member) => printType(member, names, side)).join(" | ");
    case "map":
      return `{ [key: string]: ${printType(type.of, names, side)} }`;
    case "array":
      return type.of.is === "union" ? `(${printType(type.of, names, side)})[]` : `${printType(type.of, names, side)}[]`;
  }
}
