import { PROGRAMS } from "../../src/tools/catalog.js";
import { findProgram, resolveProgram } from "../../src/tools/programs.js";

/** Installs the programs before any test runs, since some tests set proxies that would cut an installer off. */
export async function setup() {
  for (const name of Object.keys(PROGRAMS)) await findProgram(name);
  for (const version of ["3", "4"]) await findProgram("helm", { version });
  for (const version of ["2", "3"]) await findProgram("cosign", { version });
  for (const version of ["1.31", "1.32"]) await findProgram("kube-apiserver", { version });
  const { version } = await resolveProgram("kube-apiserver");
  await findProgram("kubectl", { version: version.replace(/\.\d+$/, "") });
}
