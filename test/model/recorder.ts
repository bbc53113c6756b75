// Every state that the operators' objects and the Stack have had, in the server's own order.
import { expect } from "vitest";
import { startDeadline } from "../../src/base/async/deadline.js";
import { applyObject, listObjects } from "../../src/kube/resources.js";
import { watchObjects } from "../../src/kube/watch.js";
import { stackAddress } from "../../src/stack/api/stack.js";
import { configMap } from "../support/stack.js";
import { addressOf } from "./others.js";
import { secret, widget } from "./releases.js";

export const nameOf = ({ kind, metadata }) => `${kind} ${metadata.name}`;

/** All kinds are in one etcd here, so their resourceVersions are in one order. */
export const versionOf = ({ metadata }) => Number(metadata.resourceVersion);

export async function startRecorder(cluster, stack) {
  const { signal, cancel } = startDeadline(undefined);
  const events = [];
  const sources = [
    ...[configMap, secret, widget].map((make) => [addressOf(make(stack)), {}]),
    [stackAddress(stack), { fieldSelector: `metadata.name=${stack}` }],
  ];
  const synced = sources.map(
    ([collection, options]) =>
      new Promise((resolve, reject) => {
        (async () => {
          for await (const { type, object } of watchObjects(cluster, collection, { ...options, signal })) {
            if (type === "SYNCED") resolve();
            else events.push({ object, isGone: type === "DELETED", version: versionOf(object) });
          }
        })().catch(reject);
      }),
  );
  await Promise.all(synced);

  /** The objects by name, as they were at this resourceVersion. */
  function stateAt(version = Infinity) {
    const state = new Map();
    for (const { object, isGone } of events
      .filter((event) => event.version <= version)
      .sort((a, b) => a.version - b.version)) {
      if (isGone) state.delete(nameOf(object));
      else state.set(nameOf(object), object);
    }
    return state;
  }

  return {
    events,
    stateAt,
    /** The server's resourceVersion now. Only a write is sure to tell it. */
    async now() {
      const clock = configMap("default", "model-clock", { at: crypto.randomUUID() });
      return versionOf(await applyObject(cluster, addressOf(clock), clock, { manager: "clock" }));
    },
    /** Waits until the watches have all that has happened. */
    async catchUp() {
      const describe = (objects) =>
        objects
          .map((object) => `${nameOf(object)} ${versionOf(object)}`)
          .sort()
          .join();
      const isCurrent = async () => {
        const listed = await Promise.all(
          sources.map(([collection, options]) => listObjects(cluster, collection, options)),
        );
        return describe(listed.flat()) === describe([...stateAt().values()]);
      };
      for (const start = performance.now(); !(await isCurrent()); )
        expect(performance.now() - start, "the watches are behind").toBeLessThan(60_000);
    },
    stop: () => cancel(),
  };
}
