import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { beforeAll, describe, expect, it } from "vitest";
import { lading } from "../support/cli.js";
import { crdWith } from "../support/crds.js";
import { snapshot, writeFiles } from "../support/files.js";
import { root } from "../support/paths.js";
import { pulledProject } from "../support/project.js";
import { objectOf, widget } from "../support/schemas.js";

const ports = {
  type: "array",
  description: "Where it listens.",
  items: objectOf(
    {
      name: { type: "string", description: "The port's name." },
      port: { type: "integer", maximum: 65535, default: 80 },
    },
    { required: ["name", "port"] },
  ),
  "x-kubernetes-list-type": "map",
  "x-kubernetes-list-map-keys": ["name"],
};
const colour = { type: "string", enum: ["red", "blue"], "x-kubernetes-validations": [{ rule: "self == oldSelf" }] };
const release = { type: "string", "x-kubernetes-validations": [{ rule: "isSemver(self)" }] };
const names = { kind: "Widget", plural: "widgets", shortNames: ["wd"] };

const GOOD = "apiVersion: example.com/v1\nkind: Widget\nmetadata: { name: good }\nspec: { colour: red }\n";
const BAD = `${GOOD}---
# A comment.
apiVersion: example.com/v1
kind: Widget
metadata:
  name: bad
  namespace: shop
spec:
  color: red
  ports:
    - name: web
    - name: web
      port: 70000
`;

let cwd;
const run = (...args) => lading(args, { cwd });

beforeAll(async () => {
  const config = {
    operators: { widgets: { version: "1", path: "{version}.yaml" }, other: { path: "other.yaml" } },
    environments: { prod: { operators: { widgets: { version: "2" } } } },
  };
  cwd = await pulledProject(config, {
    "1.yaml": crdWith("example.com", "Widget", { colour, ports }, { spec: { names } }),
    "2.yaml": crdWith("example.com", "Widget", { ports, release }),
    "other.yaml": crdWith("other.example.com", "Widget", { size: { type: "integer" } }),
    "good.yaml": GOOD,
    "apps/bad.yaml": BAD,
    "apps/kustomization.yaml": "resources: [bad.yaml]\n",
  });
});

describe("validate", () => {
  it("gives the file and line of each fault, and exits with 3", async () => {
    expect(await run("validate", "apps")).toMatchObject({
      code: 3,
      stdout: `apps/bad.yaml:13: fault: Widget shop/bad: spec.color: unknown field; did you mean colour?
apps/bad.yaml:16: fault: Widget shop/bad: spec.ports[1]: repeats {"name":"web"}
apps/bad.yaml:17: fault: Widget shop/bad: spec.ports[1].port: must be at most 65535, and is 70000
1 valid, 1 invalid, 0 not fully checked. Not checked: 1 rule about changing a stored resource.
`,
    });
  });

  it("gives the same lines for a file saved as UTF-16 with CRLF, and finds them inside a List", async () => {
    const list = `apiVersion: v1\nkind: List\nitems:\n- ${JSON.stringify(widget("example.com", {}))}\n- ${JSON.stringify(widget("example.com", { a: 1 }))}\n`;
    writeFiles(cwd, { "wide.yml": Buffer.from(`\ufeff${BAD.replaceAll("\n", "\r\n")}`, "utf16le"), "list.yaml": list });
    const { faults } = JSON.parse((await run("validate", "wide.yml", "list.yaml", "-o", "json")).stdout);
    expect(faults.map(({ line }) => line)).toEqual([13, 16, 17, 5]);
  });

  it("uses an environment's CRDs when one is chosen", async () => {
    const codes = await Promise.all([run("validate", "good.yaml"), run("validate", "good.yaml", "--env", "prod")]);
    expect(codes.map(({ code }) => code)).toEqual([0, 3]);
  });

  it("counts what it could not check as neither valid nor invalid", async () => {
    const service = { apiVersion: "v1", kind: "Service", metadata: { name: "a" } };
    writeFiles(cwd, { "unsure.yaml": [widget("example.com", { release: "1" }), service, widget("elsewhere.io", {})] });
    const { code, stdout } = await run("validate", "unsure.yaml", "--env", "prod");
    expect(code).toBe(0);
    expect(stdout).toMatch(/not checked: Widget default\/one: spec.release: isSemver\(self\)/);
    expect(stdout).toContain("0 valid, 0 invalid, 3 not fully checked.");
  });

  it("goes on after a broken document, and faults a misspelt kind", async () => {
    writeFiles(cwd, { "broken.yaml": `a: [\n---\n${GOOD.replace("Widget", "Wiget")}` });
    const { faults } = JSON.parse((await run("validate", "broken.yaml", "-o", "json")).stdout);
    expect(faults).toMatchObject([
      { file: "broken.yaml" },
      { line: 4, message: expect.stringContaining("did you mean Widget.example.com?") },
    ]);
  });

  it("reads standard input, and fails on a file that is missing or holds nothing", async () => {
    const piped = execFileSync(process.execPath, [join(root, "dist/cli.js"), "validate", "-"], { cwd, input: GOOD });
    expect(String(piped)).toMatch(/^1 valid/);
    writeFiles(cwd, { "empty.yaml": "" });
    for (const file of ["missing.yaml", "empty.yaml"]) {
      expect(await run("validate", file)).toMatchObject({ code: 1, stderr: expect.stringContaining(file) });
    }
  });

  it("gives the real server's verdict with --sandbox, on built-in kinds too", async () => {
    writeFiles(cwd, {
      "service.yaml": "apiVersion: v1\nkind: Service\nmetadata: { name: a }\nspec:\n  ports:\n    - port: 0\n",
    });
    const { code, stdout } = await run("validate", "--sandbox", "apps", "service.yaml", "-o", "json");
    const { resources, faults } = JSON.parse(stdout);
    expect([code, resources]).toEqual([3, { valid: 1, invalid: 2, notChecked: 0 }]);
    expect(faults.slice(0, 4).map(({ line, path }) => `${line} ${path}`)).toEqual([
      "13 spec.color",
      "16 spec.ports[1]",
      "17 spec.ports[1].port",
      "6 spec.ports[0].port",
    ]);
    expect(faults[1].message).toMatch(/^Duplicate value/);
  });
});

describe("explain", () => {
  it("describes a field, its limits and the fields inside it", async () => {
    expect((await run("explain", "wd.spec.ports")).stdout).toBe(`KIND:     Widget
VERSION:  example.com/v1
FIELD:    spec.ports <[]object>

Where it listens.
unique by: name

FIELDS:
  name <string> required
    The port's name.

  port <integer>
    default: 80
    maximum: 65535
`);
  });

  it("tells two kinds of one name apart by the field, the group or the version, and else asks", async () => {
    for (const args of [
      ["Widget.spec.size"],
      ["widgets.other.example.com.spec"],
      ["Widget", "--api-version", "other.example.com/v1"],
    ]) {
      expect((await run("explain", ...args)).stdout).toContain("VERSION:  other.example.com/v1");
    }
    expect((await run("explain", "Widget.spec")).stderr).toContain("example.com/v1 or other.example.com/v1");
  });

  it("suggests the kind or field that was meant", async () => {
    expect((await run("explain", "Wiget")).stderr).toContain("Did you mean Widget?");
    expect((await run("explain", "wd.spec.ports[0].nme")).stderr).toMatch(
      /Widget.spec.ports has no field nme\n.*Did you mean name\?/,
    );
  });

  it("exports JSON Schemas where kubeconform looks, and one that picks among them", async () => {
    await run("explain", "--export", "out/schemas");
    const files = Object.keys(snapshot(join(cwd, "out/schemas")));
    expect(files).toEqual(["all.json", "example.com/widget_v1.json", "other.example.com/widget_v1.json"]);
    const ajv = new Ajv({ strictTypes: false });
    for (const file of files) ajv.addSchema(JSON.parse(readFileSync(join(cwd, "out/schemas", file), "utf8")), file);
    const specs = [{ ports: [{ name: "a" }] }, { ports: [{}] }, { colour: "green" }, { size: 1 }];
    expect(specs.map((spec) => ajv.validate("all.json", widget("example.com", spec)))).toEqual([
      true,
      false,
      false,
      false,
    ]);
  });
});
