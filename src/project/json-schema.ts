import { z } from "zod";
import { configSchema } from "./config-schema.js";

/** The schema of `lading.yaml` for editors, which see `1.10` as a number and a key without a value as null. */
export function configJsonSchema(): object {
  const schema = z.toJSONSchema(configSchema, {
    target: "draft-7",
    override({ jsonSchema }) {
      const { type } = jsonSchema;
      const seen = type === "string" ? [type, "number", "boolean", "null"] : [type, "null"];
      if (type === "string" || type === "object" || type === "array") Object.assign(jsonSchema, { type: seen });
    },
  });
  return { ...schema, title: "lading.yaml" };
}
