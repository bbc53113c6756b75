import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { LadingError } from "../base/errors.js";
import type { WorkloadRule } from "./fake-kubelet/rules.js";

/** The supervisor's one argument, as JSON. */
export interface SupervisorConfig {
  programs: Record<"etcd" | "kube-apiserver" | "kube-controller-manager", string>;
  kubernetes: string;
  /** The version that was asked for, if it could not be installed and `kubernetes` is the nearest one. */
  inPlaceOf: string | undefined;
  etcd: string;
  webhooks: boolean;
  strictPods: boolean;
  workloads: readonly WorkloadRule[];
  /** If set, the sandbox outlives the process that started it, and a symbolic link at this path leads to its folder. */
  link: string | undefined;
}

export interface SandboxInfo {
  /** Holds the credentials, the data, the logs and the control socket. */
  dir: string;
  kubeconfig: string;
  server: string;
  kubernetes: string;
  inPlaceOf?: string | undefined;
  webhooks: boolean;
  /** Absent if an older Lading started the sandbox. */
  strictPods?: boolean | undefined;
}

export type Command =
  | { type: "describe" | "stop" | "stop-api-server" | "start-api-server" }
  /** Restarts the API server and the controller manager as these programs, on the same etcd. */
  | ({ type: "upgrade" } & Pick<SupervisorConfig, "programs" | "kubernetes">)
  | { type: "set-workloads"; workloads: readonly WorkloadRule[] };

export type SupervisorReply =
  { info: SandboxInfo } | { error: { code: string; summary: string; details: readonly string[] } };

export const socketIn = (dir: string) => join(dir, "control");

export function unwrap(reply: SupervisorReply): SandboxInfo {
  if ("info" in reply) return reply.info;
  throw new LadingError(reply.error.code, reply.error.summary, { details: reply.error.details });
}

/** Sends a command to the supervisor of the sandbox in `dir`. Gives `undefined` if it is not running, or has exited. */
export async function send(dir: string, command: Command): Promise<SandboxInfo | undefined> {
  const answer = await text(connect(socketIn(dir)).end(JSON.stringify(command))).catch(() => "");
  return answer ? unwrap(JSON.parse(answer)) : undefined;
}
