import { KUBERNETES_PINS, type Platform, type ProgramName, settingFor } from "../catalog.js";

export const manualInstallHint = (name: ProgramName) => `Put ${name} on PATH, or name its file in ${settingFor(name)}.`;

const BUILD_SERVERS =
  'build Kubernetes from source with `make WHAT="cmd/kube-apiserver cmd/kube-controller-manager"` and put both on PATH';

/**
 * How to get one of the sandbox's programs on macOS, where Lading can download none of them. Kubernetes releases no
 * servers for macOS, and conda-forge has those only for Apple Silicon and etcd only for Intel.
 */
export function macHint(name: ProgramName, { arch }: Platform, hasTriedConda: boolean): string {
  if (name === "etcd") return `Run \`brew install etcd\`, or name the program's file in ${settingFor(name)}.`;
  if (arch !== "arm64") {
    return `There is no build of it for Intel Macs. Run Lading in a Linux VM or container, or ${BUILD_SERVERS}.`;
  }
  if (hasTriedConda) {
    const versions = KUBERNETES_PINS.join(", ");
    return `On macOS only conda-forge has builds of it. Use one of ${versions}, or ${BUILD_SERVERS}.`;
  }
  const { LADING_INSTALLER, LADING_MIRROR } = process.env;
  const setting = LADING_INSTALLER === "download" || LADING_MIRROR ? " and set LADING_INSTALLER=conda" : "";
  return `Run \`brew install micromamba etcd\`${setting}. Lading then installs Kubernetes from conda-forge.`;
}
