import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { digestOf } from "../../src/base/digest.js";
import { pullLayer, pullManifest, pushArtifact } from "../../src/oci/content.js";
import { parseReference } from "../../src/oci/reference.js";
import { Repository } from "../../src/oci/repository.js";
import { hasRegistry, startRegistry } from "../support/registry.js";

const INDEX = "application/vnd.oci.image.index.v1+json";
const CHART = "application/vnd.cncf.helm.config.v1+json";

describe.skipIf(!hasRegistry)("a tag that names an index", () => {
  let registry;
  let repository;
  beforeAll(async () => {
    registry = await startRegistry();
    repository = new Repository(parseReference(`${registry.host}/charts/widget`), "pull,push", {});
  });
  afterAll(() => registry.stop());

  /** Pushes a manifest whose one layer holds `name version`, and gives its entry for an index. */
  async function artifact(configType, name, version = "1.0.0") {
    const config = { mediaType: configType, bytes: Buffer.from(JSON.stringify({ name, version })) };
    const layers = [{ mediaType: "application/octet-stream", bytes: Buffer.from(`${name} ${version}`) }];
    const { digest } = await pushArtifact(repository, "part", { config, layers, annotations: {} });
    return { mediaType: "application/vnd.oci.image.manifest.v1+json", digest, size: 1 };
  }
  const chart = (name, version?) => artifact(CHART, name, version);
  const image = () => artifact("application/vnd.oci.image.config.v1+json", "image");

  async function index(...manifests) {
    const body = Buffer.from(JSON.stringify({ schemaVersion: 2, mediaType: INDEX, manifests }));
    const put = await repository.send("manifests/1.0.0", { method: "PUT", headers: { "content-type": INDEX }, body });
    expect(put.status).toBe(201);
    return { mediaType: INDEX, digest: digestOf(body), size: body.length };
  }

  async function pulled() {
    const { layers } = await pullManifest(repository, { tag: "1.0.0" });
    return Promise.all(layers.map(async (layer) => String(await pullLayer(repository, layer))));
  }

  it("gives the chart beside an image, whether or not its entry says what it is, and the index's digest", async () => {
    for (const declared of [{}, { artifactType: CHART }]) {
      const { digest } = await index(await image(), { ...(await chart("other")), ...declared });
      expect(await pulled()).toEqual(["other 1.0.0"]);
      expect((await pullManifest(repository, { digest })).digest).toBe(digest);
    }
  });

  it("looks into a nested index", async () => {
    await index(await index(await image()), await index(await chart("widget")));
    expect(await pulled()).toEqual(["widget 1.0.0"]);
  });

  it("chooses among charts by name and version, and never guesses", async () => {
    await index(await chart("gadget"), await chart("widget", "0.9.0"), await chart("widget"), await chart("gizmo"));
    expect(await pulled()).toEqual(["widget 1.0.0"]);
    await index(await chart("gadget"), await chart("gizmo"));
    await expect(pulled()).rejects.toThrow("the index holds several charts: gadget 1.0.0, gizmo 1.0.0");
  });

  it("gives no layers if there are only images", async () => {
    await index(await image());
    expect(await pulled()).toEqual([]);
  });
});
