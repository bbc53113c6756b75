import * as z from "zod";
import { LadingError } from "../base/errors.js";
import { formatPath, numberAt, type Path } from "../base/json.js";
import { refuseNewerFormat } from "../base/newer-format.js";
import { formatRepository, parseImageName } from "../manifest/image-name.js";
import { jsonIn } from "../oci/challenge.js";
import { innerPath } from "../project/files/lock.js";
import { imageDigest } from "../project/settings/images.js";

export const CONTENTS_FILE = "bundle.json";
export const BUNDLE_FORMAT = 1;

// Each of these becomes an argument of crane or a part of a path, so none is taken on trust.
const transfer = z.object({
  repository: z.string().refine((text) => {
    const name = parseImageName(text);
    return name && formatRepository(name) === text;
  }),
  digest: imageDigest,
  tag: z
    .string()
    .regex(/^\w[\w.-]{0,127}$/)
    .optional(),
  isTagOptional: z.boolean().optional(),
  subject: imageDigest.optional(),
  /** An earlier bundle held it. */
  isLeftOut: z.boolean().optional(),
});

export const BUNDLED_PROGRAMS = ["crane", "helm", "sops", "kustomize", "cosign"] as const;

const contents = z.object({
  formatVersion: z.int().min(1),
  environment: z.string().optional(),
  /** Each is in the bundle under `project/`. */
  files: z.array(innerPath),
  /** Each with its own manifest first, and then its signatures. */
  images: z.array(z.object({ upstream: z.string(), transfers: z.tuple([transfer], transfer) })),
  programs: z.array(
    z.object({
      name: z.enum(BUNDLED_PROGRAMS),
      version: z.string().regex(/^\d+\.\d+\.\d+$/),
      platform: z.string(),
      isLeftOut: z.boolean().optional(),
    }),
  ),
});

export type BundleContents = z.infer<typeof contents>;
export type BundledImage = BundleContents["images"][number];

export function invalidBundle(file: string, cause: string): LadingError {
  return new LadingError("invalid-bundle", cause, {
    place: { file },
    hint: "Nothing was written or pushed. Copy the file again, or make it anew with `lading bundle create`.",
  });
}

export function parseContents(bytes: Buffer, file: string): BundleContents {
  const value = jsonIn(bytes);
  refuseNewerFormat("the bundle", numberAt(value, "formatVersion"), BUNDLE_FORMAT, { file });
  const parsed = contents.safeParse(value);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw invalidBundle(
    file,
    `its ${CONTENTS_FILE} is not valid: ${formatPath((issue?.path ?? []) as Path)}: ${issue?.message}`,
  );
}
