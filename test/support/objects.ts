import { pull } from "../../src/operations/pull.js";

export const configMap = (name, data = {}, metadata = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, ...metadata },
  data,
});

/** The error that a promise is rejected with. */
export const failure = (promise) =>
  promise.then(
    () => Promise.reject(new Error("it succeeded")),
    (error) => error,
  );

/** Pulls, and gives the warnings. */
export async function pullWarnings(dir, options = {}) {
  const warnings = [];
  await pull({ dir, ...options, report: (event) => event.type === "warning" && warnings.push(event.message) });
  return warnings;
}
