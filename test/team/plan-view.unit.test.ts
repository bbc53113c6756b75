import { stripVTControlCharacters } from "node:util";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { Reporter } from "../../src/cli/reporter.js";
import { plainText, red } from "../../src/cli/terminal.js";
import { planComment } from "../../src/cli/views/plan/markdown.js";
import { drawPlan, questionFor } from "../../src/cli/views/plan/text.js";
import { wrapLines } from "../../src/cli/wrap.js";

const change = (action, kind, name, more = {}) => ({
  operator: "app",
  action,
  apiVersion: "v1",
  kind,
  namespace: "a",
  name,
  ...more,
});
const version = { path: 'metadata.labels["helm.sh/chart"]', before: "app-1.0.0", after: "app-1.1.0" };
const mark = { path: 'metadata.annotations["meta.helm.sh/release-name"]', before: "app" };
const image = { path: "spec.template.spec.containers[web].image", before: "web:1", after: "web:2" };
const planOf = (changes, more = {}) => ({
  id: "0123",
  stack: "platform",
  cluster: { name: "prod", server: "https://prod.example" },
  hasChanges: true,
  operators: [
    { name: "app", version: "1.1.0", previousVersion: "1.0.0" },
    { name: "quiet", version: "2.0.0" },
  ],
  changes,
  hooks: [],
  consents: [],
  ...more,
});
const upgrade = planOf(
  [
    change("update", "Deployment", "web", { restarts: true, fields: [version, image] }),
    ...["a", "b", "c", "d"].map((name) => change("update", "ConfigMap", name, { fields: [version] })),
    change("delete", "Service", "old"),
  ],
  { consents: [{ consent: "allowBreaking", operator: "app", reason: "a field goes", granted: false }] },
);
const text = (plan, view?) => drawPlan(plan, view).map(plainText).join("\n");

describe("a plan", () => {
  it("leads with each operator's summary, and folds version labels", () => {
    expect(text(upgrade).split("\n").slice(2)).toEqual([
      "app 1.0.0 → 1.1.0: 5 to update, 1 to delete",
      "  restarts Deployment a/web",
      "  deletes Service a/old",
      "  needs --allow-breaking",
      "",
      "app",
      "  ~ update    Deployment a/web (restarts)",
      '      spec.template.spec.containers[web].image: "web:1" → "web:2"',
      "  - delete    Service a/old",
      "  not shown without --all: 5 version labels, and 4 to update with no other change",
      "",
      "Needs --allow-breaking:",
      "  a field goes",
      "",
      "Plan 0123: 5 to update, 1 to delete.",
    ]);
    expect(text(upgrade, { all: true }).match(/app-1\.1\.0/g)).toHaveLength(5);
  });

  it.each([
    ["an ownership mark", { fields: [mark] }, false],
    [
      "a label that is no version",
      { fields: [{ path: "metadata.labels.release", before: "blue", after: "green" }] },
      true,
    ],
    ["an address", { fields: [{ path: "metadata.annotations.address", before: "10.0.0.1", after: "10.0.0.2" }] }, true],
    ["a version in a selector", { fields: [{ ...version, path: "spec.selector.matchLabels.version" }] }, true],
    ["a version label that is new", { fields: [{ ...version, before: undefined }] }, false],
    ["drift in a version label", { drift: true, fields: [version] }, true],
  ])("with %s shows the field: %s", (_, more, isShown) => {
    expect(text(planOf([change("adopt", "Service", "web", more)])).includes(more.fields[0].path)).toBe(isShown);
  });

  it("fits long paths and values into 80 columns, and shows the entries that move in a list", () => {
    const [a, b, ...rest] = [..."abcdef"].map((name) => ({ name, value: name.repeat(20) }));
    const fields = [
      { path: `spec${".someLongFieldName".repeat(9)}`, after: { list: rest } },
      { path: "spec.env", before: [a, b, ...rest], after: [b, ...rest, a] },
    ];
    const lines = wrapLines(drawPlan(planOf([change("update", "Widget", "w", { fields })])), 80).flatMap((line) =>
      plainText(line).split("\n"),
    );
    expect(lines.filter(({ length }) => length > 80)).toEqual([]);
    expect(lines.filter((line) => line.includes('{"name"') && !line.includes("list"))).toEqual(
      ["-", "+"].map((sign) => `        ${sign} ${JSON.stringify(a)}`),
    );
  });

  it("asks a question that names what will happen", () => {
    expect(questionFor(upgrade, "Apply")).toBe(
      "Apply app (1.0.0 → 1.1.0) on prod? This restarts 1 workload and deletes 1 object.",
    );
    const operators = [{ name: "app", version: "1.0.0" }];
    const changes = [change("update", "ConfigMap", "a")];
    expect(questionFor(planOf(changes, { operators, rollbackTo: 4 }), "Roll back")).toBe(
      "Roll back app to revision 4 on prod?",
    );
    expect(questionFor(planOf(changes, { operators: [{ ...operators[0], rollbackTo: 2 }] }), "Roll back")).toBe(
      "Roll back app to revision 2 on prod?",
    );
  });
});

describe("a comment", () => {
  it("has a table, the warnings, and upstream's text only where it cannot act as markup", () => {
    const notes = ["```\n@everyone"];
    const plan = { ...upgrade, changes: [...upgrade.changes, change("delete", "ClusterRole", "a|<b>@c", { notes })] };
    const comment = planComment([{ environment: "prod", warnings: ["see [here](x)"], plan }], {}, undefined);
    expect(comment).toContain("| app | 1.0.0 → 1.1.0 | 5 to update, 2 to delete | Deployment a/web |");
    expect(comment.replace(/````diff\n[\s\S]*\n````/, "")).not.toMatch(/@|<b>|\[here/);
    expect(comment).toContain("\n- delete    Service a/old\n");
  });

  it("fits GitHub's limit, and tells of an environment that has no plan", () => {
    const plan = planOf(Array.from({ length: 4000 }, (_, index) => change("create", "ConfigMap", `number-${index}`)));
    const reports = [
      { environment: "a", warnings: [], plan },
      { environment: "b", warnings: [], error: new Error("it is down") },
    ];
    const comment = planComment(reports, {}, undefined);
    expect(comment.length).toBeLessThan(65_536);
    expect(comment).toMatch(/4000 to create.*do not fit in a comment.*No plan for b.*it is down/s);
  });
});

it.each([
  [["  one two three four five"], ["  one two three", "    four five"]],
  [
    ["key: ", red("some"), "thing is long"],
    ["key: something", "  is long"],
  ],
  [["an extraordinarily-long-word stays"], ["an", "  extraordinarily-long-word", "  stays"]],
  [["run `lading plan --all` first"], ["run", "  `lading plan --all`", "  first"]],
  [["go: kubectl delete pod a b c"], ["go:", "  kubectl delete pod a b c"]],
  [["first line\n  second line is long"], ["first line", "  second line is", "    long"]],
])("wraps %j at words", (pieces, expected) => {
  expect(wrapLines([pieces], 16).map(plainText)).toEqual(expected);
});

it("shows the whole cause of a wait on a narrow terminal", () => {
  const written = [];
  const before = { isTTY: process.stderr.isTTY, columns: process.stderr.columns };
  Object.assign(process.stderr, { isTTY: true, columns: 80 });
  vi.stubEnv("CI", "").stubEnv("NO_COLOR", "1").stubEnv("TERM", "xterm");
  const write = vi.spyOn(process.stderr, "write").mockImplementation((text) => written.push(text) > 0);
  onTestFinished(() => {
    write.mockRestore();
    vi.unstubAllEnvs();
    Object.assign(process.stderr, before);
  });
  const reporter = new Reporter();
  const detail = `is not ready: pod web-1: ImagePullBackOff: Back-off pulling image "registry.example.com/web@sha256:${"a".repeat(64)}"`;
  reporter.report({
    type: "object",
    operator: "app",
    object: change("update", "Deployment", "web"),
    state: "waiting",
    detail,
    isBlocked: true,
  });
  reporter.settle();
  const lines = stripVTControlCharacters(written.join("")).split("\n");
  expect(lines.join("").replaceAll(" ", "")).toContain(detail.replaceAll(" ", ""));
  expect(Math.max(...lines.map(({ length }) => length))).toBeLessThanOrEqual(80);
});
