// The least time that the server needs for an install: ready-made JSON over 8 connections, until every CRD is served.
import { setTimeout as sleep } from "node:timers/promises";
import { isCrd } from "./clusters.mjs";
import internals from "./internals.mjs";

const { acceptFor, builtinType, CRDS, connectCluster, Discovery, listObjects, mapLimited, pathOf, typeDefinedBy } =
  internals;

async function untilListed(cluster, crds) {
  for (let left = crds.map((crd) => typeDefinedBy(crd)); left.length > 0; ) {
    const discovery = new Discovery(cluster);
    const found = await Promise.all(left.map((type) => discovery.exact(type)));
    left = left.filter((_, index) => !found[index]);
    if (left.length > 0) await sleep(100);
  }
}

async function secondsOn(kubeconfig, work) {
  const cluster = await connectCluster({ kubeconfig });
  const start = performance.now();
  try {
    await work(cluster);
    return (performance.now() - start) / 1000;
  } finally {
    await cluster.close();
  }
}

/** The seconds until discovery lists all these CRDs. Lading waits for that, and kubectl does not. */
export const secondsUntilServed = (kubeconfig, crds) => secondsOn(kubeconfig, (cluster) => untilListed(cluster, crds));

/** The one request that a run with nothing to change cannot do without, and that takes the server longest. */
export async function listCrds({ KUBECONFIG }) {
  const list = (cluster) => listObjects(cluster, { type: CRDS }, { metadataOnly: true });
  return { seconds: await secondsOn(KUBECONFIG, list) };
}

/** A job that applies these objects with no plan, no check and no record. */
export function floorOf(objects) {
  const crds = objects.filter(isCrd);
  const crdOf = ({ apiVersion, kind }) =>
    crds.find(({ spec }) => spec.names.kind === kind && apiVersion.startsWith(`${spec.group}/`));
  function requestFor(object) {
    const { apiVersion, kind, metadata } = object;
    const type = crdOf(object) ? { ...typeDefinedBy(crdOf(object)), apiVersion } : builtinType(apiVersion, kind);
    return {
      method: "PATCH",
      path: pathOf({ type, namespace: metadata.namespace, name: metadata.name }),
      query: { fieldManager: "floor", fieldValidation: "Ignore" },
      contentType: "application/apply-patch+yaml",
      accept: acceptFor({ metadataOnly: true }),
      body: Buffer.from(JSON.stringify(object)),
    };
  }
  const namespaces = objects.filter(({ kind }) => kind === "Namespace");
  const others = objects.filter((object) => !isCrd(object) && !namespaces.includes(object) && !crdOf(object));
  const [first, second, last] = [namespaces, [...crds, ...others], objects.filter(crdOf)].map((part) =>
    part.map(requestFor),
  );
  return async ({ KUBECONFIG }) => ({
    seconds: await secondsOn(KUBECONFIG, async (cluster) => {
      const send = (requests) => mapLimited(requests, 8, (request) => cluster.text(request));
      // With HTTP/2 there would be one connection. The first request settles that for the others.
      process.env.DISABLE_HTTP2 = "true";
      await send(first).finally(() => delete process.env.DISABLE_HTTP2);
      await send(second);
      await untilListed(cluster, crds);
      await send(last);
    }),
  });
}
