import { join } from "node:path";
import { expect, test } from "vitest";
import { builtinType } from "../../src/kube/resources.js";
import { deleteOwnRecord } from "../../src/stack/storage/delete-record.js";
import { snapshot } from "../support/files.js";
import { root } from "../support/paths.js";

test("nothing in the engine can delete an object but the guard", () => {
  const deleting = Object.entries(snapshot(join(root, "src")))
    .filter(([, text]) => /\b(deleteObject|requestDeletion)\b|"DELETE"/.test(text))
    .map(([path]) => path);
  expect(deleting.sort()).toEqual([
    // The typed client deletes what its user tells it to.
    "client/delete.ts",
    "client/resource.ts",
    "client/types/options.ts",
    // It only keeps the connection open after one.
    "http/connections/http1.ts",
    "install/policy/guard.ts",
    "kube/cluster.ts",
    "kube/resources.ts",
    // It finishes the deletion of pods, as a kubelet does.
    "sandbox/fake-kubelet/fake-kubelet.ts",
    // It refuses any address but those of Lading's own records.
    "stack/storage/delete-record.ts",
  ]);
});

test.each([
  ["a Secret elsewhere", { type: builtinType("v1", "Secret"), namespace: "shop", name: "a" }],
  [
    "a claim in the system namespace",
    { type: builtinType("v1", "PersistentVolumeClaim"), namespace: "lading-system", name: "a" },
  ],
  ["a Namespace", { type: builtinType("v1", "Namespace"), name: "lading-system" }],
])("%s cannot be deleted as one of Lading's records", (_, address) => {
  expect(() => deleteOwnRecord(undefined, address, {})).toThrow("is not one of Lading's records");
});
