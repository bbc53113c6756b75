import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { Ajv } from "ajv";
import addFormats from "ajv-formats";
import { describe, expect, it } from "vitest";
import { images } from "../../src/operations/images.js";
import { chart, inFolder } from "../support/charts.js";
import { lading } from "../support/cli.js";
import { podWith } from "../support/images.js";
import { project, pulledProject } from "../support/project.js";
import { pod } from "./support.js";

const digest = `sha256:${"a".repeat(64)}`;

describe("images", () => {
  it("are listed by operator, with those that no digest pins marked", async () => {
    const files = { "a.yaml": pod({ image: "example.com/a:1", args: [`example.com/b@${digest}`] }) };
    const cwd = await pulledProject({ operators: { tools: { path: "a.yaml" } } }, files);
    const { stdout, stderr } = await lading(["images"], { cwd });
    expect(stdout).toMatch(/tools +no +container +example.com\/a:1\ntools +yes +argument +example.com\/b@/);
    expect(stderr).toBe("2 images, 1 not pinned by digest.\n");
    expect((await lading(["images", "-o", "name"], { cwd })).stdout).toBe(`example.com/a:1\nexample.com/b@${digest}\n`);
    expect(await lading(["images", "tool"], { cwd })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("tools"),
    });
  });
});

it("--exit-code gives 3 for an image that has no digest, or that is not from the mirror", async () => {
  const codeFor = async (image, config = {}, more = {}) => {
    const cwd = await pulledProject(
      { ...config, operators: { app: { path: "a.yaml", ...more } } },
      { "a.yaml": podWith(image) },
    );
    return (await lading(["images", "--exit-code"], { cwd })).code;
  };
  const config = { images: { mirror: "mirror.example.com/p" } };
  expect(await codeFor("example.com/a:1")).toBe(3);
  expect(await codeFor("example.com/a:1", {}, { images: { ignore: ["example.com/*"] } })).toBe(0);
  expect(await codeFor(`example.com/a@${digest}`, config)).toBe(0);
  expect(await codeFor(`[::1]:5000/a@${digest}`, config)).toBe(3);
});

const LISTED = `apiVersion: v2
name: demo
version: 0.1.0
annotations:
  helm.sh/images: |
    - { name: app, image: example.com/app:1 }
    - { name: agent, image: "example.com/agent@${digest}" }
    - { name: debug, image: example.com/debug:1, condition: debug.enabled }
    - { name: broken }
`;
const listingChart = inFolder({
  ...chart({ pod: JSON.stringify(podWith("example.com/app:1")) }),
  "Chart.yaml": `${LISTED}dependencies: [{ name: db, version: 1.0.0, condition: db.enabled }]\n`,
  "values.yaml": "debug: { enabled: false }\ndb: { enabled: true }\n",
  "charts/db/Chart.yaml":
    'apiVersion: v2\nname: db\nversion: 1.0.0\nannotations: { helm.sh/images: "- image: db:1" }\n',
});

it("reads helm.sh/images, as far as the values turn its entries on, and says that nothing redirects them", async () => {
  const operators = { app: { helm: { chart: "chart" } } };
  const values = { debug: { enabled: true }, db: { enabled: false } };
  const environments = { prod: { images: { mirror: "m.example.com" }, operators: { app: { helm: { values } } } } };
  const cwd = project({ operators, environments }, listingChart);
  const { stderr } = await lading(["pull"], { cwd });
  expect(stderr).toContain('has an entry that names no image: {"name":"broken"}');
  expect(stderr).toMatch(/app: it may use example.com\/agent@\S+, example.com\/debug:1, which no object names/);
  const listed = (environment) =>
    images({ dir: cwd, environment }).images.map(({ image, listedBy }) => [image, listedBy]);
  const agent = [`example.com/agent@${digest}`, "chart"];
  expect(listed()).toEqual([["db:1", "chart"], agent, ["example.com/app:1", undefined]]);
  expect(listed("prod")).toEqual([
    agent,
    ["example.com/debug:1", "chart"],
    ["m.example.com/example.com/app:1", undefined],
  ]);
});

it("-o cyclonedx lists operators, charts and images, and is valid by CycloneDX's own schema", async () => {
  const operators = {
    app: { helm: { chart: "chart" } },
    tools: { version: "2", path: "a.yaml", namespace: "tools", needs: ["app"] },
  };
  const cwd = await pulledProject({ operators }, { ...listingChart, "a.yaml": podWith("example.com/app:1", "auto") });
  const bom = JSON.parse((await lading(["images", "-o", "cyclonedx"], { cwd })).stdout);

  const library = dirname(createRequire(import.meta.url).resolve("@cyclonedx/cyclonedx-library/package.json"));
  const schema = (name) => JSON.parse(readFileSync(join(library, `res/schema/${name}.SNAPSHOT.schema.json`), "utf8"));
  const ajv = addFormats(new Ajv({ strict: false, formats: { "idn-email": true, "iri-reference": /^\S+$/ } }));
  for (const name of ["spdx", "jsf-0.82"])
    ajv.addSchema(schema(name), `http://cyclonedx.org/schema/${name}.SNAPSHOT.schema.json`);
  const validate = ajv.compile(schema("bom-1.6"));
  expect(validate(bom) || validate.errors).toBe(true);
  expect(validate({ ...bom, components: [{ name: "no type" }] })).toBe(false);

  expect(bom.components.map(({ type, name, version }) => [type, name, version])).toEqual([
    ["application", "app", "local"],
    ["application", "tools", "2"],
    ["file", "chart", "0.1.0"],
    ["container", "docker.io/library/db", "1"],
    ["container", "example.com/agent", digest],
    ["container", "example.com/app", "1"],
    ["container", "docker.io/library/auto", undefined],
  ]);
  expect(bom.components[4].purl).toBe(`pkg:oci/agent@${digest.replace(":", "%3A")}?repository_url=example.com%2Fagent`);
  expect(bom.dependencies.at(-1)).toEqual({
    ref: "operator:tools",
    dependsOn: ["operator:app", "image:auto", "image:example.com/app:1"],
  });
});
