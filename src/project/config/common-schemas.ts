import * as z from "zod";
import type { Selector } from "../../manifest/selector.js";

/** Where the schema expects text, a number or a boolean is read as it was written, so `1.10` stays `1.10`. */
export const text = z.string();
export const nonEmpty = text.min(1, "must not be empty");

export const dnsLabel = (what: string) =>
  text.regex(
    /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/,
    `${what} takes up to 63 lower-case letters, digits and inner dashes`,
  );

export const objectName = text.regex(
  /^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$/,
  "a Secret's name takes up to 253 lower-case letters, digits, and inner dashes and dots",
);

export const secretRefSchema = z.strictObject({
  namespace: dnsLabel("a namespace").describe("The Secret's namespace."),
  name: objectName.describe("Its name."),
  key: text.regex(/^[-.\w]+$/, "a Secret's key takes letters, digits and - . _").describe("The key in its `data`."),
});

export const selectorKeys = {
  apiVersion: text.optional().describe("The object's `apiVersion`."),
  group: text.optional().describe("Its API group, in any version."),
  kind: text.optional().describe("Its kind."),
  namespace: text.optional().describe("Its namespace."),
  name: text.optional().describe("Its name."),
  labels: z.record(text, text).optional().describe("Labels that it has."),
};

export const selector = z.union([
  nonEmpty.describe("`name`, `Kind/name` or `Kind/namespace/name`."),
  z
    .strictObject(selectorKeys)
    .refine((keys) => Object.keys(keys).length > 0, "an empty selector would pick everything"),
]);

/** Expands the short forms `name`, `Kind/name` and `Kind/namespace/name`. */
export function toSelector(written: z.infer<typeof selector>): Selector {
  if (typeof written !== "string") return written;
  const parts = written.split("/");
  const name = parts.pop();
  return { kind: parts[0], namespace: parts[1], name };
}
