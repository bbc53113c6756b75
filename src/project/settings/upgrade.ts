import validRange from "semver/ranges/valid.js";
import * as z from "zod";
import { dnsLabel, nonEmpty, text } from "../config/common-schemas.js";

const range = nonEmpty.refine(validRange, "expected a version or a range, such as 1.18 or >=1.31 <1.35");

const requirement = z
  .strictObject({
    versions: range.optional().describe("The operator's versions that this is about. Defaults to all."),
    kubernetes: range.optional().describe("The versions of Kubernetes that they run on."),
    operators: z
      .record(dnsLabel("an operator's name"), range)
      .optional()
      .describe("The versions that other operators must have, if the project has them."),
    apis: z
      .array(
        text.regex(
          /^([a-z\d.-]+\/)?v\w+(\/[A-Z]\w*)?$/,
          "expected an API such as gateway.networking.k8s.io/v1/HTTPRoute",
        ),
      )
      .optional()
      .describe("APIs that must be served, each as `group/version` or `group/version/Kind`."),
  })
  .refine(
    ({ kubernetes, operators, apis }) => kubernetes ?? operators ?? apis,
    "it takes `kubernetes`, `operators` or `apis`",
  );

export const upgradeKeys = {
  maxMinors: z.int().min(1).optional().describe("How many minor versions one step may cross, up or down."),
  stops: z
    .array(
      z.strictObject({
        version: range.describe("A version or a range. No step may pass over it."),
        reason: nonEmpty.describe("What has to be done there."),
      }),
    )
    .optional()
    .describe("Versions that have to run on the way."),
  latestPatchFirst: z.boolean().optional().describe("A minor version may be left only from its newest patch."),
  downgrade: z
    .boolean()
    .optional()
    .describe("`true`: it may go down within these rules. `false`: not even a rollback may, without a consent."),
  requires: z.array(requirement).optional().describe("What its versions need of Kubernetes and of other operators."),
};

export const upgradeRules = z.object({
  ...upgradeKeys,
  /** From the lock: the newest patch of each earlier minor version, when this version was pulled. */
  earlier: z.array(text).optional(),
});

export type UpgradeRules = z.infer<typeof upgradeRules>;
export type VersionRequirement = z.infer<typeof requirement>;
