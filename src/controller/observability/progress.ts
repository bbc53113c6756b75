import { describeObject } from "../../base/errors.js";
import type { Report } from "../../base/events.js";
import { listSome, shorten } from "../../base/text.js";
import { patchObject } from "../../kube/resources.js";
import { INSTALL_MANAGER } from "../../stack/api/conditions.js";
import { type StackContext, stackAddress } from "../../stack/api/stack.js";

const EVERY_MILLISECONDS = 2000;

/** While `work` installs a revision, keeps the conditions' message saying what it waits for. */
export async function withProgress<T>(
  context: StackContext,
  revision: string | undefined,
  work: (report: Report) => Promise<T>,
): Promise<T> {
  const { cluster, name, signal } = context;
  const waiting = new Map<string, string>();
  let written: string | undefined;
  const timer = setInterval(() => {
    const message = shorten(`installing revision ${revision}: ${listSome([...waiting.values()], 3)}`, 2000);
    if (waiting.size === 0 || message === written) return;
    written = message;
    // JSON Patch `test` operations stop a late progress update from overwriting the final condition.
    const patch = ["Ready", "Reconciling"].flatMap((type, index) => [
      { op: "test", path: `/status/conditions/${index}/type`, value: type },
      { op: "test", path: `/status/conditions/${index}/reason`, value: "Installing" },
      { op: "replace", path: `/status/conditions/${index}/message`, value: message },
    ]);
    const options = { manager: INSTALL_MANAGER, metadataOnly: true, signal };
    patchObject(cluster, stackAddress(name, "status"), patch, options).catch(() => {});
  }, EVERY_MILLISECONDS);
  try {
    return await work((event) => {
      context.report(event);
      if (event.type !== "object") return;
      const object = describeObject(event.object);
      if (event.isBlocked) waiting.set(object, `${object} ${context.redactor.text(event.detail ?? "", event.object)}`);
      else waiting.delete(object);
    });
  } finally {
    clearInterval(timer);
  }
}
