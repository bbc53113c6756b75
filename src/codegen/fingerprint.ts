import { sha256 } from "../base/digest.js";
import { canonicalJson, isRecord, listAt, recordAt, textAt } from "../base/json.js";
import type { KubeObject } from "../manifest/object.js";
import { versionsOf } from "../schema/crd.js";
import { INT_OR_STRING, PRESERVE } from "../schema/references.js";
import { LIMIT_KEYWORDS } from "./docs.js";

const FLAGS = ["type", "nullable", PRESERVE, INT_OR_STRING, "x-kubernetes-embedded-resource"];
const KEYWORDS = new Set([...FLAGS, ...LIMIT_KEYWORDS]);

/**
 * For each served version, a digest of what generated code says about it, descriptions aside. It is the same for a
 * CRD as shipped and as the server returns it, which drops what is empty or false.
 */
export function fingerprint(crd: KubeObject): Record<string, string> {
  const identity = `${textAt(crd, "spec", "names", "kind")} ${textAt(crd, "spec", "scope")}`;
  const served = versionsOf(crd).filter((version) => version.served);
  return Object.fromEntries(
    served.map(({ name, subresources, schema }) => [name, sha256(`${identity} ${subresources} ${outline(schema)}`)]),
  );
}

function outline(schema: unknown): string {
  if (!isRecord(schema)) return schema === true ? "any" : "";
  let text = "{";
  for (const key of Object.keys(schema).sort()) {
    const value = schema[key];
    if (value === null || value === undefined) continue;
    if (key === "default") text += `default=${canonicalJson(value)};`;
    else if (key === "items" || key === "additionalProperties") text += outline(value);
    else if (key === "enum" || key === "required")
      text += listAt(schema, key)
        .map((entry) => `${key}=${canonicalJson(entry)};`)
        .sort()
        .join("");
    // The server keeps a limit as a float, however many digits it was shipped with.
    else if (KEYWORDS.has(key) && typeof value === "bigint") text += `${key}=${Number(value)};`;
    else if (KEYWORDS.has(key) && value !== false && value !== "") text += `${key}=${value};`;
    else if (key === "properties") {
      const properties = recordAt(schema, key);
      for (const name of Object.keys(properties).sort()) text += `${name}:${outline(properties[name])}`;
    }
  }
  return `${text}}`;
}
