import { createDispatcher, type TlsSettings } from "./dispatcher.js";
import type { Transport } from "./transport.js";

/** HTTP/1.1, with a connection for each request that is under way. `signal` closes the sockets. */
export function createHttp1(tls: TlsSettings, proxy: URL | undefined, signal: AbortSignal): Transport {
  const dispatcher = createDispatcher(tls, proxy, signal);
  return {
    request: ({ silence, ...request }) =>
      dispatcher.request({
        ...request,
        // undici would close the connection after each DELETE that has a body, as Kubernetes' do.
        ...(request.method === "DELETE" && { reset: false }),
        // The pool's timer replaces this one, since it also covers the upload and every step of connecting.
        headersTimeout: 0,
        bodyTimeout: silence,
      }),
    destroy: () => dispatcher.destroy(),
  };
}
