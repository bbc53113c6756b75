export const pod = (container) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name: "a" },
  spec: { initContainers: [{ name: "a", ...container }] },
});
