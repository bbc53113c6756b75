import type { z } from "zod";
import type { Path } from "../../base/json.js";
import { configSchema } from "./schema.js";

/** The keys that `lading.yaml` takes at `path`. */
export function keysAt(path: Path): string[] {
  return schemasAt(path).flatMap(({ _zod: { def } }) => (def.type === "object" ? Object.keys(def.shape) : []));
}

/** Whether `lading.yaml` takes a value of this type at `path`. */
export function acceptsType(path: Path, type: "boolean" | "number"): boolean {
  return schemasAt(path).some(({ _zod: { def } }) => def.type === type);
}

/** Every schema that a value at `path` may match. */
function schemasAt(path: Path): z.core.$ZodTypes[] {
  return path.reduce(
    (schemas, step) => schemas.flatMap((schema) => childOf(schema, step)).flatMap(alternativesOf),
    alternativesOf(configSchema),
  );
}

function alternativesOf(schema: z.core.$ZodType): z.core.$ZodTypes[] {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  if (def.type === "optional") return alternativesOf(def.innerType);
  return def.type === "union" ? def.options.flatMap(alternativesOf) : [schema as z.core.$ZodTypes];
}

function childOf({ _zod: { def } }: z.core.$ZodTypes, step: string | number): z.core.$ZodType | [] {
  if (def.type === "object") return (Object.hasOwn(def.shape, step) && def.shape[step]) || [];
  return def.type === "record" ? def.valueType : def.type === "array" ? def.element : [];
}
