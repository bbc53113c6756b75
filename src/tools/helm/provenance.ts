import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { LadingError } from "../../base/errors.js";
import { type FindOptions, findProgram } from "../programs.js";
import { lastLines, runProgram } from "../run.js";
import { withScratchFolder } from "../scratch.js";

export interface SignedChart {
  /** The URL or path that errors name. */
  origin: string;
  archive: Buffer;
  provenance: Buffer;
}

/** Has Helm check a chart's provenance file against a keyring, and gives the signer. */
export async function verifyProvenance(chart: SignedChart, keyring: Buffer, options: FindOptions): Promise<string> {
  const helm = await findProgram("helm", options);
  // Helm looks the archive up in the provenance file by the name that it had when it was signed.
  const name = /^ +(\w[\w.+-]*\.tgz): sha256:/m.exec(chart.provenance.toString())?.[1] ?? "chart.tgz";
  const { code, stdout, stderr } = await withScratchFolder((cwd) => {
    const files = { [name]: chart.archive, [`${name}.prov`]: chart.provenance, keyring };
    for (const [file, bytes] of Object.entries(files)) writeFileSync(join(cwd, file), bytes);
    return runProgram(helm, ["verify", "--keyring=keyring", name], { cwd, signal: options.signal });
  });
  const [signer, fingerprint] = [/^Signed by: (.*)/m, /Fingerprint: (\w+)/].map((line) => line.exec(stdout)?.[1]);
  if (code === 0) return `${signer} (${fingerprint})`;
  throw new LadingError("unverified", `${chart.origin} is not signed by a key in the keyring`, {
    details: lastLines(stderr).map((line) => `Helm says: ${line.replace(/^Error: /, "")}`),
    hint: "Check who signs the chart. Helm reads a keyring as `gpg --export` writes it, without `--armor`.",
  });
}
