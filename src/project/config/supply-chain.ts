// The keys of lading.yaml for images and signatures.

import * as z from "zod";
import { imageListKeys, mirror, pullSecrets } from "../settings/images.js";
import { nonEmpty, text } from "./common-schemas.js";

const cosignKeys = {
  key: nonEmpty.optional().describe("A file with cosign's public key."),
  issuer: nonEmpty.optional().describe("For a keyless signature: the OIDC issuer, matched whole."),
  subject: nonEmpty.optional().describe("For a keyless signature: the signer's identity, matched whole."),
  transparencyLog: z.boolean().optional().describe("`false` accepts a signature that is in no transparency log."),
  trustedRoot: nonEmpty.optional().describe("A file with Sigstore's trusted root, so that it is not downloaded."),
};

const isCosignPolicy = ({ key, issuer, subject }: Verification) => (key ? !issuer && !subject : issuer && subject);

const verification = z.strictObject({
  ...cosignKeys,
  keyring: nonEmpty.optional().describe("A file with GnuPG public keys, for a chart's provenance file."),
});

/** Whose signature something must have. Paths are from the project's folder. */
export type Verification = z.infer<typeof verification>;

const off = z.boolean().refine((value) => !value, "it can be `false`, but not `true`");

export const sourceVerification = z.union([
  verification.refine(
    ({ keyring, ...rest }) => (keyring ? Object.keys(rest).length === 0 : isCosignPolicy(rest)),
    "it takes `key`, or `issuer` and `subject`, or `keyring` alone",
  ),
  off,
]);

const imageVerification = z.union([
  z.strictObject(cosignKeys).refine(isCosignPolicy, "it takes `key`, or `issuer` and `subject`"),
  off,
]);

export const platform = text.regex(/^[a-z]+\/[a-z\d]+(\/[a-z\d.]+)?$/, "expected a platform such as linux/amd64");

export const projectImages = z.strictObject({
  pin: z.boolean().optional().describe("Name every image by the digest that `pull` resolves and the lock keeps."),
  mirror: z.union([mirror, off]).optional().describe("A registry and a path, from which every image is read."),
  platform: z
    .union([platform, off])
    .optional()
    .describe("Pin and copy only this platform of each image, such as `linux/amd64`."),
  pullSecrets: pullSecrets.optional().describe("Secrets to add to every workload's `imagePullSecrets`."),
  verify: imageVerification.optional().describe("Whose signature every image must have. It turns on `pin`."),
});

export const operatorImages = z.strictObject({
  ...imageListKeys,
  verify: imageVerification.optional().describe("For this operator's images, in place of the project's."),
});

/** The project's `images`, as they hold for one operator in one environment. */
export interface ImagePolicy {
  pin: boolean;
  mirror: string | undefined;
  platform: string | undefined;
  pullSecrets: string[] | undefined;
  verify: Verification | undefined;
}

export function imagePolicyFor(
  project: z.infer<typeof projectImages>,
  operator: z.infer<typeof operatorImages> | undefined,
): ImagePolicy {
  const unlessOff = <T>(value: T | boolean | undefined) => (typeof value === "boolean" ? undefined : value);
  const verify = unlessOff(operator?.verify ?? project.verify);
  return {
    // A signature is for a digest, so it says nothing about an image that is pulled by its tag.
    pin: project.pin === true || verify !== undefined || unlessOff(project.verify) !== undefined,
    mirror: unlessOff(project.mirror),
    platform: unlessOff(project.platform),
    pullSecrets: project.pullSecrets,
    verify,
  };
}
