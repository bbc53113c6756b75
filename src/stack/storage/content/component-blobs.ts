// A component's stored form. To encode one costs as much as to copy its manifests several times, so it is done at most
// once, and not at all for one that the cluster has.

import { cached, once, weakly } from "../../../base/collections.js";
import { LadingError } from "../../../base/errors.js";
import {
  type Component,
  decodeComponent,
  digestOfComponent,
  encodeComponent,
  fingerprintOfComponent,
} from "../../../project/component.js";
import type { StackContext } from "../../api/stack.js";
import { afterCompressionBacklog, type Blobs, type ContentBlob, createBlob } from "./blob.js";
import { downloadContent, sourceOfContent } from "./chunks.js";

const blobs = new WeakMap<Component, ContentBlob>();

const encode = (component: Component) => createBlob(encodeComponent(component), fingerprintOfComponent(component));

export function blobOfComponent(component: Component): ContentBlob {
  return cached(blobs, component, () => encode(component));
}

/** Whether this is the component that the cluster has under `digest`. If the fingerprints agree, it reads no manifest. */
export async function isStoredAs(context: StackContext, component: Component, digest: string): Promise<boolean> {
  const [stored, source] = [await sourceOfContent(context, digest), fingerprintOfComponent(component)];
  // Most likely it has changed, and must be encoded anyway.
  if (stored !== undefined && stored !== source)
    return (await afterCompressionBacklog(() => blobOfComponent(component))).digest === digest;
  if (stored === undefined && digestOfComponent(component) !== digest) return false;
  const encoded = once(() => {
    const blob = encode(component);
    if (blob.digest === digest) return blob;
    throw new LadingError("damaged-content", `the stored component ${digest} has the fingerprint of another one`);
  });
  blobs.set(component, { digest, source, read: () => encoded().read(), chunks: () => encoded().chunks() });
  return true;
}

/** The result holds its manifests compressed, and unpacks them when a text is read. */
export async function loadStoredComponent(context: StackContext, digest: string): Promise<Component> {
  const blob = await downloadContent(context, digest);
  const decoded = decoderOf(blob);
  return withManifestsIn(blob, decoded(), decoded);
}

/** An equal component that holds its manifests compressed, as one that was loaded does. */
export async function compressComponent(component: Component): Promise<Component> {
  const blob = await afterCompressionBacklog(() => blobOfComponent(component));
  return withManifestsIn(blob, component, decoderOf(blob));
}

const decoderOf = (blob: ContentBlob) =>
  weakly(() => decodeComponent(blob.read(), `the stored component ${blob.digest}`));

function withManifestsIn(blob: ContentBlob, original: Component, decoded: () => Component): Component {
  const component = { ...original, manifests: original.manifests.map(({ name }, at) => manifestOf(decoded, name, at)) };
  blobs.set(component, blob);
  return component;
}

/** The component from `blobs`, which may not be stored yet, or else from the cluster. `origin` names it in errors. */
export async function componentFrom(
  context: StackContext,
  blobs: Blobs,
  digest: string,
  origin: string,
): Promise<Component> {
  const bytes = blobs.get(digest)?.read();
  return bytes ? decodeComponent(bytes, origin) : loadStoredComponent(context, digest);
}

const manifestOf = (decoded: () => Component, name: string, at: number) => ({
  name,
  get text() {
    return decoded().manifests[at]?.text ?? "";
  },
});
