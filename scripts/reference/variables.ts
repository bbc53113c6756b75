/** Names, and their effect. A test holds this against the variables that the code reads. */
export const VARIABLES = [
  ["KUBECONFIG", "The kubeconfig files: see [clusters](../clusters.md)"],
  [
    "KUBERNETES_SERVICE_HOST KUBERNETES_SERVICE_PORT POD_NAMESPACE",
    "In a pod with no kubeconfig, the API server and the namespace",
  ],
  ["HTTPS_PROXY HTTP_PROXY NO_PROXY", "Proxies, also in lower case"],
  ["DISABLE_HTTP2", "If it is set, Lading uses HTTP/1.1 with the API server, as kubectl then does"],
  ["SSL_CERT_FILE NODE_EXTRA_CA_CERTS", "More CAs to trust for upstream hosts and registries"],
  ["GITHUB_TOKEN GH_TOKEN", "The login for GitHub: see [pinning](../pinning.md#logins-proxies-and-cas)"],
  ["GITHUB_SERVER_URL GITHUB_API_URL", "The addresses of GitHub Enterprise"],
  ["GOGC GOMEMLIMIT", "Passed on to the sandbox's programs, to trade memory for speed. `GOGC` is 200 by default"],
  ["NETRC", "The file of logins for other hosts, in place of `~/.netrc`"],
  ["DOCKER_CONFIG HELM_REGISTRY_CONFIG", "Where [logins for registries](../artifacts.md#logging-in) are"],
  ["HELM_REPOSITORY_CONFIG HELM_CONFIG_HOME", "Where [logins for chart repositories](../charts.md#private-charts) are"],
  [
    "LADING_ETCD LADING_KUBE_APISERVER LADING_KUBE_CONTROLLER_MANAGER LADING_HELM LADING_KUSTOMIZE LADING_SOPS LADING_HELMFILE LADING_CRANE LADING_COSIGN",
    "The file of that [program](../programs.md#where-it-looks)",
  ],
  ["SOPS_CONFIG", "The rules by which `import` encrypts, in place of `.sops.yaml`"],
  ["COSIGN_PASSWORD", "The password of the key that `push --sign-key` signs with"],
  ["LADING_ASSETS KUBEBUILDER_ASSETS", "A folder to search for programs before `PATH`"],
  ["LADING_INSTALLER", "[How programs are installed](../programs.md#how-it-installs): `conda`, `download` or `none`"],
  ["LADING_MIRROR", "A mirror to download programs from"],
  ["LADING_KUBERNETES_VERSION", "The sandbox's version, where nothing else asks for one"],
  [
    "LADING_CACHE_DIR",
    "The [cache](../programs.md#where-it-looks) of installed programs, and of downloaded charts and manifests",
  ],
  [
    "LADING_STATE_DIR",
    "Where `sandbox up` keeps its socket. Defaults to `$XDG_STATE_HOME/lading` or `~/.local/state/lading`",
  ],
  ["LADING_DEBUG", "Prints an error's stack trace"],
  ["NO_COLOR", "Turns colours off"],
  ["CI", "Prints progress as plain lines, even on a terminal"],
];
