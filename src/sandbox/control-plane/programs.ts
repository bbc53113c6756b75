import { LadingError } from "../../base/errors.js";
import type { Report } from "../../base/events.js";
import { type FindOptions, findProgram, fitsVersion, nearestPin, resolveProgram } from "../../tools/programs.js";
import type { SupervisorConfig } from "../protocol.js";

interface Request {
  kubernetes?: string | undefined;
  allowNearest?: boolean | undefined;
  signal?: AbortSignal | undefined;
  report?: Report | undefined;
}

type ControlPlanePrograms = Pick<SupervisorConfig, "programs" | "kubernetes" | "etcd" | "inPlaceOf">;

/** Finds or installs the three programs of the control plane. */
export async function findControlPlane(request: Request): Promise<ControlPlanePrograms> {
  const { kubernetes, allowNearest, signal, report } = request;
  let servers: Awaited<ReturnType<typeof findServers>>;
  let inPlaceOf: string | undefined;
  try {
    servers = await findServers({ version: kubernetes, signal, report });
  } catch (error) {
    const isUnavailable = error instanceof LadingError && error.code === "program-unavailable";
    if (!isUnavailable || !allowNearest || !kubernetes || fitsVersion(nearestPin(kubernetes), kubernetes)) throw error;
    report?.({ type: "note", message: [error.summary, error.hint].filter(Boolean).join(". ") });
    servers = await findServers({ version: nearestPin(kubernetes), signal, report });
    inPlaceOf = kubernetes;
  }
  const etcd = await resolveProgram("etcd", { signal, report });
  return {
    programs: { ...servers.paths, etcd: etcd.path },
    kubernetes: servers.version,
    etcd: etcd.version,
    inPlaceOf,
  };
}

async function findServers(options: FindOptions) {
  const apiServer = await resolveProgram("kube-apiserver", options);
  // KUBEBUILDER_ASSETS has no controller manager, and one of the same minor version will do.
  const version = options.version ?? apiServer.version.replace(/\.\d+$/, "");
  const controllerManager = await findProgram("kube-controller-manager", { ...options, version });
  const paths = { "kube-apiserver": apiServer.path, "kube-controller-manager": controllerManager };
  return { paths, version: apiServer.version };
}
