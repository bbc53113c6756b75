import { randomUUID } from "node:crypto";
import { listAt, valueAt } from "../../base/json.js";
import { tolerate } from "../../kube/api-error.js";
import { patchObject } from "../../kube/resources.js";
import { type Stack, type StackContext, stackAddress } from "./stack.js";

/**
 * Asks the controller to apply the Stack now, whatever its drift policy, and is taken off once there is a verdict. An
 * apply that leaves the spec as it is has no new generation to follow. Any value will do: the CLI's is a `Request`.
 */
export const REQUEST_ANNOTATION = "lading.dev/apply";

export interface Request {
  wait: boolean;
  /** The operators to touch. Without it, all. */
  only?: readonly string[] | undefined;
}

export const newRequest = (request: Request) => JSON.stringify({ id: randomUUID().slice(0, 8), ...request });

export function requestOn({ metadata }: Stack): Request | undefined {
  const text = metadata.annotations?.[REQUEST_ANNOTATION];
  if (text === undefined) return undefined;
  try {
    const value: unknown = JSON.parse(text);
    const only = listAt(value, "only").map(String);
    return { wait: valueAt(value, "wait") !== false, only: only.length > 0 ? only : undefined };
  } catch {
    return { wait: true };
  }
}

/** Takes this Stack's request off, unless a later one has taken its place. */
export async function answerRequest({ cluster, name, signal }: StackContext, { metadata }: Stack): Promise<void> {
  const value = metadata.annotations?.[REQUEST_ANNOTATION];
  if (value === undefined) return;
  const path = `/metadata/annotations/${REQUEST_ANNOTATION.replace("/", "~1")}`;
  const patch = [
    { op: "test", path, value },
    { op: "remove", path },
  ];
  await patchObject(cluster, stackAddress(name), patch, { metadataOnly: true, signal }).catch(
    tolerate("invalid", "not-found"),
  );
}
