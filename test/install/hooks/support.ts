import { writeFiles } from "../../support/files.js";
import { startProxy } from "../../support/proxy.js";
import { stackOn, writesOf } from "../../support/stack.js";

export const hook = (phases, { weight, policy } = {}) => ({
  annotations: { "helm.sh/hook": phases, "helm.sh/hook-weight": weight, "helm.sh/hook-delete-policy": policy },
});

export const object = (apiVersion, kind, metadata, rest = {}) => ({ apiVersion, kind, metadata, ...rest });

export const chartFiles = (folder, templates, crds?) => ({
  [`${folder}/Chart.yaml`]: { apiVersion: "v2", name: "hooked", version: "1.0.0" },
  [`${folder}/templates/all.yaml`]: templates,
  ...(crds && { [`${folder}/crds/all.yaml`]: crds }),
});

/** A Stack behind a proxy of its own, whose operator `main` is a chart in a namespace of the Stack's name. */
export async function chartStack(env, name, { onTestFinished }) {
  const proxy = await startProxy(env.kubeconfig);
  onTestFinished(proxy.close);
  const stack = stackOn({ ...env, kubeconfig: proxy.kubeconfig }, name);
  return {
    ...stack,
    proxy,
    pinChart(templates, { crds, others, ...settings } = {}) {
      writeFiles(stack.dir, chartFiles("chart", templates, crds));
      return stack.pin({ main: { namespace: name, helm: { chart: "./chart" }, ...settings }, ...others });
    },
    /** What a call wrote in the Stack's namespace and to CRDs, in order: `+name` for an apply, and `-name` for a deletion. */
    async traceOf(run) {
      proxy.requests.length = 0;
      await run();
      return writesOf(proxy)
        .filter(({ path }) => path.includes(`/namespaces/${name}/`) || path.endsWith(`.${name}.example.com`))
        .map(({ method, path }) => `${method === "DELETE" ? "-" : "+"}${path.split("/").at(-1)?.split(".")[0]}`)
        .join(" ");
    },
    /** Does `work` once, just before the object of this name is next written. For a Job, that stands in for its pods. */
    beforeWriteOf(objectName, work) {
      proxy.fault = async ({ method, path, dryRun }) => {
        if (method !== "PATCH" || dryRun || !path.endsWith(`/${objectName}`)) return;
        proxy.fault = undefined;
        await work();
      };
    },
  };
}
