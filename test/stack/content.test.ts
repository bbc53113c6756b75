import { expect, test } from "vitest";
import { digestOf } from "../../src/base/digest.js";
import { createObject, deleteObject, getObject } from "../../src/kube/resources.js";
import { ensureSystem } from "../../src/stack/api/setup.js";
import { createBlob } from "../../src/stack/storage/content/blob.js";
import {
  findMissingContent,
  loadContent,
  secretAddress,
  storeContent,
} from "../../src/stack/storage/content/chunks.js";
import { sharedSandbox } from "../support/cluster.js";
import { failure } from "../support/stack.js";

test("content of several Secrets is found wanting if a later one is lost or damaged, and is stored again", async () => {
  const { cluster } = await sharedSandbox();
  const context = { cluster, name: "chunks", signal: new AbortController().signal };
  const bytes = Buffer.alloc(2_000_000, "abc");
  const digest = digestOf(bytes);
  const store = () => storeContent(context, new Map([[digest, createBlob(bytes)]]), new Set([digest]));
  const names = [0, 1, 2].map((index) => `chunks.${digest.slice(7, 47)}.${index}`);
  const last = secretAddress(names[2]);
  await ensureSystem(context);
  await store();
  expect(await findMissingContent(context, [digest])).toEqual([]);

  const { metadata, ...secret } = await getObject(cluster, last);
  await deleteObject(cluster, last);
  expect(await findMissingContent(context, [digest])).toEqual([digest]);
  await createObject(cluster, last, { ...secret, metadata: { name: metadata.name }, data: { "content.gz": "AAAA" } });
  expect(await failure(loadContent(context, digest))).toMatchObject({
    code: "damaged-content",
    hint: expect.stringContaining(`kubectl delete secret -n lading-system ${names.join(" ")}`),
  });

  for (const name of names) await deleteObject(cluster, secretAddress(name));
  await store();
  expect((await loadContent(context, digest)).equals(bytes)).toBe(true);
});
