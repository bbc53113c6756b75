import { execFileSync } from "node:child_process";
import { describe, expect, it } from "vitest";
import { diffLines } from "../../src/cli/views/diff.js";
import { compareReleases } from "../../src/inspect/diff/release-diff.js";
import { compareWebhooks } from "../../src/inspect/diff/webhooks.js";
import { diffVersions } from "../../src/operations/diff.js";
import { lading } from "../support/cli.js";
import { crdWith } from "../support/crds.js";
import { folder } from "../support/files.js";
import { hasCorpus } from "../support/paths.js";
import { corpusOperator, pulledProject, repull } from "../support/project.js";

const text = { type: "string" };
const widgets = (properties) => crdWith("example.com", "Widget", properties);
const account = (name) => ({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name } });
const message = "``` @everyone [a](https://example.com) <b>\n# \u001b[31m";
const files = {
  "1/all.yaml": [widgets({ size: text, colour: text }), crdWith("example.com", "Gadget", {}), account("old")],
  "2/all.yaml": [
    widgets({
      size: { ...text, description: "How large.", "x-kubernetes-validations": [{ rule: "self != ''", message }] },
      shape: text,
    }),
    account("new"),
  ],
  "3/all.yaml": [widgets({ size: text, colour: text, shape: text }), crdWith("example.com", "Gadget", {})],
};
const pinned = (version, rest = {}) => ({ operators: { widgets: { version, path: "{version}", ...rest } } });

describe("diff", () => {
  const project = pulledProject(pinned("1", { alsoVendor: ["2", "3"] }), files);
  const diff = async (...args) => lading(["diff", "widgets", ...args], { cwd: await project });

  it("puts the worst first, counts what is harmless, and lets no escape code through", async () => {
    expect(await diff("1", "2")).toMatchObject({
      code: 0,
      stdout: `widgets 1 → 2: can break users
CRD changes that can break users
  ! Gadget: the kind is removed
  ! Widget v1: spec.colour is removed
  ! Widget v1: spec.size has a new rule: \`\`\` @everyone [a](https://example.com) <b> # \\u001b[31m
Objects
  - ServiceAccount default/old
  + ServiceAccount default/new
Not listed: 1 new field, 1 changed description. \`lading diff --all\` shows more.
`,
    });
    expect((await diff("1", "2", "--all")).stdout).toContain("+ Widget v1: spec.shape is added");
  });

  it("exits with 3 only when asked to and a change can break users", async () => {
    const [breaking, harmless] = await Promise.all([
      diff("1", "2", "--exit-code", "-o", "json"),
      diff("1", "3", "--exit-code"),
    ]);
    expect([breaking.code, harmless.code]).toEqual([3, 0]);
    expect(JSON.parse(breaking.stdout).operators[0].crds[1]).toEqual({
      crd: "widgets.example.com",
      kind: "Widget",
      type: "field-removed",
      breaking: true,
      version: "v1",
      path: "spec.colour",
      message: "spec.colour is removed",
    });
  });

  it("keeps upstream's text inside code spans in Markdown", async () => {
    const { stdout } = await diff("1", "2", "-o", "markdown");
    expect(stdout).toContain("@everyone");
    expect(stdout.replace(/(`+) .*? \1(?!`)/g, "")).not.toMatch(/everyone|example|<b>|Widget/);
  });

  it("says what is vendored when a version is not, and how it is used when arguments are missing", async () => {
    expect(await diff("1", "4")).toMatchObject({ code: 1, stderr: expect.stringContaining("there is 1, 2, 3") });
    expect((await diff("1")).code).toBe(2);
  });

  it("is printed by update, which has just removed the old version", async () => {
    const cwd = await pulledProject(pinned("1"), files);
    expect((await lading(["update", "widgets@2"], { cwd })).stdout).toContain("! Widget v1: spec.colour is removed");
  });

  it("names what a webhook newly sees, and how its failure is treated", () => {
    const hooks = (webhook) => [
      {
        apiVersion: "admissionregistration.k8s.io/v1",
        kind: "ValidatingWebhookConfiguration",
        metadata: { name: "a" },
        webhooks: [{ name: "check", ...webhook }],
      },
    ];
    const rules = [{ apiGroups: [""], resources: ["pods"], operations: ["CREATE"] }];
    expect(
      compareWebhooks(hooks({ failurePolicy: "Ignore", timeoutSeconds: 10 }), hooks({ rules })).map(
        (change) => change.message,
      ),
    ).toEqual(["now also sees CREATE pods", "changes failurePolicy from Ignore to Fail"]);
  });

  it("fits on a screen however much changes", () => {
    const many = (prefix) => ({
      version: prefix,
      objects: Array.from({ length: 200 }, (_, i) =>
        [account(prefix + i), widgets({ [prefix + i]: text })].map((one) => ({
          ...one,
          metadata: { name: one.kind === "ServiceAccount" ? prefix + i : `w${i}` },
        })),
      ).flat(),
    });
    expect(diffLines(compareReleases("big", many("a"), many("b"))).length).toBeLessThanOrEqual(40);
  });
});

describe("diff --base", () => {
  const git = (cwd, ...args) =>
    execFileSync("git", ["-c", "user.name=a", "-c", "user.email=a@example.com", ...args], { cwd, stdio: "pipe" });
  function commit(cwd) {
    for (const args of [["init"], ["add", "."], ["commit", "--allow-empty", "-m", "a"]]) git(cwd, ...args);
    return cwd;
  }
  const changed = async (cwd, ...args) => {
    const { stdout } = await lading(["diff", "--base", "HEAD", "-o", "json", ...args], { cwd });
    return JSON.parse(stdout).operators.map(({ operator, from, to, environment, breaking }) => [
      operator,
      from,
      to,
      environment,
      breaking,
    ]);
  };

  it("compares every changed pin, though the old files are gone and the project is in a subfolder", async () => {
    const root = folder();
    const others = { same: { path: "same.yaml" } };
    const cwd = await repull(
      `${root}/my cluster`,
      { operators: { ...pinned("1").operators, ...others } },
      { ...files, "same.yaml": account("same"), "new.yaml": account("more") },
    );
    commit(root);
    expect(await lading(["diff", "--base", "HEAD"], { cwd })).toMatchObject({
      code: 0,
      stdout: "No pin has changed, and no setting.\n",
    });
    await repull(cwd, { operators: { added: { path: "new.yaml" }, ...pinned("2").operators, ...others } });
    expect(await changed(cwd)).toEqual([
      ["widgets", "1", "2", undefined, true],
      ["added", undefined, "local", undefined, false],
    ]);
  });

  it("sees a pin that changes in one environment alone", async () => {
    const cwd = commit(await pulledProject(pinned("1"), files));
    await repull(cwd, {
      ...pinned("1"),
      environments: { prod: { operators: { widgets: { version: "3" } } }, test: {} },
    });
    expect(await changed(cwd)).toEqual([["widgets", "1", "3", "prod", false]]);
    expect(await changed(cwd, "--env", "test")).toEqual([]);
  });

  it("takes every operator as added where the project is new, and refuses a revision that is none", async () => {
    const cwd = await repull(commit(folder()), pinned("1"), files);
    expect(await changed(cwd)).toEqual([["widgets", undefined, "1", undefined, false]]);
    for (const ref of ["missing", "--all"]) {
      expect(await lading(["diff", `--base=${ref}`], { cwd })).toMatchObject({
        code: 1,
        stderr: expect.stringContaining(`git does not know ${ref}`),
      });
    }
  });
});

describe.skipIf(!hasCorpus)("diff of real releases", () => {
  async function between(name, from, to) {
    const dir = await pulledProject({ operators: { [name]: { ...corpusOperator(name, from), alsoVendor: [to] } } });
    const diff = diffVersions({ dir }, name, from, to);
    expect(diffLines(diff).length).toBeLessThanOrEqual(40);
    expect(diffLines(diffVersions({ dir }, name, to, to))).toHaveLength(1);
    return {
      ...diff,
      messages: diff.crds.map(({ kind, breaking, message }) => `${breaking ? "!" : "+"} ${kind}: ${message}`),
    };
  }

  it("finds CloudNativePG's removed field, new rules, new kinds and new webhooks", async () => {
    const { messages, webhooks, images } = await between("cloudnative-pg", "1.25.2", "1.30.0");
    expect(messages[0]).toBe("! Cluster: status.azurePVCUpdateEnabled is removed");
    expect(messages).toContain("! Backup: spec has a new rule: BackupSpec is immutable once set");
    expect(messages).toContain("+ FailoverQuorum: the kind is added");
    expect(webhooks.map(({ name }) => name)).toEqual(["mdatabase.cnpg.io", "vdatabase.cnpg.io"]);
    expect(images).toMatchObject([{ to: ["ghcr.io/cloudnative-pg/cloudnative-pg:1.30.0"] }]);
  });

  it("finds Knative's removed field and its new wildcard", async () => {
    const { messages, permissions } = await between("knative-serving", "v1.15.0", "v1.22.1");
    expect(messages).toContain("! Service: spec.template.spec.containers[*].resources.claims is removed");
    expect(permissions.gained.filter(({ concerns }) => concerns.length > 0)).toMatchObject([
      { resource: "*/scale.*", verbs: ["patch"] },
    ]);
  });

  it("finds that cert-manager's leases move, and not its renamed binding", async () => {
    const { permissions, objects } = await between("cert-manager", "v1.17.0", "v1.19.4");
    expect(objects.removed.map(({ name }) => name)).toContain("cert-manager-cert-manager-tokenrequest");
    expect(new Set(permissions.gained.map(({ resource, namespace }) => `${resource} ${namespace}`))).toEqual(
      new Set(["leases.coordination.k8s.io kube-system"]),
    );
  });

  it("finds Gateway API's narrower limit, new version and admission policy", async () => {
    const { messages, webhooks } = await between("gateway-api", "v1.4.1", "v1.5.1");
    expect(messages).toContain("! HTTPRoute: spec.rules changes minItems from none to 1");
    expect(messages).toContain("+ ReferenceGrant: version v1 is added");
    expect(webhooks).toMatchObject([{ type: "added", kind: "policy" }]);
  });
});
