import { constraintsOf, elementOf, type FieldSchema, fieldsOf, typeName } from "../../inspect/explain/explanation.js";
import type { Schema } from "../../schema/crd.js";
import { bold, dim, type Line, yellow } from "../terminal.js";

export function explanationLines({ apiVersion, kind, path, schema }: FieldSchema, recursive: boolean): Line[] {
  const fields = recursive
    ? tree(schema, "  ")
    : fieldsOf(schema).flatMap((field) => [heading(field, "  "), ...about(field.schema, "    "), ""]);
  return [
    [bold("KIND:     "), kind],
    [bold("VERSION:  "), apiVersion],
    ...(path.length > 0 ? [[bold("FIELD:    "), `${path.join(".")} `, dim(`<${typeName(schema)}>`)]] : []),
    "",
    ...about(schema, ""),
    ...(fields.length > 0 ? ["", bold("FIELDS:"), ...fields] : []),
  ].filter((line, index, lines) => line !== "" || (index < lines.length - 1 && lines[index + 1] !== ""));
}

function heading({ name, schema, required }: ReturnType<typeof fieldsOf>[number], indent: string): Line {
  return [indent, bold(name), " ", dim(`<${typeName(schema)}>`), required ? yellow(" required") : ""];
}

function tree(schema: Schema, indent: string): Line[] {
  return fieldsOf(schema).flatMap((field) => [heading(field, indent), ...tree(field.schema, `${indent}  `)]);
}

function about(schema: Schema, indent: string): Line[] {
  const width = Math.max(Math.min(process.stdout.columns || 100, 100) - indent.length, 20);
  const pieces = new RegExp(` *\\S.{0,${width - 1}}(?= |$)|\\S+`, "g");
  const description = (schema.description ?? elementOf(schema).description ?? "").trim();
  const wrapped = description ? description.split("\n").flatMap((line) => line.match(pieces) ?? [""]) : [];
  return [
    ...wrapped.map((line) => line && indent + line.trim()),
    ...constraintsOf(schema).map((demand) => [indent, dim(demand)]),
  ];
}
