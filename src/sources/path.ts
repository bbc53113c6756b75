import { posix } from "node:path";
import { LadingError } from "../base/errors.js";
import { decodeText } from "../base/system/encoding.js";
import { KUSTOMIZATION_FILES, listManifestFiles, localFile, type PathGuard } from "../project/files/local-files.js";
import { readBytes } from "../project/files/read.js";
import type { Fetched } from "./source.js";

/** Manifest files under `dir`. They are vendored as UTF-8 with LF line ends, however an editor or git saved them. */
export function readPaths(dir: string, paths: readonly string[], guard?: PathGuard): Fetched {
  const files = listManifestFiles(dir, paths, guard);
  if (files.length === 0) {
    throw new LadingError("no-manifests", `there is no .yaml, .yml or .json file in ${paths.join(", ")}`);
  }
  const kustomization = files.find((file) => KUSTOMIZATION_FILES.includes(posix.basename(file)));
  if (kustomization) {
    throw new LadingError("invalid-manifest", "this is a kustomization, not a manifest", {
      place: { file: kustomization },
      hint: "Build its folder with `kustomize:`, or list the manifest files.",
    });
  }
  const read = files.map((path) => ({ path, bytes: readBytes(dir, path) }));
  return {
    parts: read.map(({ path, bytes }) => ({
      name: posix.basename(path),
      bytes: Buffer.from(decodeText(bytes, path)),
      origin: path,
    })),
    localFiles: read.map(({ path, bytes }) => localFile(path, bytes)),
  };
}
