import { once } from "node:events";
import { createServer } from "node:https";
import { json } from "node:stream/consumers";
import { builtinType } from "../../src/kube/resources.js";
import { watchObjects } from "../../src/kube/watch.js";
import { createAuthority } from "../../src/sandbox/control-plane/certificates.js";

/**
 * A real HTTPS webhook behind the Service `namespace/name`. It is down until `listen(cluster)`.
 *
 * `admit(request)` gives nothing to allow, text to refuse with that message, or a JSON patch. `convert(object,
 * apiVersion)` gives the converted object; by default only its `apiVersion` changes.
 */
export async function createWebhook({ namespace, name = "webhook", port = 9443, admit, convert }) {
  const authority = await createAuthority("test-webhook");
  const identity = await authority.issue(`CN=${name}`, [`${name}.${namespace}.svc`]);
  const caBundle = Buffer.from(authority.cert).toString("base64");
  const closing = new AbortController();
  const requests = [];

  async function answer({ kind, request }) {
    requests.push(request);
    if (kind === "ConversionReview") {
      const { objects, desiredAPIVersion: apiVersion } = request;
      const convertOne = async (object) => ({ ...((await convert?.(object, apiVersion)) ?? object), apiVersion });
      return { result: { status: "Success" }, convertedObjects: await Promise.all(objects.map(convertOne)) };
    }
    const verdict = await admit?.(request);
    if (typeof verdict === "string") return { allowed: false, status: { message: verdict } };
    if (!Array.isArray(verdict)) return { allowed: true };
    return { allowed: true, patchType: "JSONPatch", patch: Buffer.from(JSON.stringify(verdict)).toString("base64") };
  }

  const server = createServer(identity, async (incoming, outgoing) => {
    const review = await json(incoming);
    const response = { uid: review.request.uid, ...(await answer(review)) };
    outgoing.setHeader("content-type", "application/json");
    outgoing.end(JSON.stringify({ apiVersion: review.apiVersion, kind: review.kind, response }));
  });

  function stop() {
    server.close();
    server.closeAllConnections();
  }

  return {
    caBundle,
    /** For a webhook configuration or a CRD's `conversion.webhook`. */
    clientConfig: { service: { namespace, name, port }, caBundle },
    /** The Service to ship or to apply. One of the test's own, with this name and port, does as well. */
    service: { apiVersion: "v1", kind: "Service", metadata: { namespace, name }, spec: { ports: [{ port }] } },
    /** Each review's `request`, in order. */
    requests,
    /** Waits for the Service to exist, and then serves on its address. */
    async listen(cluster) {
      const services = { type: builtinType("v1", "Service"), namespace };
      const options = { fieldSelector: `metadata.name=${name}`, signal: closing.signal };
      for await (const { type, object } of watchObjects(cluster, services, options)) {
        if (type !== "ADDED") continue;
        await once(server.listen(port, object.spec.clusterIP), "listening");
        return;
      }
    },
    /** Goes down, until the next `listen`. */
    stop,
    /** Goes down for good, and cancels a `listen` that still waits. */
    close() {
      closing.abort();
      stop();
    },
  };
}
