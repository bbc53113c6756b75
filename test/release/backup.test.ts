import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { findProgram } from "../../src/tools/programs.js";
import { runProgram } from "../../src/tools/run.js";
import { freshSandbox } from "../support/cluster.js";
import { folder } from "../support/files.js";
import { readPage } from "../support/manual.js";
import { root } from "../support/paths.js";
import { userEnv } from "../support/shell.js";

it("gets history and rollback back by the commands of docs/backup.md", async () => {
  // A control plane of its own, since the Stack CRD and lading-system are deleted.
  const box = await freshSandbox();
  onTestFinished(() => box.stop());
  const cwd = join(folder(), "quickstart");
  cpSync(join(root, "examples/quickstart"), cwd, { recursive: true });
  const env = {
    ...userEnv({ kubectl: await findProgram("kubectl") }),
    KUBECONFIG: box.kubeconfig,
    KUBECACHEDIR: folder(),
  };
  async function bash(script) {
    const { code, stdout } = await runProgram("bash", ["-euo", "pipefail", "-c", `exec 2>&1\n${script}`], { cwd, env });
    expect(code, `${script}\n${stdout}`).toBe(0);
    return stdout;
  }
  const [backUp, restore, check, mendInventory, ...untested] = readPage("docs/backup.md").blocks.map(
    ({ body }) => body,
  );
  expect(untested).toEqual([]);

  await bash("lading apply --yes && lading update greeter@v2.0.0 && lading apply --yes");
  await bash(backUp);
  await bash("kubectl delete crd/stacks.lading.dev namespace/lading-system");
  await bash(restore);
  expect(await bash(check)).toMatch(
    /superseded.*current.*Revision 2 is in force.*The cluster runs what this checkout pins/s,
  );

  await bash(`kubectl patch secret -n lading-system quickstart.inventory -p '{"data":{"inventory.json.gz":"AAAA"}}'`);
  expect(await bash("! lading plan")).toContain("does not hold an inventory");
  expect(await bash(mendInventory)).toContain("It is rebuilt");
  expect(await bash("lading rollback --yes && lading history")).toMatch(
    /rollback to 1\s+greeter downgraded from v2.0.0 to v1.0.0/,
  );
});
