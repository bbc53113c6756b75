var __getOwnPropNames = Object.getOwnPropertyNames;
var __esm = (fn, res, err) => function __init() {
  if (err) throw err[0];
  try {
    return fn && (res = (0, fn[__getOwnPropNames(fn)[0]])(fn = 0)), res;
  } catch (e) {
    throw err = [e], e;
  }
};

// src/base/json.ts
function exactInteger(value) {
  const rounded = Number(value);
  return Number.isSafeInteger(rounded) || BigInt.asIntN(64, value) !== value ? rounded : value;
}
function isRecord(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
function valueAt(root, ...path) {
  let value = root;
  for (const step of path) {
    if (typeof value !== "object" || value === null || !Object.hasOwn(value, step)) return void 0;
    value = value[step];
  }
  return value;
}
function textAt(root, ...path) {
  const value = valueAt(root, ...path);
  return typeof value === "string" ? value : void 0;
}
function listAt(root, ...path) {
  const value = valueAt(root, ...path);
  return Array.isArray(value) ? value : [];
}
function recordAt(root, ...path) {
  const value = valueAt(root, ...path);
  return isRecord(value) ? value : {};
}
function sameJson(a, b) {
  if (a === b) return true;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => sameJson(item, b[i]));
  if (!isRecord(a) || !isRecord(b)) return false;
  return Object.keys(a).every((key) => sameJson(a[key], Object.hasOwn(b, key) ? b[key] : void 0)) && Object.keys(b).every((key) => b[key] === void 0 || Object.hasOwn(a, key));
}
function formatPath(path) {
  const step = (key) => typeof key === "string" && /^[\w$-]+$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
  return path.map(step).join("").replace(/^\./, "");
}
var BIG, MARKED_BIG;
var init_json = __esm({
  "src/base/json.ts"() {
    "use strict";
    BIG = `big-${crypto.randomUUID()}:`;
    MARKED_BIG = new RegExp(`"${BIG}(-?\\d+)"`, "g");
  }
});

// src/manifest/object.ts
function splitApiVersion(apiVersion) {
  const slash = apiVersion.indexOf("/");
  return { group: apiVersion.slice(0, Math.max(slash, 0)), version: apiVersion.slice(slash + 1) };
}
function groupKindOf({ apiVersion, kind }) {
  return joinGroupKind(splitApiVersion(apiVersion).group, kind);
}
function joinGroupKind(group, kind) {
  return group ? `${kind}.${group}` : kind;
}
function isCrd(object7) {
  return object7.kind === "CustomResourceDefinition" && object7.apiVersion.startsWith("apiextensions.k8s.io/");
}
function isNamespace(object7) {
  return object7.kind === "Namespace" && object7.apiVersion === "v1";
}
function isSecret(object7) {
  return object7.kind === "Secret" && object7.apiVersion === "v1";
}
var init_object = __esm({
  "src/manifest/object.ts"() {
    "use strict";
  }
});

// src/base/collections.ts
var init_collections = __esm({
  "src/base/collections.ts"() {
    "use strict";
  }
});

// src/base/async/concurrency.ts
function createLimiter(limit2) {
  const queue = [];
  let running = 0;
  return async (work) => {
    if (running < limit2) running++;
    else await new Promise((start) => queue.push(start));
    try {
      return await work();
    } finally {
      const next = queue.shift();
      if (next) next();
      else running--;
    }
  };
}
var init_concurrency = __esm({
  "src/base/async/concurrency.ts"() {
    "use strict";
  }
});

// src/base/errors.ts
function describePlace({ file, line }) {
  return line === void 0 ? file : `${file}:${line}`;
}
function describeObject({ kind, namespace, name }) {
  return `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
}
var LadingError;
var init_errors = __esm({
  "src/base/errors.ts"() {
    "use strict";
    LadingError = class extends Error {
      name = "LadingError";
      code;
      /** The cause alone, without the place, the object and the details that `message` adds. */
      summary;
      place;
      object;
      details;
      hint;
      constructor(code, summary, context = {}) {
        const { place, object: object7, details = [] } = context;
        const headline = [place && describePlace(place), object7 && describeObject(object7), summary].filter(Boolean);
        const lines = details.flatMap((detail) => detail.split("\n")).map((line) => `  ${line}`);
        super([headline.join(": "), ...lines].join("\n"), "cause" in context ? { cause: context.cause } : void 0);
        this.code = code;
        this.summary = summary;
        this.place = place;
        this.object = object7;
        this.details = details;
        this.hint = context.hint;
      }
    };
  }
});

// src/base/async/deadline.ts
var LONGEST_TIMER;
var init_deadline = __esm({
  "src/base/async/deadline.ts"() {
    "use strict";
    init_errors();
    LONGEST_TIMER = 2 ** 31 - 1;
  }
});

// src/manifest/kinds.ts
function pluralOf(kind) {
  return kind === "Endpoints" ? "endpoints" : `${kind.toLowerCase().replace(/y$/, "ie").replace(/s$/, "se")}s`;
}
function tabulate(groups, namespaced) {
  return Object.entries(groups).flatMap(
    ([group, kinds]) => kinds.split(/\s+/).map((kind) => [joinGroupKind(group, kind), { plural: pluralOf(kind), namespaced }])
  );
}
var NAMESPACED, CLUSTER_SCOPED, BUILTIN_KINDS;
var init_kinds = __esm({
  "src/manifest/kinds.ts"() {
    "use strict";
    init_json();
    init_object();
    NAMESPACED = {
      "": `ConfigMap Endpoints Event LimitRange PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota
    Secret Service ServiceAccount`,
      apps: "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet",
      autoscaling: "HorizontalPodAutoscaler",
      batch: "CronJob Job",
      "coordination.k8s.io": "Lease LeaseCandidate",
      "discovery.k8s.io": "EndpointSlice",
      "events.k8s.io": "Event",
      "networking.k8s.io": "Ingress NetworkPolicy",
      policy: "PodDisruptionBudget",
      "rbac.authorization.k8s.io": "Role RoleBinding",
      "resource.k8s.io": "ResourceClaim ResourceClaimTemplate",
      "storage.k8s.io": "CSIStorageCapacity"
    };
    CLUSTER_SCOPED = {
      "": "Namespace Node PersistentVolume",
      "admissionregistration.k8s.io": `MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration
    ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration`,
      "apiextensions.k8s.io": "CustomResourceDefinition",
      "apiregistration.k8s.io": "APIService",
      "certificates.k8s.io": "CertificateSigningRequest ClusterTrustBundle",
      "flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
      "networking.k8s.io": "IngressClass IPAddress ServiceCIDR",
      "node.k8s.io": "RuntimeClass",
      policy: "PodSecurityPolicy",
      "rbac.authorization.k8s.io": "ClusterRole ClusterRoleBinding",
      "resource.k8s.io": "DeviceClass DeviceTaintRule ResourceSlice",
      "scheduling.k8s.io": "PriorityClass",
      "storage.k8s.io": "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass"
    };
    BUILTIN_KINDS = new Map([...tabulate(NAMESPACED, true), ...tabulate(CLUSTER_SCOPED, false)]);
  }
});

// src/base/text.ts
var init_text = __esm({
  "src/base/text.ts"() {
    "use strict";
  }
});

// src/kube/api-error.ts
var init_api_error = __esm({
  "src/kube/api-error.ts"() {
    "use strict";
    init_errors();
    init_json();
    init_text();
  }
});

// src/kube/resources.ts
function builtinType(apiVersion, kind) {
  const info = BUILTIN_KINDS.get(groupKindOf({ apiVersion, kind }));
  if (!info) throw new LadingError("unknown-kind", `${kind} of ${apiVersion} is not a built-in kind`);
  return { apiVersion, kind, ...info };
}
var CRDS, NAMESPACES, SECRETS, PODS;
var init_resources = __esm({
  "src/kube/resources.ts"() {
    "use strict";
    init_errors();
    init_kinds();
    init_object();
    init_api_error();
    CRDS = builtinType("apiextensions.k8s.io/v1", "CustomResourceDefinition");
    NAMESPACES = builtinType("v1", "Namespace");
    SECRETS = builtinType("v1", "Secret");
    PODS = builtinType("v1", "Pod");
  }
});

// src/base/version.ts
var init_version = __esm({
  "src/base/version.ts"() {
    "use strict";
  }
});

// src/http/failures.ts
var init_failures = __esm({
  "src/http/failures.ts"() {
    "use strict";
    init_errors();
  }
});

// src/http/certificates.ts
var init_certificates = __esm({
  "src/http/certificates.ts"() {
    "use strict";
    init_errors();
  }
});

// src/http/github.ts
var init_github = __esm({
  "src/http/github.ts"() {
    "use strict";
  }
});

// src/http/credentials.ts
var init_credentials = __esm({
  "src/http/credentials.ts"() {
    "use strict";
    init_github();
  }
});

// src/http/timeouts.ts
var init_timeouts = __esm({
  "src/http/timeouts.ts"() {
    "use strict";
  }
});

// src/http/dispatcher.ts
import { Agent, buildConnector, Pool, ProxyAgent, Socks5ProxyAgent } from "undici";
var init_dispatcher = __esm({
  "src/http/dispatcher.ts"() {
    "use strict";
    init_certificates();
    init_credentials();
    init_timeouts();
  }
});

// src/http/pool.ts
var LARGEST_SINGLE_WRITE, PIECE;
var init_pool = __esm({
  "src/http/pool.ts"() {
    "use strict";
    init_deadline();
    init_dispatcher();
    init_failures();
    LARGEST_SINGLE_WRITE = 1024 * 1024;
    PIECE = 64 * 1024;
  }
});

// src/http/proxy.ts
var init_proxy = __esm({
  "src/http/proxy.ts"() {
    "use strict";
    init_errors();
  }
});

// src/base/system/encoding.ts
var init_encoding = __esm({
  "src/base/system/encoding.ts"() {
    "use strict";
    init_errors();
    init_text();
  }
});

// src/base/limits.ts
var MIB, LIMITS;
var init_limits = __esm({
  "src/base/limits.ts"() {
    "use strict";
    MIB = 1024 * 1024;
    LIMITS = {
      /** One download, or one file read from disk. */
      fileBytes: 128 * MIB,
      /** Lines, list items and values in brackets in one manifest file. */
      values: 2e6,
      /** `lading.yaml`. */
      configBytes: MIB,
      /** Everything in one archive, or in one piece of stored content. */
      unpackedBytes: 256 * MIB,
      /** The files of one commit of a git source, which go to disk and not into memory. */
      checkoutBytes: 2048 * MIB,
      /** Levels of nesting in one document. */
      depth: 200,
      /** What aliases may add to one file, counting one for each value and one for each character of text. */
      aliasExpansion: 4e6,
      /** Objects in one Stack, or in one file. */
      objects: 1e4
    };
  }
});

// src/manifest/scalars.ts
function readPlainScalar(text5) {
  const word = text5.length <= 5 ? WORDS.get(text5) : void 0;
  if (word !== void 0) return word;
  if (!/^[-+.\d]/.test(text5)) return text5;
  const digits = text5.startsWith(".") ? text5 : text5.replaceAll("_", "");
  const integer = digits.length < 100 && INTEGER.exec(digits);
  if (integer) {
    const size = BigInt((integer[2] ?? "").replace(/^0(?=\d)/, "0o"));
    const value = integer[1] === "-" ? -size : size;
    if (value >= -(2n ** 63n) && value < 2n ** 64n) return exactInteger(value);
  }
  const float = FLOAT.test(digits) ? Number(digits) : Number.NaN;
  return Number.isFinite(float) ? float : text5;
}
function floatKey(value) {
  const single = Math.fround(value);
  let precision = 1;
  while (precision < 9 && Math.fround(Number(single.toPrecision(precision))) !== single) precision++;
  const shortest = Number(single.toPrecision(precision));
  const [mantissa = "", power = "0"] = shortest.toExponential().split("e");
  if (Number(power) >= -4 && Number(power) < 6) return String(shortest);
  return `${mantissa}e${power.charAt(0)}${power.slice(1).padStart(2, "0")}`;
}
var caseVariants, WORDS, INTEGER, FLOAT;
var init_scalars = __esm({
  "src/manifest/scalars.ts"() {
    "use strict";
    init_json();
    caseVariants = (words) => words.split(" ").flatMap((word) => [word, word.toUpperCase(), word.charAt(0).toUpperCase() + word.slice(1)]);
    WORDS = new Map([
      ...caseVariants("y yes on true").map((word) => [word, true]),
      ...caseVariants("n no off false").map((word) => [word, false]),
      ...["", "~", ...caseVariants("null")].map((word) => [word, null]),
      ...[".nan", ".NaN", ".NAN"].map((word) => [word, Number.NaN]),
      ...caseVariants("inf").flatMap((word) => [
        [`.${word}`, Infinity],
        [`+.${word}`, Infinity],
        [`-.${word}`, -Infinity]
      ])
    ]);
    INTEGER = /^([-+]?)(0x[\da-f]+|0b[01]+|0o?[0-7]+|0|[1-9]\d*)$/i;
    FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;
  }
});

// src/manifest/yaml.ts
import yaml from "js-yaml";
function constructPlain(text5) {
  const value = readPlainScalar(text5);
  if (typeof value === "number" && !Number.isFinite(value)) throw new Error(`${text5} is not a number that JSON has`);
  const isFloat = typeof value === "number" && /^[^x]*[.e]/i.test(text5) && !/x/i.test(text5);
  return value === null || typeof value === "string" || isFloat ? new Plain(text5, value) : value;
}
function tagged(name, accepts) {
  return new yaml.Type(`tag:yaml.org,2002:${name}`, {
    kind: "scalar",
    resolve: (text5) => accepts(readPlainScalar(text5 ?? "")),
    construct: (text5) => constructPlain(text5 ?? "")
  });
}
var MARK, MERGE_KEY, mergeKeys, Plain, plainType, isTyped, TAGS, SCHEMA, MARKED_SCHEMA, WRITING_SCHEMA;
var init_yaml = __esm({
  "src/manifest/yaml.ts"() {
    "use strict";
    init_errors();
    init_json();
    init_limits();
    init_scalars();
    MARK = "\uE000";
    MERGE_KEY = "\0<<";
    mergeKeys = 0;
    Plain = class {
      constructor(text5, value) {
        this.text = text5;
        this.value = value;
      }
      text;
      value;
      [Symbol.toStringTag] = "Plain";
      toString() {
        if (this.value === null) throw new Error(`a key cannot be null: put quotes around ${this.text}`);
        if (this.text === "<<") return MERGE_KEY + mergeKeys++;
        return typeof this.value === "number" ? floatKey(this.value) : this.text;
      }
    };
    plainType = (resolve) => new yaml.Type("!plain", {
      kind: "scalar",
      resolve,
      construct: constructPlain,
      predicate: (value) => value === null || ["boolean", "number", "bigint"].includes(typeof value),
      represent: (value) => String(value)
    });
    isTyped = (text5) => text5 === "<<" || typeof readPlainScalar(text5) !== "string";
    TAGS = [
      tagged("null", (value) => value === null),
      tagged("bool", (value) => typeof value === "boolean"),
      tagged("int", (value) => typeof value === "bigint" || Number.isInteger(value)),
      tagged("float", (value) => typeof value === "number" || typeof value === "bigint"),
      new yaml.Type("tag:yaml.org,2002:binary", {
        kind: "scalar",
        construct: (text5) => Buffer.from(text5 ?? "", "base64").toString()
      }),
      // kubectl ignores every other tag, and reads the tagged value.
      ...["scalar", "sequence", "mapping"].map(
        (kind) => new yaml.Type("", { kind, multi: true, construct: (data) => data ?? "" })
      )
    ];
    SCHEMA = yaml.FAILSAFE_SCHEMA.extend({ implicit: [plainType(isTyped)], explicit: TAGS });
    MARKED_SCHEMA = yaml.FAILSAFE_SCHEMA.extend({
      implicit: [plainType((text5) => text5.includes(MARK) || isTyped(text5))],
      explicit: TAGS
    });
    WRITING_SCHEMA = yaml.FAILSAFE_SCHEMA.extend({
      implicit: [plainType((text5) => isTyped(text5) || text5 === "=" || /^\d{4}-\d\d?-\d\d?(?:$|[Tt ])/.test(text5))]
    });
  }
});

// src/kube/kubeconfig.ts
var init_kubeconfig = __esm({
  "src/kube/kubeconfig.ts"() {
    "use strict";
    init_collections();
    init_errors();
    init_json();
    init_encoding();
    init_yaml();
  }
});

// src/manifest/selector.ts
var init_selector = __esm({
  "src/manifest/selector.ts"() {
    "use strict";
    init_json();
    init_object();
  }
});

// src/sandbox/fake-kubelet/rules.ts
var init_rules = __esm({
  "src/sandbox/fake-kubelet/rules.ts"() {
    "use strict";
    init_errors();
    init_json();
    init_selector();
  }
});

// src/tools/run.ts
var init_run = __esm({
  "src/tools/run.ts"() {
    "use strict";
    init_errors();
    init_limits();
  }
});

// src/tools/catalog.ts
function kubernetes(name) {
  return {
    pins: KUBERNETES_PINS,
    release(version2, { os, arch }) {
      const url = `https://dl.k8s.io/release/v${version2}/bin/${os}/${arch}/${name}`;
      return { url, checksums: `${url}.sha256` };
    }
  };
}
function github(repo, tag, file, checksums, member) {
  const base2 = `https://github.com/${repo}/releases/download/${encodeURIComponent(tag)}`;
  return { url: `${base2}/${file}`, checksums: `${base2}/${checksums}`, member };
}
var KUBERNETES_PINS, SERVER, UNIX, PROGRAMS;
var init_catalog = __esm({
  "src/tools/catalog.ts"() {
    "use strict";
    KUBERNETES_PINS = ["1.34.3", "1.33.4", "1.32.3", "1.31.4", "1.30.3", "1.29.4"];
    SERVER = { conda: "kubernetes-server", versionArgs: ["--version"], systems: ["linux"] };
    UNIX = ["linux", "darwin"];
    PROGRAMS = {
      "kube-apiserver": { ...SERVER, ...kubernetes("kube-apiserver") },
      "kube-controller-manager": { ...SERVER, ...kubernetes("kube-controller-manager") },
      kubectl: {
        conda: "kubernetes-client",
        versionArgs: ["version", "--client"],
        systems: UNIX,
        ...kubernetes("kubectl")
      },
      etcd: {
        conda: "etcd",
        pins: ["3.4.16"],
        versionArgs: ["--version"],
        systems: ["linux"],
        release(version2, { os, arch }) {
          const stem = `etcd-v${version2}-${os}-${arch}`;
          return github("etcd-io/etcd", `v${version2}`, `${stem}.tar.gz`, "SHA256SUMS", `${stem}/etcd`);
        }
      },
      helm: {
        conda: "kubernetes-helm",
        pins: ["4.2.0", "3.19.0"],
        versionArgs: ["version", "--short"],
        systems: UNIX,
        release(version2, { os, arch }) {
          const url = `https://get.helm.sh/helm-v${version2}-${os}-${arch}.tar.gz`;
          return { url, checksums: `${url}.sha256sum`, member: `${os}-${arch}/helm` };
        }
      },
      kustomize: {
        conda: "kustomize",
        pins: ["5.8.1"],
        versionArgs: ["version"],
        systems: UNIX,
        release(version2, { os, arch }) {
          const file = `kustomize_v${version2}_${os}_${arch}.tar.gz`;
          return github("kubernetes-sigs/kustomize", `kustomize/v${version2}`, file, "checksums.txt", "kustomize");
        }
      },
      actionlint: {
        conda: "actionlint",
        pins: ["1.7.12"],
        versionArgs: ["-version"],
        systems: UNIX,
        release(version2, { os, arch }) {
          const stem = `actionlint_${version2}`;
          const file = `${stem}_${os}_${arch}.tar.gz`;
          return github("rhysd/actionlint", `v${version2}`, file, `${stem}_checksums.txt`, "actionlint");
        }
      }
    };
  }
});

// src/tools/folders.ts
var init_folders = __esm({
  "src/tools/folders.ts"() {
    "use strict";
  }
});

// src/tools/search.ts
var init_search = __esm({
  "src/tools/search.ts"() {
    "use strict";
  }
});

// src/tools/programs.ts
var init_programs = __esm({
  "src/tools/programs.ts"() {
    "use strict";
    init_errors();
    init_catalog();
    init_folders();
    init_run();
    init_search();
  }
});

// src/sandbox/control-plane/programs.ts
var init_programs2 = __esm({
  "src/sandbox/control-plane/programs.ts"() {
    "use strict";
    init_errors();
    init_programs();
  }
});

// src/sandbox/protocol.ts
var init_protocol = __esm({
  "src/sandbox/protocol.ts"() {
    "use strict";
    init_errors();
  }
});

// src/sandbox/launch.ts
var init_launch = __esm({
  "src/sandbox/launch.ts"() {
    "use strict";
    init_errors();
    init_run();
    init_programs2();
    init_rules();
    init_protocol();
  }
});

// src/manifest/hooks.ts
var init_hooks = __esm({
  "src/manifest/hooks.ts"() {
    "use strict";
  }
});

// src/manifest/split.ts
var init_split = __esm({
  "src/manifest/split.ts"() {
    "use strict";
    init_errors();
    init_limits();
    init_yaml();
  }
});

// src/manifest/read.ts
var init_read = __esm({
  "src/manifest/read.ts"() {
    "use strict";
    init_errors();
    init_json();
    init_limits();
    init_split();
    init_yaml();
  }
});

// src/tools/helm/output.ts
var init_output = __esm({
  "src/tools/helm/output.ts"() {
    "use strict";
    init_collections();
    init_encoding();
    init_hooks();
    init_object();
    init_read();
    init_split();
  }
});

// src/base/async/retry.ts
var init_retry = __esm({
  "src/base/async/retry.ts"() {
    "use strict";
    init_deadline();
  }
});

// src/kube/stored-types.ts
var AGGREGATED;
var init_stored_types = __esm({
  "src/kube/stored-types.ts"() {
    "use strict";
    init_concurrency();
    init_collections();
    init_errors();
    init_object();
    init_api_error();
    init_resources();
    AGGREGATED = ["v2", "v2beta1"].map(
      (version2) => `application/json;g=apidiscovery.k8s.io;v=${version2};as=APIGroupDiscoveryList`
    );
  }
});

// src/kube/discovery.ts
var init_discovery = __esm({
  "src/kube/discovery.ts"() {
    "use strict";
    init_collections();
    init_object();
    init_api_error();
    init_resources();
  }
});

// src/manifest/release-forms.ts
var KEPT_REVISION_ANNOTATION;
var init_release_forms = __esm({
  "src/manifest/release-forms.ts"() {
    "use strict";
    KEPT_REVISION_ANNOTATION = "lading.dev/release-revision";
  }
});

// src/base/newer-format.ts
var init_newer_format = __esm({
  "src/base/newer-format.ts"() {
    "use strict";
    init_errors();
  }
});

// src/project/config/common-schemas.ts
import * as z from "zod";
function toSelector(written) {
  if (typeof written !== "string") return written;
  const parts = written.split("/");
  const name = parts.pop();
  return { kind: parts[0], namespace: parts[1], name };
}
var text, nonEmpty, dnsLabel, selectorKeys, selector;
var init_common_schemas = __esm({
  "src/project/config/common-schemas.ts"() {
    "use strict";
    text = z.string();
    nonEmpty = text.min(1, "must not be empty");
    dnsLabel = (what) => text.regex(
      /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/,
      `${what} takes up to 63 lower-case letters, digits and inner dashes`
    );
    selectorKeys = {
      apiVersion: text.optional().describe("The object's `apiVersion`."),
      group: text.optional().describe("Its API group, in any version."),
      kind: text.optional().describe("Its kind."),
      namespace: text.optional().describe("Its namespace."),
      name: text.optional().describe("Its name."),
      labels: z.record(text, text).optional().describe("Labels that it has.")
    };
    selector = z.union([
      nonEmpty.describe("`name`, `Kind/name` or `Kind/namespace/name`."),
      z.strictObject(selectorKeys).refine((keys) => Object.keys(keys).length > 0, "an empty selector would pick everything")
    ]);
  }
});

// src/project/settings/schema.ts
import * as z2 from "zod";
var setting, SETTINGS;
var init_schema = __esm({
  "src/project/settings/schema.ts"() {
    "use strict";
    init_common_schemas();
    setting = (entry) => entry;
    SETTINGS = {
      namespace: setting({
        since: 1,
        readBy: "install",
        description: "For objects that name none (else `default`). Created if missing.",
        schema: dnsLabel("a namespace"),
        normalize: (namespace) => namespace
      }),
      substitute: setting({
        since: 1,
        readBy: "render",
        description: "Fill in variables from `substitutions`. A map turns it on with exemptions.",
        schema: z2.union([
          z2.boolean(),
          z2.strictObject({
            exceptNames: z2.array(nonEmpty).optional().describe("Variables to leave as written."),
            exceptObjects: z2.array(selector).optional().describe("Objects to leave as written.")
          })
        ]),
        normalize(written) {
          if (written === false) return void 0;
          const { exceptNames = [], exceptObjects = [] } = written === true ? {} : written;
          return { exceptNames, exceptObjects: exceptObjects.map(toSelector) };
        }
      }),
      ignoreFields: setting({
        since: 1,
        readBy: "install",
        description: "Fields to leave to whoever else sets them: a path, or a selector with `fields`.",
        schema: z2.array(
          z2.union([
            nonEmpty,
            z2.strictObject({ ...selectorKeys, fields: z2.array(nonEmpty).min(1).describe("The fields' paths.") })
          ])
        ),
        normalize: (rules2) => rules2.length > 0 ? rules2.map((rule) => typeof rule === "string" ? { fields: [rule] } : rule) : void 0
      }),
      postHooks: setting({
        since: 2,
        readBy: "install",
        description: "When a chart's post hooks run: `after-ready` (the default), or `before-ready`, as soon as its objects are written.",
        schema: z2.enum(["after-ready", "before-ready"]),
        normalize: (moment) => moment === "before-ready" ? moment : void 0
      })
    };
  }
});

// src/project/settings/format-version.ts
var CHART_FORMAT, NEWEST_FORMAT;
var init_format_version = __esm({
  "src/project/settings/format-version.ts"() {
    "use strict";
    init_json();
    init_schema();
    CHART_FORMAT = 2;
    NEWEST_FORMAT = Math.max(CHART_FORMAT, ...Object.values(SETTINGS).map(({ since }) => since));
  }
});

// src/project/settings/settings.ts
import * as z3 from "zod";
function normalizeSettings(written) {
  return mapSettings(written, (value, { normalize }) => normalize(value));
}
function mapSettings(source, map) {
  return Object.fromEntries(
    entries.flatMap(([key, setting2]) => {
      const value = valueAt(source, key);
      const mapped = value === void 0 ? void 0 : map(value, setting2);
      return mapped === void 0 ? [] : [[key, mapped]];
    })
  );
}
var entries, settingKeys, publishedSettings;
var init_settings = __esm({
  "src/project/settings/settings.ts"() {
    "use strict";
    init_json();
    init_schema();
    entries = Object.entries(SETTINGS);
    settingKeys = Object.fromEntries(
      entries.map(([key, { schema, description }]) => [key, schema.optional().describe(description)])
    );
    publishedSettings = z3.object(settingKeys).transform(normalizeSettings);
  }
});

// src/project/component.ts
var init_component = __esm({
  "src/project/component.ts"() {
    "use strict";
    init_errors();
    init_json();
    init_newer_format();
    init_release_forms();
    init_format_version();
    init_settings();
  }
});

// src/base/digest.ts
import { createHash } from "node:crypto";
function sha256(content) {
  return createHash("sha256").update(content).digest("hex");
}
var digestOf;
var init_digest = __esm({
  "src/base/digest.ts"() {
    "use strict";
    digestOf = (bytes) => `sha256:${sha256(bytes)}`;
  }
});

// src/http/address.ts
var init_address = __esm({
  "src/http/address.ts"() {
    "use strict";
  }
});

// src/base/system/folders.ts
var init_folders2 = __esm({
  "src/base/system/folders.ts"() {
    "use strict";
    init_errors();
  }
});

// src/base/system/process.ts
var init_process = __esm({
  "src/base/system/process.ts"() {
    "use strict";
    init_errors();
  }
});

// src/base/system/file-lock.ts
var init_file_lock = __esm({
  "src/base/system/file-lock.ts"() {
    "use strict";
    init_deadline();
    init_retry();
    init_digest();
    init_errors();
    init_folders2();
    init_process();
  }
});

// src/base/events.ts
var init_events = __esm({
  "src/base/events.ts"() {
    "use strict";
  }
});

// src/base/topological.ts
var init_topological = __esm({
  "src/base/topological.ts"() {
    "use strict";
  }
});

// src/install/workloads.ts
function templatePath(object7) {
  const groupKind = groupKindOf(object7);
  return Object.hasOwn(TEMPLATE_PATHS, groupKind) ? TEMPLATE_PATHS[groupKind] : void 0;
}
function podTemplate(workload) {
  return recordAt(workload, ...templatePath(workload) ?? []);
}
function containersOf(workload) {
  return ["initContainers", "containers"].flatMap((list2) => listAt(podTemplate(workload), "spec", list2));
}
var TEMPLATE_PATHS;
var init_workloads = __esm({
  "src/install/workloads.ts"() {
    "use strict";
    init_json();
    init_object();
    TEMPLATE_PATHS = {
      Pod: [],
      ReplicationController: ["spec", "template"],
      "Deployment.apps": ["spec", "template"],
      "StatefulSet.apps": ["spec", "template"],
      "DaemonSet.apps": ["spec", "template"],
      "ReplicaSet.apps": ["spec", "template"],
      "Job.batch": ["spec", "template"],
      "CronJob.batch": ["spec", "jobTemplate", "spec", "template"]
    };
  }
});

// src/install/crds.ts
var init_crds = __esm({
  "src/install/crds.ts"() {
    "use strict";
    init_json();
    init_resources();
    init_kinds();
    init_object();
  }
});

// src/install/inventory.ts
var init_inventory = __esm({
  "src/install/inventory.ts"() {
    "use strict";
    init_digest();
    init_json();
  }
});

// src/install/model.ts
var init_model = __esm({
  "src/install/model.ts"() {
    "use strict";
  }
});

// src/install/apply/field-sets.ts
var init_field_sets = __esm({
  "src/install/apply/field-sets.ts"() {
    "use strict";
    init_json();
  }
});

// src/install/policy/user-data.ts
var init_user_data = __esm({
  "src/install/policy/user-data.ts"() {
    "use strict";
    init_collections();
    init_json();
    init_kinds();
    init_object();
    init_field_sets();
    init_workloads();
  }
});

// src/install/policy/contents.ts
var init_contents = __esm({
  "src/install/policy/contents.ts"() {
    "use strict";
    init_errors();
    init_text();
    init_api_error();
    init_resources();
    init_stored_types();
    init_kinds();
    init_object();
    init_crds();
    init_user_data();
  }
});

// src/install/policy/consents.ts
var CONSENTS, CHANGE_CONSENTS;
var init_consents = __esm({
  "src/install/policy/consents.ts"() {
    "use strict";
    init_collections();
    CONSENTS = {
      adopt: { flag: "--adopt", approval: "Adopt", help: "take over objects that another tool made" },
      forceConflicts: { flag: "--force-conflicts", approval: "ForceConflicts", help: "take fields from other managers" },
      allowBreaking: {
        flag: "--allow-breaking",
        approval: "AllowBreaking",
        help: "make a change that breaks live resources, replaces an object or goes back a version"
      },
      deleteData: { flag: "--delete-data", approval: "DeleteData", help: "also delete what holds users' data" },
      orphan: { flag: "--orphan", approval: "Orphan", help: "stop managing the objects, and delete none" },
      noHooks: { flag: "--no-hooks", approval: "NoHooks", help: "skip the hooks of charts" }
    };
    CHANGE_CONSENTS = Object.keys(CONSENTS).filter((key) => key !== "orphan");
  }
});

// src/install/resource-types.ts
var init_resource_types = __esm({
  "src/install/resource-types.ts"() {
    "use strict";
    init_errors();
    init_api_error();
    init_kinds();
    init_object();
    init_crds();
    init_model();
  }
});

// src/install/ownership.ts
var PART_OF;
var init_ownership = __esm({
  "src/install/ownership.ts"() {
    "use strict";
    init_errors();
    init_json();
    init_object();
    PART_OF = "applyset.kubernetes.io/part-of";
  }
});

// src/install/policy/owner-graph.ts
var init_owner_graph = __esm({
  "src/install/policy/owner-graph.ts"() {
    "use strict";
    init_concurrency();
    init_collections();
    init_api_error();
    init_resources();
    init_stored_types();
    init_object();
    init_user_data();
  }
});

// src/install/policy/assess.ts
var init_assess = __esm({
  "src/install/policy/assess.ts"() {
    "use strict";
    init_concurrency();
    init_collections();
    init_errors();
    init_text();
    init_api_error();
    init_resources();
    init_object();
    init_ownership();
    init_resource_types();
    init_workloads();
    init_contents();
    init_owner_graph();
    init_user_data();
  }
});

// src/install/object-errors.ts
var init_object_errors = __esm({
  "src/install/object-errors.ts"() {
    "use strict";
    init_errors();
    init_text();
    init_api_error();
  }
});

// src/schema/keywords.ts
var isText, isTexts, isRule, SHAPES, BY_KEYWORD;
var init_keywords = __esm({
  "src/schema/keywords.ts"() {
    "use strict";
    init_json();
    isText = (value) => typeof value === "string";
    isTexts = (value) => Array.isArray(value) && value.every(isText);
    isRule = (rule) => isRecord(rule) && textAt(rule, "rule") !== void 0 && ["message", "messageExpression", "fieldPath"].every((key) => isText(rule[key] ?? ""));
    SHAPES = [
      ["type format title description pattern x-kubernetes-list-type x-kubernetes-map-type", "text", isText],
      ["minimum maximum multipleOf", "a number", (value) => typeof value === "number" || typeof value === "bigint"],
      [
        "minLength maxLength minItems maxItems minProperties maxProperties",
        "a whole number",
        (value) => typeof value === "bigint" || Number.isInteger(value)
      ],
      ["required x-kubernetes-list-map-keys", "a list of names", isTexts],
      ["enum allOf anyOf oneOf", "a list", Array.isArray],
      ["properties", "a map", isRecord],
      ["x-kubernetes-validations", "a list of rules", (value) => Array.isArray(value) && value.every(isRule)]
    ];
    BY_KEYWORD = new Map(
      SHAPES.flatMap(([keywords, name, test]) => keywords.split(" ").map((keyword) => [keyword, { name, test }]))
    );
  }
});

// src/schema/structural.ts
var init_structural = __esm({
  "src/schema/structural.ts"() {
    "use strict";
    init_json();
    init_keywords();
  }
});

// src/install/apply/repeated-variables.ts
var init_repeated_variables = __esm({
  "src/install/apply/repeated-variables.ts"() {
    "use strict";
    init_json();
    init_text();
    init_workloads();
  }
});

// src/install/apply/body.ts
var LAST_APPLIED;
var init_body = __esm({
  "src/install/apply/body.ts"() {
    "use strict";
    init_json();
    init_api_error();
    init_resources();
    init_kinds();
    init_object();
    init_crds();
    init_ownership();
    init_repeated_variables();
    LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
  }
});

// src/install/apply/field-path.ts
function locate(value, path) {
  if (!path.startsWith("/")) return walk(value, /^[.[]/.test(path) ? path : `.${path}`, []);
  const steps = path.split("/").slice(1).map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  return walk(value, steps.map((step) => step === "*" ? "[*]" : `[${JSON.stringify(step)}]`).join(""), []);
}
function walk(value, rest, at) {
  if (rest === "") return [at];
  const into = (step, length) => walk(valueAt(value, step), rest.slice(length), [...at, step]);
  const keys = isRecord(value) ? Object.keys(value) : [];
  if (rest.startsWith(".")) {
    const fits = (key) => rest.startsWith(key, 1) && /^[.[]?$/.test(rest.charAt(key.length + 1));
    return keys.filter(fits).flatMap((key) => into(key, key.length + 1));
  }
  const [whole, inside] = BRACKET.exec(rest) ?? [];
  if (whole === void 0 || inside === void 0) return [];
  const steps = Array.isArray(value) ? [...value.keys()] : keys;
  return steps.filter((step) => picks(inside, step, valueAt(value, step))).flatMap((step) => into(step, whole.length));
}
function picks(inside, step, item) {
  const is = (written2, actual) => written2 === JSON.stringify(String(actual)) || written2 === String(actual);
  if (inside === "*" || is(inside, step)) return true;
  if (inside.startsWith("=")) return is(inside.slice(1), item);
  const pairs = [...inside.matchAll(/(?:^|,)([\w.-]+)=("(?:[^"\\]|\\.)*"|[^,]*)/g)];
  const written = pairs.filter(([, key = ""]) => valueAt(item, key) !== void 0);
  return written.length > 0 && written.every(([, key = "", text5 = ""]) => is(text5, valueAt(item, key)));
}
var BRACKET;
var init_field_path = __esm({
  "src/install/apply/field-path.ts"() {
    "use strict";
    init_json();
    BRACKET = /^\[((?:"(?:[^"\\]|\\.)*"|[^\]"])*)\]/;
  }
});

// src/install/apply/others-fields.ts
var init_others_fields = __esm({
  "src/install/apply/others-fields.ts"() {
    "use strict";
    init_json();
    init_object();
    init_body();
    init_field_path();
    init_field_sets();
  }
});

// src/install/apply/takeover.ts
var init_takeover = __esm({
  "src/install/apply/takeover.ts"() {
    "use strict";
    init_collections();
    init_json();
    init_object();
    init_ownership();
    init_field_path();
    init_field_sets();
    init_others_fields();
  }
});

// src/install/apply/last-applied.ts
var init_last_applied = __esm({
  "src/install/apply/last-applied.ts"() {
    "use strict";
    init_digest();
    init_selector();
    init_model();
    init_ownership();
    init_body();
    init_takeover();
  }
});

// src/manifest/placeholders.ts
var KEPT_CHECKSUM_ANNOTATION, PEM_BLOCK;
var init_placeholders = __esm({
  "src/manifest/placeholders.ts"() {
    "use strict";
    init_digest();
    init_json();
    init_text();
    KEPT_CHECKSUM_ANNOTATION = "lading.dev/checksum";
    PEM_BLOCK = "-----BEGIN [A-Z ]+-----[\\w+/=\\s]+-----END [A-Z ]+-----";
  }
});

// src/stack/api/definition.ts
function inputs(unmanagedRules) {
  return {
    components: list(
      `1 to ${STACK_LIMITS.components} operators to install. Without it, nothing is installed, and what was is removed.`,
      STACK_LIMITS.components,
      component
    ),
    manifestSubstitutions: list(
      `1 to ${STACK_LIMITS.substitutions} values for the components that substitute variables, each key once. They are not secret. Without it, only the manifests' defaults are used.`,
      STACK_LIMITS.substitutions,
      object4(
        "One variable, which has both a key and a value.",
        {
          key: text2(
            "The variable's name. Required: up to 255 letters, digits and underscores, and no digit first.",
            255,
            { pattern: "^[A-Za-z_][A-Za-z0-9_]*$" }
          ),
          value: text2("Its value. Required, and up to 4096 characters. An empty value is a value.", 4096, {
            minLength: 0
          })
        },
        ["key", "value"]
      ),
      keyedBy("key")
    ),
    unmanagedCustomResourceDefinitions: list(
      `1 to ${STACK_LIMITS.unmanaged} CRDs that someone else owns, which are never created, changed or deleted. In the spec, an entry cannot be removed. Without it, every CRD of the components is managed.`,
      STACK_LIMITS.unmanaged,
      text2("A CRD's name: a lower-case DNS name with at least two dots, of up to 253 characters.", 253, {
        pattern: `^${LABEL}(\\.${LABEL}){2,}$`
      }),
      unmanagedRules
    )
  };
}
var SCHEMA_VERSION, SCHEMA_VERSION_ANNOTATION, STACK_LIMITS, rules, text2, choice, count, object4, list, keyedBy, LABEL, HOST, REPOSITORY, DIGEST, componentName, componentNames, digest2, contentID, component, APPEND_ONLY, spec, revision, condition, status, listsUnmanaged, column, STACK_CRD;
var init_definition = __esm({
  "src/stack/api/definition.ts"() {
    "use strict";
    init_consents();
    SCHEMA_VERSION = 2;
    SCHEMA_VERSION_ANNOTATION = "lading.dev/schema-version";
    STACK_LIMITS = {
      components: 64,
      substitutions: 128,
      unmanaged: 256,
      revisions: 16,
      approvals: 32
    };
    rules = (...pairs) => ({
      "x-kubernetes-validations": pairs.map(([rule, message]) => ({ rule, message }))
    });
    text2 = (description, maxLength, more = {}) => ({
      type: "string",
      description,
      minLength: 1,
      maxLength,
      ...more
    });
    choice = (description, values) => ({ type: "string", description, enum: values });
    count = (description, more = {}) => ({
      type: "integer",
      format: "int64",
      description,
      minimum: 1,
      maximum: Number.MAX_SAFE_INTEGER,
      ...more
    });
    object4 = (description, properties, required = [], more = {}) => ({
      type: "object",
      description,
      properties,
      ...required.length > 0 && { required },
      ...more
    });
    list = (description, maxItems, items, more = {}) => ({
      type: "array",
      description,
      minItems: 1,
      maxItems,
      items,
      "x-kubernetes-list-type": "atomic",
      ...more
    });
    keyedBy = (key) => ({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [key] });
    LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
    HOST = "([A-Za-z0-9]([-A-Za-z0-9.]*[A-Za-z0-9])?|\\[[0-9A-Fa-f:]+\\])(:[0-9]+)?";
    REPOSITORY = "(/[a-z0-9]+((\\.|__?|-+)[a-z0-9]+)*)+";
    DIGEST = "sha256:[0-9a-f]{64}";
    componentName = (description) => text2(description, 255, { pattern: "^[-A-Za-z0-9]+$" });
    componentNames = (description) => list(
      description,
      STACK_LIMITS.components,
      componentName("A component's name: up to 255 letters, digits and dashes.")
    );
    digest2 = (description) => text2(`${description} It is sha256: and 64 lower-case hexadecimal digits.`, 71, { pattern: `^${DIGEST}$` });
    contentID = (description) => text2(`${description} Required, and 1 to 255 characters.`, 255);
    component = object4(
      "One operator at one version. It has exactly the one of image and stored that its type names.",
      {
        name: componentName(
          "What needs, approvals and messages call it: up to 255 letters, digits and dashes. It is no part of the contentID. Without it, the name is component-N, counted from 1."
        ),
        type: choice("Where its content is: Image for an OCI artifact, or Stored for content in this cluster. Required.", [
          "Image",
          "Stored"
        ]),
        image: object4(
          "An artifact made by lading push. Required for the type Image, and left out for any other.",
          {
            ref: text2(
              "The artifact by digest, as HOST[:PORT]/PATH@sha256:DIGEST with a lower-case path and digest. Required, and up to 447 characters.",
              447,
              {
                pattern: `^${HOST}${REPOSITORY}@${DIGEST}$`
              }
            ),
            profile: text2(
              "The profile in the artifact, such as default. Required: up to 255 letters, digits, dashes and underscores.",
              255,
              {
                pattern: "^[-_A-Za-z0-9]+$"
              }
            )
          },
          ["ref", "profile"]
        ),
        stored: object4(
          "Content that the CLI put in the lading-system namespace. Required for the type Stored, and left out for any other.",
          { digest: digest2("The digest of the content. Required.") },
          ["digest"]
        ),
        needs: componentNames(
          `1 to ${STACK_LIMITS.components} components that must be ready before this one is installed. Without it, it waits for none.`
        )
      },
      ["type"],
      rules([
        "has(self.image) == (self.type == 'Image') && has(self.stored) == (self.type == 'Stored')",
        "the type Image takes image, the type Stored takes stored, and neither takes the other"
      ])
    );
    APPEND_ONLY = "an unmanaged CRD cannot be taken back, since its new owner may have changed it in ways that an apply would undo";
    spec = object4("What should be installed, and how the controller treats it. Without it, nothing is installed.", {
      ...inputs({ "x-kubernetes-list-type": "set", ...rules(["oldSelf.all(name, name in self)", APPEND_ONLY]) }),
      environment: text2(
        "The environment of lading.yaml that this cluster is: a DNS label of up to 63 characters. The CLI refuses a run for any other. Without it, the CLI refuses a run that names one.",
        63,
        {
          pattern: `^${LABEL}$`
        }
      ),
      paused: {
        type: "boolean",
        description: "While true, the controller writes none of the Stack's objects. Without it, the Stack is not paused."
      },
      driftPolicy: choice(
        "What the controller does when someone changes an object: Repair or Report. Without it, Repair.",
        ["Repair", "Report"]
      ),
      deletionPolicy: choice(
        "What the controller does with the objects when the Stack is deleted: Orphan leaves them, and Delete removes those that hold no data. Without it, Orphan.",
        ["Orphan", "Delete"]
      ),
      approvals: list(
        `1 to ${STACK_LIMITS.approvals} consents, each for one content. Without it, a revision that needs a consent stalls.`,
        STACK_LIMITS.approvals,
        object4(
          "One consent, which has at least a contentID and its kind.",
          {
            contentID: contentID("The contentID of the revision that this is for."),
            consent: choice(
              "What is consented to, as by the CLI's flag of that name: Adopt, ForceConflicts, AllowBreaking, DeleteData, Orphan or NoHooks. Required.",
              Object.values(CONSENTS).map(({ approval }) => approval)
            ),
            components: componentNames(
              `1 to ${STACK_LIMITS.components} components that it is limited to. Without it, it holds for all.`
            )
          },
          ["contentID", "consent"]
        )
      ),
      imagePullSecrets: list(
        "1 to 16 Secrets in lading-system with credentials for the components' registries. Without it, only the credentials of whoever runs the steps are used.",
        16,
        object4(
          "One Secret, by its name.",
          {
            name: text2(
              "The name of a Secret of the type kubernetes.io/dockerconfigjson. Required, and up to 253 characters.",
              253
            )
          },
          ["name"]
        )
      )
    });
    revision = object4(
      "The inputs as they were when this content was first rendered. It cannot be changed, only removed.",
      {
        name: text2("Unique in the list. Required, and 1 to 255 characters.", 255),
        revision: count("Unique in the list, and higher than that of every revision before it. Required, and at least 1."),
        contentID: contentID("Covers the rendered objects, their order and the unmanaged CRDs, but no name or version."),
        ...inputs({}),
        index: digest2(
          "The digest of the stored index of its rendered objects. Without it, the revision can be neither installed nor rolled back to."
        ),
        created: text2("When it was made, in RFC 3339 and up to 64 characters. Without it, the time is not known.", 64),
        rollbackTo: count("The number, at least 1, of the revision that it went back to. Without it, it is no rollback.")
      },
      ["name", "revision", "contentID"],
      { "x-kubernetes-map-type": "atomic" }
    );
    condition = object4(
      "One aspect of the Stack's state, with at least a type and a status.",
      {
        type: text2("Ready, Reconciling or Stalled. Required, and up to 316 characters.", 316),
        status: choice("True, False or Unknown. Required.", ["True", "False", "Unknown"]),
        reason: text2("The cause as one word, of up to 1024 characters. Without it, none is given.", 1024),
        message: text2("The cause for people, in up to 32768 characters. Without it, none is given.", 32768, {
          minLength: 0
        }),
        observedGeneration: count("The generation, at least 1, that it speaks of. Without it, that is not known."),
        lastTransitionTime: {
          type: "string",
          format: "date-time",
          description: "When the status last changed, in RFC 3339. Without it, that is not known."
        }
      },
      ["type", "status"]
    );
    status = object4(
      "What has been rendered and installed. Without it, nobody has acted on the Stack yet. Once set it cannot be removed.",
      {
        revisions: list(
          `1 to ${STACK_LIMITS.revisions} revisions, oldest first, written by the revision step. Without it, the spec has never been rendered.`,
          STACK_LIMITS.revisions,
          revision,
          rules(
            ["self.all(a, self.filter(b, b.name == a.name).size() == 1)", "two revisions have the same name"],
            ["self.all(a, self.filter(b, b.revision == a.revision).size() == 1)", "two revisions have the same number"],
            [
              "self.all(now, oldSelf.all(was, was.name != now.name || was == now))",
              "a revision cannot be changed, only removed"
            ],
            [
              "self.all(now, oldSelf.all(was, was.revision < now.revision) || oldSelf.exists(was, was.name == now.name))",
              "a new revision needs a higher number than every earlier one"
            ]
          )
        ),
        desiredRevision: text2(
          "The name, of up to 255 characters, of the revision with the highest number. It is left out only while there are no revisions.",
          255
        ),
        currentRevision: text2(
          "The name, of up to 255 characters, of the last revision that was fully applied, written by the install step. Without it, none has been.",
          255
        ),
        observedRevisionGeneration: count(
          "The generation that the revision step last saw: at least 1, and below 2^53. It never decreases, and cannot be removed. Without it, that step has not run.",
          rules(["self >= oldSelf", "the generation that the revision step saw cannot go down"])
        ),
        observedGeneration: count(
          "The generation, at least 1, that the conditions speak of. Without it, there are none yet."
        ),
        conditions: list(
          "1 to 16 conditions, each type once, as kstatus reads them. Without it, the install step has not run.",
          16,
          condition,
          keyedBy("type")
        )
      },
      [],
      rules(
        [
          "has(self.revisions) ? has(self.desiredRevision) && self.revisions.exists(top, top.name == self.desiredRevision && !self.revisions.exists(other, other.revision > top.revision)) : !has(self.desiredRevision)",
          "desiredRevision has to name the revision with the highest number"
        ],
        [
          "!has(self.currentRevision) || has(self.revisions) && self.revisions.exists(one, one.name == self.currentRevision)",
          "currentRevision has to name a revision in the list"
        ],
        [
          "has(self.observedRevisionGeneration) || !has(oldSelf.observedRevisionGeneration)",
          "observedRevisionGeneration cannot be removed"
        ]
      )
    );
    listsUnmanaged = (root) => `(has(${root}.spec) && has(${root}.spec.unmanagedCustomResourceDefinitions))`;
    column = (name, jsonPath, more = {}) => ({ name, type: "string", jsonPath, ...more });
    STACK_CRD = {
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: {
        name: "stacks.lading.dev",
        labels: { "applyset.kubernetes.io/is-parent-type": "true" },
        annotations: { [SCHEMA_VERSION_ANNOTATION]: `${SCHEMA_VERSION}` }
      },
      spec: {
        group: "lading.dev",
        scope: "Cluster",
        names: { kind: "Stack", plural: "stacks", singular: "stack", listKind: "StackList" },
        versions: [
          {
            name: "v1alpha1",
            served: true,
            storage: true,
            subresources: { status: {} },
            additionalPrinterColumns: [
              column("Ready", '.status.conditions[?(@.type=="Ready")].status'),
              column("Reason", '.status.conditions[?(@.type=="Ready")].reason'),
              column("Current", ".status.currentRevision"),
              column("Desired", ".status.desiredRevision"),
              column("Environment", ".spec.environment", { priority: 1 }),
              column("Message", '.status.conditions[?(@.type=="Ready")].message', { priority: 1 }),
              column("Age", ".metadata.creationTimestamp", { type: "date" })
            ],
            schema: {
              openAPIV3Schema: object4(
                "The operators of one project in this cluster. Its name is a DNS label. The right to write a Stack equals cluster admin.",
                {
                  metadata: {
                    type: "object",
                    properties: { name: { type: "string", maxLength: 63, pattern: `^${LABEL}$` } }
                  },
                  spec,
                  status
                },
                [],
                rules(
                  [`${listsUnmanaged("self")} || !${listsUnmanaged("oldSelf")}`, APPEND_ONLY],
                  ["has(self.status) || !has(oldSelf.status)", "the status cannot be removed"]
                )
              )
            }
          }
        ]
      }
    };
  }
});

// src/stack/api/stack.ts
var init_stack = __esm({
  "src/stack/api/stack.ts"() {
    "use strict";
    init_errors();
    init_ownership();
    init_api_error();
    init_discovery();
    init_resources();
  }
});

// src/stack/api/spec.ts
var KIB, MAX_INPUTS_BYTES;
var init_spec = __esm({
  "src/stack/api/spec.ts"() {
    "use strict";
    init_collections();
    init_errors();
    init_json();
    init_text();
    init_definition();
    init_stack();
    KIB = 1024;
    MAX_INPUTS_BYTES = 450 * KIB;
  }
});

// src/install/policy/guard.ts
var init_guard = __esm({
  "src/install/policy/guard.ts"() {
    "use strict";
    init_retry();
    init_errors();
    init_api_error();
    init_resources();
    init_object();
    init_object_errors();
    init_ownership();
    init_assess();
    init_owner_graph();
  }
});

// src/stack/storage/content.ts
var CHUNK_BYTES, GRACE_MILLISECONDS;
var init_content = __esm({
  "src/stack/storage/content.ts"() {
    "use strict";
    init_concurrency();
    init_collections();
    init_digest();
    init_errors();
    init_json();
    init_limits();
    init_ownership();
    init_guard();
    init_api_error();
    init_resources();
    init_stack();
    CHUNK_BYTES = 960 * 1024;
    GRACE_MILLISECONDS = 10 * 6e4;
  }
});

// src/stack/records/revisions.ts
var init_revisions = __esm({
  "src/stack/records/revisions.ts"() {
    "use strict";
    init_collections();
    init_text();
    init_object_errors();
    init_ownership();
  }
});

// src/stack/records/unknown.ts
var LOST_CONTENT;
var init_unknown = __esm({
  "src/stack/records/unknown.ts"() {
    "use strict";
    LOST_CONTENT = `sha256:${"0".repeat(64)}`;
  }
});

// src/render/model.ts
var init_model2 = __esm({
  "src/render/model.ts"() {
    "use strict";
    init_object();
  }
});

// src/stack/storage/revision-encoding.ts
var init_revision_encoding = __esm({
  "src/stack/storage/revision-encoding.ts"() {
    "use strict";
    init_collections();
    init_digest();
    init_json();
    init_newer_format();
    init_hooks();
    init_component();
    init_format_version();
    init_settings();
    init_model2();
  }
});

// src/stack/storage/revision-content.ts
var init_revision_content = __esm({
  "src/stack/storage/revision-content.ts"() {
    "use strict";
    init_collections();
    init_errors();
    init_spec();
    init_stack();
    init_content();
    init_revision_encoding();
    init_revision_encoding();
  }
});

// src/stack/storage/components.ts
var init_components = __esm({
  "src/stack/storage/components.ts"() {
    "use strict";
    init_errors();
    init_json();
    init_ownership();
    init_resources();
    init_component();
    init_stack();
    init_content();
    init_revision_content();
  }
});

// src/stack/api/conditions.ts
var init_conditions = __esm({
  "src/stack/api/conditions.ts"() {
    "use strict";
    init_json();
    init_text();
    init_resources();
    init_stack();
  }
});

// src/values/adopted-configuration.ts
var init_adopted_configuration = __esm({
  "src/values/adopted-configuration.ts"() {
    "use strict";
    init_collections();
    init_json();
    init_object();
  }
});

// src/values/live-reader.ts
var init_live_reader = __esm({
  "src/values/live-reader.ts"() {
    "use strict";
    init_concurrency();
    init_collections();
    init_discovery();
    init_resources();
  }
});

// src/stack/api/apply-set.ts
var init_apply_set = __esm({
  "src/stack/api/apply-set.ts"() {
    "use strict";
    init_collections();
    init_json();
    init_version();
    init_resources();
    init_object();
    init_conditions();
    init_stack();
  }
});

// src/render/transforms/check-identities.ts
var init_check_identities = __esm({
  "src/render/transforms/check-identities.ts"() {
    "use strict";
    init_errors();
    init_object();
  }
});

// src/render/transforms/check-object-count.ts
var init_check_object_count = __esm({
  "src/render/transforms/check-object-count.ts"() {
    "use strict";
    init_errors();
    init_limits();
  }
});

// src/render/needs-order.ts
var init_needs_order = __esm({
  "src/render/needs-order.ts"() {
    "use strict";
    init_topological();
  }
});

// src/render/transforms/collect-kinds.ts
var init_collect_kinds = __esm({
  "src/render/transforms/collect-kinds.ts"() {
    "use strict";
    init_kinds();
    init_needs_order();
  }
});

// src/schema/crd.ts
var SIZE_LIMITS;
var init_crd = __esm({
  "src/schema/crd.ts"() {
    "use strict";
    init_json();
    init_keywords();
    SIZE_LIMITS = [
      "minLength",
      "maxLength",
      "minItems",
      "maxItems",
      "minProperties",
      "maxProperties"
    ];
  }
});

// src/schema/validate/decode.ts
var init_decode = __esm({
  "src/schema/validate/decode.ts"() {
    "use strict";
    init_json();
    init_crd();
  }
});

// src/render/transforms/fit-to-kept-crds.ts
var init_fit_to_kept_crds = __esm({
  "src/render/transforms/fit-to-kept-crds.ts"() {
    "use strict";
    init_errors();
    init_json();
    init_text();
    init_kinds();
    init_object();
    init_crd();
    init_decode();
    init_model2();
  }
});

// src/render/transforms/hooks.ts
var init_hooks2 = __esm({
  "src/render/transforms/hooks.ts"() {
    "use strict";
    init_hooks();
    init_object();
  }
});

// src/render/transforms/implied-namespaces.ts
var init_implied_namespaces = __esm({
  "src/render/transforms/implied-namespaces.ts"() {
    "use strict";
    init_collections();
    init_model2();
    init_needs_order();
  }
});

// src/render/transforms/merge-duplicates.ts
var init_merge_duplicates = __esm({
  "src/render/transforms/merge-duplicates.ts"() {
    "use strict";
    init_collections();
    init_errors();
    init_json();
    init_needs_order();
  }
});

// src/schema/references.ts
var PRESERVE, INT_OR_STRING, COPIED_KEYWORDS;
var init_references = __esm({
  "src/schema/references.ts"() {
    "use strict";
    init_errors();
    init_json();
    init_limits();
    init_crd();
    PRESERVE = "x-kubernetes-preserve-unknown-fields";
    INT_OR_STRING = "x-kubernetes-int-or-string";
    COPIED_KEYWORDS = [
      "description",
      "default",
      "enum",
      "format",
      "pattern",
      "nullable",
      "deprecated",
      "required",
      "multipleOf",
      "minimum",
      "maximum",
      ...SIZE_LIMITS,
      PRESERVE,
      INT_OR_STRING,
      "x-kubernetes-list-type",
      "x-kubernetes-list-map-keys",
      "x-kubernetes-map-type"
    ];
  }
});

// src/schema/repair/fill.ts
var init_fill = __esm({
  "src/schema/repair/fill.ts"() {
    "use strict";
    init_collections();
    init_errors();
    init_json();
    init_references();
  }
});

// src/schema/repair/inline-references.ts
var init_inline_references = __esm({
  "src/schema/repair/inline-references.ts"() {
    "use strict";
    init_errors();
    init_json();
    init_limits();
    init_references();
  }
});

// src/schema/repair/repair.ts
var init_repair = __esm({
  "src/schema/repair/repair.ts"() {
    "use strict";
    init_collections();
    init_json();
    init_text();
    init_object();
    init_references();
    init_structural();
    init_inline_references();
  }
});

// src/render/transforms/repair.ts
var init_repair2 = __esm({
  "src/render/transforms/repair.ts"() {
    "use strict";
    init_fill();
    init_repair();
  }
});

// src/render/transforms/revision.ts
var init_revision = __esm({
  "src/render/transforms/revision.ts"() {
    "use strict";
    init_digest();
    init_json();
    init_release_forms();
    init_model2();
  }
});

// src/render/transforms/scope.ts
var init_scope = __esm({
  "src/render/transforms/scope.ts"() {
    "use strict";
    init_kinds();
    init_object();
    init_model2();
  }
});

// src/render/transforms/separate-upgrades.ts
var init_separate_upgrades = __esm({
  "src/render/transforms/separate-upgrades.ts"() {
    "use strict";
  }
});

// src/manifest/expression.ts
var init_expression = __esm({
  "src/manifest/expression.ts"() {
    "use strict";
    init_selector();
  }
});

// src/manifest/substitute.ts
var TOKEN;
var init_substitute = __esm({
  "src/manifest/substitute.ts"() {
    "use strict";
    init_collections();
    init_errors();
    init_text();
    init_expression();
    init_read();
    init_scalars();
    init_selector();
    init_yaml();
    TOKEN = new RegExp(`${MARK}(\\d+)${MARK}`, "g");
  }
});

// src/render/transforms/substitute.ts
var init_substitute2 = __esm({
  "src/render/transforms/substitute.ts"() {
    "use strict";
    init_read();
    init_release_forms();
    init_substitute();
    init_model2();
  }
});

// src/render/transforms/warn-of-empty-operators.ts
var init_warn_of_empty_operators = __esm({
  "src/render/transforms/warn-of-empty-operators.ts"() {
    "use strict";
  }
});

// src/render/pipeline.ts
var init_pipeline = __esm({
  "src/render/pipeline.ts"() {
    "use strict";
    init_events();
    init_check_identities();
    init_check_object_count();
    init_collect_kinds();
    init_fit_to_kept_crds();
    init_hooks2();
    init_implied_namespaces();
    init_merge_duplicates();
    init_repair2();
    init_revision();
    init_scope();
    init_separate_upgrades();
    init_substitute2();
    init_warn_of_empty_operators();
  }
});

// src/tools/scratch.ts
var init_scratch = __esm({
  "src/tools/scratch.ts"() {
    "use strict";
  }
});

// src/http/exchange.ts
var init_exchange = __esm({
  "src/http/exchange.ts"() {
    "use strict";
    init_collections();
    init_version();
    init_certificates();
    init_pool();
    init_proxy();
  }
});

// src/http/retries.ts
var init_retries = __esm({
  "src/http/retries.ts"() {
    "use strict";
    init_deadline();
    init_errors();
    init_address();
    init_exchange();
    init_failures();
    init_github();
    init_timeouts();
  }
});

// src/http/request.ts
var init_request = __esm({
  "src/http/request.ts"() {
    "use strict";
    init_errors();
    init_limits();
    init_address();
    init_credentials();
    init_retries();
  }
});

// src/http/download.ts
var init_download = __esm({
  "src/http/download.ts"() {
    "use strict";
    init_errors();
    init_address();
    init_request();
  }
});

// src/tools/helm/template.ts
var init_template = __esm({
  "src/tools/helm/template.ts"() {
    "use strict";
    init_errors();
    init_text();
    init_run();
    init_scratch();
  }
});

// src/tools/helm/recipe.ts
import * as z7 from "zod";
var text4, fieldList, recipeSchema;
var init_recipe = __esm({
  "src/tools/helm/recipe.ts"() {
    "use strict";
    init_errors();
    init_json();
    init_placeholders();
    init_release_forms();
    init_output();
    init_template();
    text4 = z7.string();
    fieldList = z7.array(z7.object({ key: text4, path: z7.array(z7.union([text4, z7.number()])), text: text4 }));
    recipeSchema = z7.object({
      release: text4,
      namespace: text4,
      kubernetes: text4,
      apiVersions: z7.array(text4),
      values: z7.array(z7.object({ name: text4, text: text4 })),
      fields: fieldList,
      /** Those that only an upgrade has. */
      upgradeFields: fieldList.optional()
    });
  }
});

// src/tools/archive.ts
import { Header, Parser, Pax } from "tar";
var init_archive = __esm({
  "src/tools/archive.ts"() {
    "use strict";
    init_collections();
    init_errors();
    init_limits();
  }
});

// src/tools/helm/pack.ts
var init_pack = __esm({
  "src/tools/helm/pack.ts"() {
    "use strict";
    init_archive();
  }
});

// src/oci/reference.ts
var init_reference = __esm({
  "src/oci/reference.ts"() {
    "use strict";
    init_errors();
    init_address();
  }
});

// src/oci/challenge.ts
var init_challenge = __esm({
  "src/oci/challenge.ts"() {
    "use strict";
    init_errors();
    init_json();
    init_address();
    init_credentials();
    init_request();
    init_reference();
  }
});

// src/oci/chart-index.ts
var init_chart_index = __esm({
  "src/oci/chart-index.ts"() {
    "use strict";
    init_errors();
    init_json();
    init_text();
    init_reference();
  }
});

// src/oci/content.ts
var MANIFEST, ACCEPTED, MANIFEST_BYTES;
var init_content2 = __esm({
  "src/oci/content.ts"() {
    "use strict";
    init_digest();
    init_errors();
    init_json();
    init_challenge();
    init_chart_index();
    init_reference();
    MANIFEST = "application/vnd.oci.image.manifest.v1+json";
    ACCEPTED = [
      MANIFEST,
      "application/vnd.oci.image.index.v1+json",
      "application/vnd.docker.distribution.manifest.v2+json",
      "application/vnd.docker.distribution.manifest.list.v2+json"
    ].join(", ");
    MANIFEST_BYTES = 4 * 2 ** 20;
  }
});

// src/tools/helm/config.ts
var init_config = __esm({
  "src/tools/helm/config.ts"() {
    "use strict";
  }
});

// src/oci/login.ts
var init_login = __esm({
  "src/oci/login.ts"() {
    "use strict";
    init_deadline();
    init_collections();
    init_errors();
    init_json();
    init_encoding();
    init_text();
    init_timeouts();
    init_selector();
    init_config();
    init_run();
    init_reference();
  }
});

// src/oci/repository.ts
var init_repository = __esm({
  "src/oci/repository.ts"() {
    "use strict";
    init_collections();
    init_errors();
    init_json();
    init_text();
    init_request();
    init_challenge();
    init_login();
    init_reference();
  }
});

// src/sources/artifact.ts
var init_artifact = __esm({
  "src/sources/artifact.ts"() {
    "use strict";
    init_errors();
    init_json();
    init_content2();
    init_reference();
    init_repository();
    init_component();
  }
});

// test/parity/allowed.ts
init_json();
init_object();

// test/parity/fields.ts
init_collections();
init_json();
var fieldKey = (id, path) => `${id} ${formatPath(path)}`;
var PEM = /-----BEGIN ([A-Z ]+)-----[^-]+-----END [A-Z ]+-----/g;
var WORD = /[\w+/=.$-]+/g;
function readable(value) {
  const decoded = Buffer.from(String(value), "base64");
  const isEncoded = decoded.toString("base64") === value && /^[\s -~]{8,}$/.test(decoded.toString("latin1"));
  return (isEncoded ? decoded.toString() : String(value)).replace(PEM, "<$1>");
}
var patternOf = (value, constant) => readable(value).replace(WORD, (word) => constant.includes(word) ? word : "*");

// test/parity/record.ts
init_concurrency();
init_deadline();
init_json();
init_resources();
init_kinds();
init_object();

// test/support/cluster.ts
init_collections();

// src/kube/connect.ts
init_errors();
init_text();

// src/kube/cluster.ts
init_deadline();
init_collections();
init_errors();
init_json();
init_version();
init_failures();
init_pool();
init_proxy();
init_timeouts();
init_api_error();

// src/kube/credentials.ts
init_deadline();
init_json();
init_kubeconfig();

// src/kube/connect.ts
init_kubeconfig();

// test/support/cluster.ts
init_yaml();

// src/sandbox/sandbox.ts
init_errors();
init_rules();
init_launch();
init_protocol();

// test/support/cluster.ts
init_protocol();
init_programs();
init_run();

// test/support/files.ts
init_yaml();
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
var base = mkdtempSync(join(tmpdir(), "lading-test-"));
process.on("exit", () => rmSync(base, { recursive: true, force: true }));

// src/sources/helm/apis.ts
init_collections();
init_json();
init_kinds();
init_object();

// test/parity/helm.ts
init_catalog();
init_output();
init_programs();
init_run();
var [KUBERNETES] = KUBERNETES_PINS;

// test/parity/observer.ts
init_concurrency();
init_deadline();
init_retry();
init_api_error();
init_resources();
init_stored_types();
init_object();

// test/parity/tools.ts
init_errors();
init_discovery();
init_resources();
init_object();

// src/project/workspace.ts
init_collections();
init_errors();
init_json();
init_encoding();
init_kinds();
init_release_forms();
init_component();

// src/project/config/config.ts
init_collections();
init_errors();
init_json();
init_text();

// src/project/files/local-files.ts
init_collections();
init_digest();
init_errors();
init_limits();
init_encoding();

// src/project/files/lock.ts
init_digest();
init_errors();
init_json();
init_newer_format();
init_encoding();
init_text();
init_format_version();
import * as z4 from "zod";

// src/project/files/read.ts
init_errors();
init_limits();
init_encoding();

// src/project/files/lock.ts
var LOCK_VERSION = 1;
var digest = z4.string().regex(/^[0-9a-f]{64}$/, "expected a SHA-256");
var innerPath = z4.string().refine((path) => !/[\\:\p{Cc}]/u.test(path) && path.split("/").every((part) => !/^(\.{0,2}|\.git)$/i.test(part)), {
  message: "expected a path inside the project"
});
var writtenFile = z4.object({ path: innerPath, sha256: digest });
var copyFiles = z4.array(
  writtenFile.extend({ role: z4.enum(["schemas", "chart", "render", "notes"]).optional() })
);
var lockedCopy = z4.object({
  /** The copy's `CopyInputs`. */
  inputs: z4.record(z4.string(), z4.unknown()),
  /** What was read from upstream. */
  downloads: z4.array(z4.object({ url: z4.string(), sha256: digest })).optional(),
  /** What was read from the user's own files. */
  localFiles: z4.array(z4.object({ path: z4.string(), sha256: digest })).optional(),
  /** What the inputs resolved to: a commit, an artifact's digest, Helm's version. */
  resolved: z4.record(z4.string(), z4.string()).optional(),
  files: copyFiles
});
var lockedCapture = z4.object({
  /** The operator's version when it was captured, or Kubernetes' for the built-in kinds. */
  version: z4.string(),
  groups: z4.array(z4.string()),
  /** Whether each captured kind has a namespace, and its plural, by `Kind.group`. */
  kinds: z4.record(z4.string(), z4.object({ plural: z4.string(), namespaced: z4.boolean() })),
  files: z4.array(writtenFile)
});
var lockedGenerated = z4.object({
  environment: z4.string().optional(),
  /** By CRD and then by served version: a digest of what the code says about it. */
  crds: z4.record(z4.string(), z4.record(z4.string(), digest)),
  files: z4.array(writtenFile)
});
var lockSchema = z4.object({
  lockVersion: z4.int().min(LOCK_VERSION),
  /** By operator, and then by the name of the copy's folder. */
  operators: z4.record(z4.string(), z4.record(z4.string(), lockedCopy)),
  /** By `<operator>/<version>`, where the built-in kinds are the operator `_builtin`. */
  captures: z4.record(z4.string(), lockedCapture).optional(),
  generated: lockedGenerated.optional()
});

// src/project/config/errors.ts
init_errors();
init_json();
init_text();

// src/project/config/schema.ts
init_settings();
init_common_schemas();
import * as z5 from "zod";
var operatorName = dnsLabel("an operator's name");
var environmentName = dnsLabel("an environment's name");
var version = text.regex(
  /^[A-Za-z0-9][\w.+-]{0,127}$/,
  "a version starts with a letter or digit, and holds only those and . _ + -"
);
var kubernetes2 = text.regex(/^v?1\.\d+(\.\d+)?$/, "expected a Kubernetes version such as 1.34.3");
var oneOrMore = z5.union([nonEmpty, z5.array(nonEmpty).min(1)]);
var helm = z5.strictObject({
  repo: nonEmpty.optional().describe("A chart repository, or `oci://\u2026`. Leave it out for a local chart."),
  chart: nonEmpty.describe("The chart's name, or the path of a local folder or archive."),
  release: dnsLabel("a release name").optional().describe("The release name. Defaults to the operator's name."),
  values: z5.record(text, z5.unknown()).optional().describe("Values, merged over those from `valuesFiles`."),
  valuesFiles: z5.array(nonEmpty).optional().describe("Files of values. Later ones win."),
  apiVersions: z5.array(nonEmpty).optional().describe("APIs that the chart is told exist, beside the built-in ones.")
});
var git = z5.strictObject({
  repo: nonEmpty.describe("The repository's URL."),
  ref: nonEmpty.optional().describe("A tag or a commit. Defaults to the version."),
  path: oneOrMore.optional().describe("Files or folders in the repository, or one kustomization. Defaults to its root.")
});
var oci = z5.strictObject({
  ref: nonEmpty.describe("An artifact made by `lading push`, by tag or digest."),
  profile: nonEmpty.optional().describe("The profile in it. Defaults to `default`.")
});
var sourceKeys = {
  urls: z5.array(nonEmpty).min(1).optional().describe("Manifest files to download, in order."),
  path: oneOrMore.optional().describe("A local file, a folder (recursive, sorted) or a list of them."),
  helm: helm.optional().describe("A Helm chart."),
  kustomize: nonEmpty.optional().describe("A local folder with a kustomization."),
  git: git.optional().describe("Manifests or a kustomization in a git repository."),
  oci: oci.optional().describe("An OCI artifact."),
  package: nonEmpty.optional().describe("A package made by `lading pack`: an installed name, a folder or a tarball.")
};
var patch = z5.strictObject({
  patch: nonEmpty.optional().describe("A strategic merge patch or a JSON patch, as YAML text."),
  path: nonEmpty.optional().describe("A file that holds the patch."),
  target: z5.strictObject({
    group: text.optional().describe("Their API group."),
    version: text.optional().describe("Their API version, without the group."),
    kind: text.optional().describe("Their kind."),
    name: text.optional().describe("Their name, or a regular expression for it."),
    namespace: text.optional().describe("Their namespace."),
    labelSelector: text.optional().describe("A selector of labels, such as `app=web`."),
    annotationSelector: text.optional().describe("The same, of annotations.")
  }).optional().describe("The objects to patch, as in kustomize.")
});
var editKeys = {
  exclude: z5.array(selector).optional().describe("Objects to leave out when pulling."),
  patches: z5.array(patch).optional().describe("Changes to make when pulling, in kustomize's format."),
  schemas: nonEmpty.optional().describe("Upstream's JSON Schema (a path or URL), which fills gaps in its CRDs.")
};
var operator = z5.strictObject({
  version: version.optional().describe("The version to install. Optional for a local source."),
  alsoVendor: z5.array(z5.union([version, z5.strictObject({ version, ...sourceKeys, ...editKeys })])).optional().describe("More versions to vendor. An entry may be a map with `version` and its own source."),
  hold: nonEmpty.optional().describe("Why `lading update` must leave this version alone."),
  enabled: z5.boolean().optional().describe("`false` leaves the operator out."),
  needs: z5.array(operatorName).optional().describe("Operators that must be ready first."),
  ...sourceKeys,
  ...editKeys,
  ...settingKeys,
  allowPrivateKeys: z5.array(selector).optional().describe("Objects that may be vendored with a private key in them."),
  volatile: z5.boolean().optional().describe("The chart makes secrets when rendered: make them at install time.")
});
var operatorOverride = operator.extend({
  helm: helm.partial().optional(),
  git: git.partial().optional(),
  oci: oci.partial().optional()
});
var overridable = {
  kubernetes: kubernetes2.optional().describe("What charts are rendered for and the sandbox runs."),
  substitutions: z5.record(
    text.regex(/^[A-Za-z_]\w{0,254}$/, "a variable's name holds letters, digits and _, and starts with no digit"),
    text.max(4096)
  ).optional().describe("Values for operators with `substitute`. They are stored in the cluster and are not secret."),
  unmanagedCRDs: z5.array(text.regex(/^[a-z0-9-]+(\.[a-z0-9-]+){2,}$/, "expected a CRD's name, such as clusters.cluster.x-k8s.io")).optional().describe("CRDs that someone else owns. Once applied, an entry cannot be removed.")
};
var environment = z5.strictObject({
  context: nonEmpty.optional().describe("The kubeconfig context of this environment's cluster."),
  operators: z5.record(operatorName, operatorOverride).optional().describe("Merged over the operators above."),
  ...overridable
});
var configSchema = z5.strictObject({
  name: dnsLabel("the Stack's name").describe("The Stack's name in a cluster."),
  operators: z5.record(operatorName, operator).optional().describe("The operators, by name."),
  ...overridable,
  environments: z5.record(environmentName, environment).optional().describe("Overrides, chosen with `--env`."),
  vendorDir: nonEmpty.optional().describe("The folder for vendored files. Defaults to `vendored`."),
  generate: z5.strictObject({ out: nonEmpty.describe("The folder for the generated code.") }).optional().describe("Generate types and a client on every pull.")
});
var SOURCE_KEYS = Object.keys(sourceKeys);

// src/project/config/operator.ts
init_errors();
init_json();
init_settings();
init_common_schemas();

// src/project/config/file.ts
init_errors();
init_json();
init_limits();
init_yaml();
import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from "yaml";

// src/project/copies.ts
init_collections();
init_json();
init_address();

// src/project/files/transaction.ts
init_digest();
init_errors();
init_file_lock();
init_folders2();
import * as z6 from "zod";
var journalSchema = z6.array(z6.object({ path: innerPath, written: z6.string().optional() }));

// src/project/workspace.ts
init_format_version();
init_settings();

// src/operations/plan.ts
init_events();

// src/install/order/mermaid.ts
init_collections();
init_text();
init_topological();
init_workloads();

// src/install/order/graph.ts
init_collections();
init_topological();

// src/install/plan/plan.ts
init_concurrency();
init_collections();
init_object();
init_crds();
init_inventory();
init_model();

// src/install/order/edges.ts
init_collections();
init_errors();
init_json();
init_kinds();
init_object();
init_crds();
init_model();

// src/install/readiness/rules.ts
init_json();
init_kinds();
init_object();

// src/install/storage-classes.ts
init_json();
init_object();
init_workloads();

// src/install/order/edges.ts
init_workloads();

// src/install/order/webhooks.ts
init_json();
init_kinds();
init_object();
init_selector();
init_crds();
init_workloads();

// src/install/plan/plan.ts
init_contents();

// src/install/policy/gate.ts
init_collections();
init_errors();
init_text();
init_consents();

// src/install/plan/plan.ts
init_resource_types();

// src/install/plan/context.ts
init_crds();
init_model();
init_assess();
init_consents();
init_owner_graph();

// src/install/plan/hooks/account-risks.ts
init_collections();
init_errors();
init_text();
init_resources();
init_object();

// src/install/policy/hook-accounts.ts
init_collections();
init_errors();
init_json();
init_api_error();
init_resources();
init_object();
init_object_errors();
init_workloads();

// src/install/policy/rbac.ts
init_json();
init_selector();

// src/install/policy/hook-data.ts
init_collections();
init_errors();
init_resources();
init_stored_types();
init_object();
init_ownership();
init_contents();
init_user_data();

// src/install/plan/model.ts
init_json();
init_object();
init_inventory();
init_model();

// src/install/plan/hooks/crds.ts
init_hooks();
init_object();
init_object_errors();

// src/install/plan/hooks/objects.ts
init_errors();
init_resources();
init_object();
init_object_errors();
init_ownership();
init_assess();
init_user_data();
init_resource_types();
init_workloads();

// src/install/plan/object/local-checks.ts
init_errors();
init_json();
init_object();
init_structural();
init_repeated_variables();
init_crds();
init_object_errors();
init_workloads();

// src/install/plan/object/object.ts
init_json();
init_api_error();
init_resources();
init_object();
init_last_applied();
init_crds();
init_inventory();
init_model();
init_object_errors();
init_ownership();
init_resource_types();

// src/install/plan/prefetch.ts
init_collections();
init_resources();
init_kinds();
init_object();
init_ownership();

// src/install/plan/object/crd.ts
init_collections();
init_errors();
init_json();
init_text();
init_resources();
init_field_sets();
init_takeover();
init_crds();
init_object_errors();
init_ownership();
init_assess();

// src/install/plan/object/dry-run.ts
init_errors();
init_json();
init_api_error();
init_resources();
init_placeholders();
init_body();

// src/install/apply/conflicts.ts
init_errors();
init_json();
init_text();
init_api_error();
init_resources();
init_object();
init_object_errors();
init_ownership();
init_consents();
init_contents();
init_user_data();
init_field_path();
init_last_applied();
init_others_fields();
init_takeover();

// src/install/plan/object/dry-run.ts
init_field_sets();
init_last_applied();
init_takeover();
init_object_errors();
init_ownership();

// src/install/policy/scaling.ts
init_errors();
init_json();

// src/install/plan/object/dry-run.ts
init_resource_types();

// src/install/plan/prune/exclusive.ts
init_collections();
init_errors();
init_json();
init_object();
init_field_path();
init_workloads();
var valuesAt = (object7, field) => locate(object7, field).map((path) => valueAt(object7, ...path));
var named = (label, field) => (object7) => valuesAt(object7, field).flatMap((value) => value && value !== "None" ? `${label} ${value}` : []);
var hostPorts = (workload) => containersOf(workload).flatMap((container) => listAt(container, "ports")).flatMap((port) => {
  const onHost = valueAt(podTemplate(workload), "spec", "hostNetwork") ? valueAt(port, "containerPort") : void 0;
  const number2 = valueAt(port, "hostPort") || onHost;
  return number2 ? `the host port ${number2}/${valueAt(port, "protocol") ?? "TCP"}` : [];
});
var routes = (ingress) => listAt(ingress, "spec", "rules").flatMap(
  (rule) => listAt(rule, "http", "paths").map(
    (path) => `the route ${textAt(rule, "host") ?? "*"}${textAt(path, "path") ?? "/"}`
  )
);
var EXCLUSIVES = {
  Service: [
    named("the node port", "spec.ports[*].nodePort"),
    named("the node port", "spec.healthCheckNodePort"),
    named("the cluster IP", "spec.clusterIP"),
    named("the cluster IP", "spec.clusterIPs[*]"),
    named("the load balancer IP", "spec.loadBalancerIP")
  ],
  "PriorityClass.scheduling.k8s.io": [(object7) => object7.globalDefault ? ["the role of default PriorityClass"] : []],
  "Ingress.networking.k8s.io": [routes],
  "Deployment.apps": [hostPorts],
  "StatefulSet.apps": [hostPorts],
  "DaemonSet.apps": [hostPorts]
};

// src/install/plan/object/diff.ts
init_collections();
init_json();
init_object();
init_placeholders();
init_release_forms();
init_body();
init_ownership();
var NOISE = [
  ["apiVersion"],
  ...["managedFields", "resourceVersion", "generation", "uid", "creationTimestamp"].map((key) => ["metadata", key]),
  ["metadata", "annotations", LAST_APPLIED],
  ["metadata", "annotations", KEPT_CHECKSUM_ANNOTATION],
  ["metadata", "annotations", KEPT_REVISION_ANNOTATION],
  ["metadata", "labels", PART_OF]
];

// src/install/plan/object/immutable.ts
init_errors();
init_json();
init_api_error();
init_resources();
init_object();
init_field_path();
init_object_errors();
init_contents();
init_user_data();
init_resource_types();

// src/install/plan/object/leftovers.ts
init_concurrency();
init_collections();
init_errors();
init_json();
init_text();
init_api_error();
init_resources();
init_kinds();
init_object();
init_field_path();
init_field_sets();
init_others_fields();
init_crds();
init_model();
init_object_errors();
init_resource_types();

// src/install/plan/object/crd-defaults.ts
init_json();
init_object();
init_body();
init_field_sets();
init_crds();

// src/install/plan/object/touched-resources.ts
init_collections();
init_api_error();
init_resources();
init_object();
init_field_sets();
init_crds();
init_contents();

// src/install/plan/hooks/phases.ts
init_errors();
init_inventory();
init_model();
init_consents();

// src/install/plan/hooks/order.ts
init_collections();
var KIND_ORDER = `PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy PodDisruptionBudget ServiceAccount
  Secret ConfigMap StorageClass PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole
  ClusterRoleBinding Role RoleBinding Service DaemonSet Pod ReplicationController ReplicaSet Deployment
  HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService MutatingWebhookConfiguration
  ValidatingWebhookConfiguration`.split(/\s+/);

// src/install/plan/hooks/unconfirmed.ts
init_errors();
init_resources();
init_inventory();
init_model();
init_object_errors();
init_resource_types();
init_workloads();

// src/install/plan/operators.ts
init_errors();
init_object();
init_inventory();
init_model();

// src/install/plan/permissions.ts
init_concurrency();
init_collections();
init_errors();
init_json();
init_api_error();
init_object();
init_crds();
init_object_errors();
init_resource_types();

// src/install/plan/prune/removals.ts
init_concurrency();
init_errors();
init_api_error();
init_resources();
init_object();
init_crds();
init_model();
init_ownership();
init_assess();
init_consents();
init_contents();
init_user_data();
init_resource_types();

// src/install/plan/prune/kinds-in-use.ts
init_concurrency();
init_errors();
init_resources();
init_object();
init_crds();
init_model();
init_consents();
init_contents();

// src/install/plan/prune/stranded-callers.ts
init_errors();
init_api_error();
init_resources();
init_object();
init_object_errors();

// src/operations/plan.ts
init_consents();

// src/pull/check.ts
init_errors();
init_json();
init_text();

// src/project/files/chart-files.ts
init_collections();
init_errors();
init_limits();

// src/project/needs.ts
init_digest();
init_topological();

// src/project/captures.ts
init_collections();
init_errors();

// src/operations/plan.ts
init_spec();

// src/stack/change/plan-id.ts
init_digest();
init_json();

// src/stack/change/prepare.ts
init_collections();
init_errors();
init_json();
init_text();
init_model();
init_object_errors();
init_consents();
init_contents();
init_api_error();

// src/stack/api/environment.ts
init_errors();

// src/stack/api/finalizer.ts
init_retry();
init_api_error();
init_resources();
init_stack();

// src/stack/api/setup.ts
init_errors();
init_ownership();

// src/install/readiness/wait.ts
init_deadline();
init_errors();
init_api_error();
init_resources();

// src/kube/watch.ts
init_deadline();
init_errors();
init_json();
init_failures();
init_timeouts();
init_api_error();
init_resources();

// src/install/readiness/diagnose.ts
init_concurrency();
init_deadline();
init_collections();
init_json();
init_text();
init_resources();
init_object();
init_workloads();
var EVENTS = builtinType("v1", "Event");

// src/stack/api/setup.ts
init_api_error();
init_resources();
init_object();

// src/stack/lease/expiry.ts
init_deadline();
init_errors();
init_json();
init_ownership();
init_guard();
init_api_error();
init_resources();

// src/stack/lease/identity.ts
init_digest();
init_process();

// src/stack/lease/expiry.ts
var LEASES = builtinType("coordination.k8s.io/v1", "Lease");

// src/stack/api/setup.ts
init_definition();
init_stack();

// src/stack/change/prepare.ts
init_spec();
init_stack();

// src/stack/records/origin.ts
init_errors();
init_text();
init_object_errors();

// src/stack/records/read.ts
init_collections();
init_json();
init_api_error();
init_resources();
init_stack();

// src/stack/storage/history.ts
init_json();

// src/stack/storage/record-secret.ts
init_json();
init_newer_format();
init_field_sets();
init_ownership();
init_resources();
init_stack();
init_content();

// src/stack/storage/inventory-store.ts
init_concurrency();
init_collections();
init_errors();
init_json();
init_ownership();
init_api_error();
init_object();

// src/stack/records/read.ts
init_revisions();

// src/stack/records/unattributed.ts
init_errors();
init_text();
init_object_errors();
init_unknown();

// src/stack/steps/planning.ts
init_collections();
init_errors();

// src/install/adoption/helm-leftovers.ts
init_collections();
init_errors();
init_text();
init_stored_types();
init_object();
init_object_errors();
init_ownership();
init_user_data();

// src/install/forms/choose.ts
init_inventory();

// src/install/forms/install-only.ts
init_concurrency();
init_json();
init_resources();
init_object();
init_field_sets();
init_inventory();
init_model();
init_ownership();
init_resource_types();

// src/stack/steps/planning.ts
init_ownership();

// src/stack/api/approvals.ts
init_collections();
init_consents();

// src/stack/steps/planning.ts
init_stack();

// src/stack/records/lost.ts
init_model();
init_contents();
init_revisions();
init_unknown();

// src/stack/storage/chart-files.ts
init_collections();
init_hooks();
init_object();
init_component();
init_components();
init_content();
init_revision_content();

// src/stack/steps/planning.ts
init_components();
init_revision_content();

// src/stack/storage/shown-losses.ts
init_retry();
init_digest();
init_json();
init_consents();
init_api_error();
init_resources();
init_stack();
init_content();

// src/stack/steps/lost-values.ts
init_collections();
init_errors();
init_text();
init_inventory();
init_model();
init_object_errors();
init_contents();

// src/install/surviving-claims.ts
init_concurrency();
init_collections();
init_json();
init_text();
init_resources();
init_object();
init_workloads();
var CLAIMS = builtinType("v1", "PersistentVolumeClaim");

// src/stack/steps/lost-values.ts
init_api_error();
init_placeholders();

// src/stack/api/request.ts
init_json();
init_text();
init_api_error();
init_resources();
init_conditions();
init_stack();

// src/stack/steps/resolve.ts
init_collections();
init_model();
init_object_errors();
init_placeholders();
init_component();

// src/values/adopted-revision.ts
init_collections();
init_json();
init_release_forms();
init_adopted_configuration();
init_live_reader();

// src/values/resolve.ts
init_collections();

// src/stack/steps/resolve.ts
init_stack();
init_components();
init_content();

// src/stack/storage/pending-values.ts
init_json();
init_guard();
init_resources();
init_stack();
init_content();

// src/stack/steps/resolve.ts
init_revision_content();

// src/stack/change/prepare.ts
init_components();
init_content();
init_revision_content();

// src/stack/change/specs/running.ts
init_collections();
init_errors();

// src/stack/change/specs/apply.ts
init_collections();
init_consents();
init_stack();
init_components();
init_revision_content();

// src/operations/plan.ts
init_components();
init_revision_content();

// src/values/redactor.ts
init_collections();
init_errors();
init_json();
init_object();

// src/operations/shared/plan-result.ts
init_model();

// src/operations/shared/with-stack.ts
init_deadline();
init_errors();
init_events();
init_api_error();
init_resources();
init_stack();

// src/operations/shared/with-cluster.ts
init_errors();

// src/operations/shared/execute-change.ts
init_errors();

// src/stack/change/commit.ts
init_errors();
init_json();
init_object_errors();
init_ownership();

// src/install/run/run.ts
init_concurrency();
init_object();
init_guard();

// src/install/run/change-set.ts
init_object();

// src/install/run/crds/tracker.ts
init_deadline();
init_collections();
init_api_error();
init_discovery();
init_crds();

// src/install/run/inventory-recorder.ts
init_collections();
init_object();
init_last_applied();
init_inventory();
init_model();

// src/install/run/removal/remove.ts
init_collections();
init_errors();
init_discovery();

// src/install/apply/managed-fields.ts
init_retry();
init_api_error();
init_resources();
init_ownership();
init_field_sets();
init_others_fields();
init_takeover();

// src/install/run/removal/remove.ts
init_crds();
init_object_errors();
init_resource_types();

// src/install/run/hooks/phase.ts
init_errors();
init_resources();
init_object_errors();
init_assess();
init_resource_types();
init_workloads();

// src/install/run/hooks/verdicts.ts
init_errors();
init_object();
init_model();
init_consents();

// src/install/run/hooks/write.ts
init_errors();
init_api_error();
init_object_errors();
init_assess();
init_resource_types();
init_workloads();

// src/install/run/crds/served.ts
init_retry();
init_errors();
init_api_error();
init_discovery();
init_object();
init_crds();
init_workloads();

// src/install/run/late-decision.ts
init_errors();
init_resources();
init_object();
init_last_applied();
init_ownership();
init_user_data();
init_resource_types();

// src/install/run/webhooks.ts
init_deadline();
init_errors();
init_json();
init_api_error();

// src/install/run/removal/delete.ts
init_errors();
init_assess();

// src/install/run/write.ts
init_retry();
init_json();
init_api_error();
init_resources();
init_object();
init_body();
init_resource_types();

// src/install/run/removal/prune-order.ts
init_collections();
init_json();
init_topological();
init_kinds();
init_object();
init_workloads();

// src/install/run/steps.ts
init_collections();
init_errors();
init_text();
init_resources();
init_model();
init_object_errors();
init_resource_types();

// src/install/run/hooks/recheck.ts
init_concurrency();
init_errors();
init_json();
init_text();
init_api_error();
init_resources();
init_inventory();
init_object_errors();
init_contents();
init_resource_types();
init_workloads();

// src/install/run/step.ts
init_errors();
init_api_error();
init_kinds();
init_object();
init_crds();
init_assess();

// src/install/readiness/claims.ts
init_json();
init_api_error();
init_resources();
init_object();
var STORAGE_CLASSES = builtinType("storage.k8s.io/v1", "StorageClass");

// src/install/run/step.ts
init_resource_types();

// src/install/run/crds/versions.ts
init_concurrency();
init_deadline();
init_retry();
init_json();
init_api_error();
init_resources();
init_crds();
init_resource_types();

// src/stack/api/overtaken.ts
init_collections();
init_errors();
init_json();
init_field_sets();
init_stack();

// src/stack/change/commit.ts
init_stack();

// src/stack/lease/leader.ts
init_deadline();
init_resources();
init_definition();

// src/stack/lease/lease.ts
init_deadline();
init_errors();
init_ownership();
init_guard();
init_api_error();
init_resources();
init_definition();
init_stack();

// src/stack/records/generation.ts
init_api_error();
init_resources();
init_stack();

// src/stack/steps/install.ts
init_deadline();
init_collections();
init_errors();
init_inventory();
init_model();
init_object_errors();
init_apply_set();
init_conditions();
init_stack();

// src/stack/steps/revision.ts
init_json();
init_api_error();
init_resources();
init_definition();
init_spec();
init_stack();
init_revisions();
init_components();
init_content();

// src/stack/storage/garbage.ts
init_errors();
init_object_errors();
init_stack();
init_content();
init_revision_content();

// src/stack/storage/purge.ts
init_retry();
init_guard();
init_api_error();
init_stack();
init_content();

// src/stack/change/controller-outcomes.ts
init_inventory();
init_object_errors();
init_resource_types();
init_api_error();
init_resources();
init_object();
init_stack();

// src/stack/change/follow.ts
init_deadline();
init_errors();
init_json();
init_object_errors();
init_conditions();
init_stack();

// src/stack/change/write-spec.ts
init_retry();
init_json();
init_api_error();
init_resources();
init_stack();
init_content();

// src/stack/change/notes.ts
init_inventory();
init_model();
init_release_forms();

// src/operations/pull.ts
init_deadline();
init_collections();
init_events();

// src/project/files/commit.ts
init_digest();
init_errors();
init_events();
init_json();

// src/project/config/edit.ts
init_errors();
init_json();
init_encoding();
import { Document, isAlias, isMap as isMap2, isNode as isNode2, isScalar as isScalar2, parseDocument as parseDocument2 } from "yaml";

// src/pull/stage.ts
init_collections();
init_component();
init_pipeline();

// src/pull/generated.ts
init_digest();
init_errors();
init_events();

// src/codegen/fingerprint.ts
init_digest();
init_json();
init_crd();
init_references();

// src/codegen/docs.ts
init_json();
init_crd();

// src/codegen/text.ts
init_json();
init_encoding();
var HEADER = "// Generated by Lading. Do not edit: run `lading generate`.\n";

// src/codegen/docs.ts
var LIMIT_KEYWORDS = [
  "format",
  "pattern",
  "minimum",
  "exclusiveMinimum",
  "maximum",
  "exclusiveMaximum",
  "multipleOf",
  ...SIZE_LIMITS
];

// src/codegen/fingerprint.ts
var FLAGS = ["type", "nullable", PRESERVE, INT_OR_STRING, "x-kubernetes-embedded-resource"];
var KEYWORDS = /* @__PURE__ */ new Set([...FLAGS, ...LIMIT_KEYWORDS]);

// src/codegen/generate.ts
init_collections();
init_object();

// src/codegen/common.ts
var COMMON = `${HEADER}
/** Tells the client how to address a kind, and what is written and read. */
export interface Descriptor<Written, Live, Namespaced extends boolean, Subresource extends string> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: Namespaced;
  readonly subresources: readonly Subresource[];
  /** For the compiler only: it is never set. */
  readonly types?: { written: Written; live: Live };
}

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

export interface ManagedFieldsEntry {
  manager?: string;
  operation?: "Apply" | "Update";
  apiVersion?: string;
  subresource?: string;
  time?: string;
  fieldsType?: string;
  fieldsV1?: { [key: string]: unknown };
}

/** The metadata that may be written. */
export interface Metadata {
  name?: string;
  /** Without \`name\`, the server makes one that starts with this. */
  generateName?: string;
  namespace?: string;
  labels?: { [key: string]: string };
  annotations?: { [key: string]: string };
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
  /** The write fails if the object has changed since it had this version. */
  resourceVersion?: string;
  /** Ignored when written. Many tools write \`null\`. */
  creationTimestamp?: string | null;
}

/** The metadata of a kind that has no namespace. */
export interface ClusterMetadata extends Metadata {
  namespace?: never;
}

interface StoredMetadata extends Metadata {
  name: string;
  uid: string;
  resourceVersion: string;
  creationTimestamp: string;
  generation?: number;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  managedFields?: ManagedFieldsEntry[];
}

/** Metadata as the server returns it. */
export interface LiveMetadata extends StoredMetadata {
  namespace: string;
}

export interface LiveClusterMetadata extends StoredMetadata {
  namespace?: never;
}
`;

// src/codegen/kinds.ts
init_collections();
init_errors();
init_json();
init_text();
init_object();
init_crd();
init_references();

// src/codegen/shapes.ts
init_collections();
init_json();
init_keywords();
init_references();
var text3 = (key) => ({ is: "text", key });
var UNKNOWN = text3("unknown");
var SCALARS = /* @__PURE__ */ new Map([
  ["string", text3("string")],
  ["integer", text3("number")],
  ["number", text3("number")],
  ["boolean", text3("boolean")]
]);

// src/codegen/module.ts
init_collections();
init_object();

// src/codegen/names.ts
init_collections();

// src/render/known-schemas.ts
init_errors();
init_events();
init_json();
init_encoding();
init_kinds();
init_object();
init_read();
init_release_forms();
init_substitute();

// src/schema/openapi.ts
init_collections();
init_object();
init_references();
init_inline_references();

// src/render/known-schemas.ts
init_fill();
init_repair();

// src/pull/missing-apis.ts
init_collections();
init_errors();
init_events();

// src/pull/defined-apis.ts
init_collections();
init_json();
init_encoding();
init_read();
init_substitute();

// src/pull/pull-copies.ts
init_concurrency();
init_collections();
init_errors();
init_json();

// src/sources/helm/conditions.ts
init_digest();

// src/pull/pull-copy.ts
init_json();

// src/pull/masked-addresses.ts
init_collections();
init_json();
init_address();

// src/pull/pins.ts
init_errors();
init_json();

// src/pull/vendor-copy.ts
init_digest();
init_errors();
init_json();
init_encoding();
init_address();

// src/sources/git/fetch.ts
init_errors();
init_json();
init_limits();
init_address();

// src/tools/git.ts
init_errors();
init_address();
init_github();
init_timeouts();
init_run();

// src/sources/git/fetch.ts
init_scratch();

// src/sources/kustomize/fetch.ts
init_errors();
init_encoding();
init_address();
init_programs();
init_run();
init_scratch();

// src/sources/urls.ts
init_concurrency();
init_digest();
init_errors();
init_address();

// src/sources/github-releases.ts
init_errors();
init_json();
init_text();
init_download();
init_github();
init_request();

// src/sources/no-objects.ts
init_errors();
init_encoding();
init_read();
init_substitute();

// src/sources/kustomize/kustomization.ts
init_errors();
init_json();
init_read();
init_split();

// src/sources/path.ts
init_errors();
init_encoding();

// src/sources/git/refs.ts
init_errors();
init_text();
init_address();

// src/sources/helm/fetch.ts
init_collections();
init_digest();
init_errors();
init_json();
init_encoding();
init_selector();
init_yaml();
init_recipe();
init_programs();

// src/sources/helm/archive.ts
init_errors();
init_json();
init_limits();
init_encoding();
init_yaml();
init_archive();
init_pack();

// src/sources/helm/differences.ts
init_collections();
init_errors();
init_json();
init_text();
init_object();

// src/sources/helm/install-render.ts
init_deadline();
init_collections();
init_errors();
init_text();

// src/sources/helm/outside-inputs.ts
init_json();
init_object();

// src/sources/helm/template-calls.ts
init_collections();
init_text();

// src/sources/helm/outside-inputs.ts
var FIXED_TIME = "2020-01-01T00:00:00Z";
var clockAt = (time) => ({ name: `(toDate "2006-01-02T15:04:05Z07:00" "${time}")` });
var SET_THEM = "Set them in the chart's values, or with a patch.";
var isUnsorted = ({ rest }) => !/ sortAlpha /.test(rest);
var OUTSIDE_INPUTS = {
  clock: {
    names: "now",
    fixed: clockAt(FIXED_TIME),
    // Each part of this time differs from the fixed one's, the weekday too.
    changed: clockAt("2037-08-22T19:47:38Z"),
    why: `reads the clock under Helm, and gives ${FIXED_TIME} here`,
    advice: "Set them in the chart's values, or set `volatile: true` to have them made at install time."
  },
  age: { names: "ago", changed: { pipe: 'printf "1%s"' }, why: "reads the clock", advice: SET_THEM },
  cluster: {
    names: "lookup",
    changed: { pipe: 'default (include "lading.found" 0 | fromJson)' },
    why: "asks the cluster under Helm, and cannot here",
    advice: `If your cluster has what it looks for, Helm would give other results. ${SET_THEM}`
  },
  dns: {
    names: "getHostByName",
    changed: { pipe: 'default "192.0.2.1"' },
    why: "asks DNS, and finds nothing here",
    advice: SET_THEM
  },
  number: {
    names: "randInt",
    changed: { pipe: "add 1000 | int" },
    why: "may give another result in the next pull",
    advice: SET_THEM
  },
  shortText: {
    names: "shuffle|rand(?:Alpha|AlphaNum|Numeric|Ascii|Bytes)",
    // Longer texts differ between any two renders.
    counts: ({ rest }) => /^shuffle |^\w+ [1-3] /.test(rest),
    changed: { pipe: 'printf "%s0"' },
    why: "may give another result in the next pull",
    advice: SET_THEM
  },
  keyOrder: {
    names: "keys",
    counts: isUnsorted,
    fixed: { pipe: "sortAlpha" },
    changed: { pipe: "sortAlpha | reverse | toStrings" },
    why: "gives a map's keys in no fixed order under Helm, and sorted here",
    advice: "If their order matters, set them with a patch."
  },
  valueOrder: {
    names: "values",
    counts: isUnsorted,
    changed: { pipe: "rest" },
    why: "gives a map's values in no fixed order",
    advice: SET_THEM
  }
};
var FOUND_TEXT = btoa("found in the cluster");

// src/sources/helm/parts.ts
init_collections();
init_json();
init_hooks();
init_release_forms();
init_yaml();

// src/sources/helm/revision.ts
init_json();
init_release_forms();

// src/sources/helm/variation.ts
init_collections();
init_errors();
init_json();
init_object();

// src/sources/helm/renderer.ts
import { availableParallelism } from "node:os";
init_concurrency();
init_json();
init_archive();
init_output();
init_template();

// src/sources/helm/added-templates.ts
init_json();
init_hooks();
init_object();
var NOTES_KIND = "LadingNotes";
var NOTES_TEMPLATE = [
  "templates/!lading-notes.yaml",
  `apiVersion: v1
kind: ${NOTES_KIND}
text: {{ include (print .Template.BasePath "/NOTES.txt") . | toJson }}
`
];

// src/sources/helm/unserved-apis.ts
init_kinds();
init_object();
var BUILTIN_GROUPS = /* @__PURE__ */ new Set([
  ...[...BUILTIN_KINDS.keys()].map((groupKind) => groupKind.split(".").slice(1).join(".")),
  "authentication.k8s.io",
  "authorization.k8s.io",
  "extensions",
  "internal.apiserver.k8s.io",
  "storagemigration.k8s.io"
]);
var PRERELEASE_API = String.raw`"[a-z\d.]+/v\d+(?:alpha|beta)\d+"`;
var CHECK = new RegExp(
  String.raw`(?<=APIVersions\.Has\s{1,20})${PRERELEASE_API}|${PRERELEASE_API}(?=[\s|]+[\w.$]*\.APIVersions\b)`,
  "g"
);

// src/sources/helm/renderer.ts
var limit = createLimiter(availableParallelism());

// src/sources/helm/repository.ts
init_collections();
init_digest();
init_errors();
init_json();
init_encoding();
init_text();
init_address();
init_credentials();
init_download();
init_read();
init_yaml();
init_content2();
init_reference();
init_repository();

// src/oci/tags.ts
init_errors();
init_json();
init_request();
init_challenge();
init_reference();
init_repository();

// src/sources/helm/repository.ts
init_config();

// src/sources/helm/upgrade-render.ts
init_errors();

// src/sources/helm/variables.ts
init_collections();
init_errors();
init_json();
init_text();
init_object();
init_selector();
init_yaml();

// src/sources/helm/vendored-forms.ts
init_errors();
init_json();

// src/sources/helm/notes.ts
init_placeholders();

// src/sources/helm/placeholders.ts
init_collections();
init_json();
init_object();
init_placeholders();
var WORD2 = "[\\w+/.$-]";
var TIME = `\\d{4}-\\d\\d-\\d\\d[T ]\\d\\d:\\d\\d:\\d\\d[^\\n"']*`;
var TOKEN2 = new RegExp(`${PEM_BLOCK}|${TIME}|${WORD2}+(?:={1,2}(?!${WORD2}))?|[\\s\\S]`, "g");
var LINE = new RegExp(`${PEM_BLOCK}|[^\\n]+|\\n`, "g");
var DERIVATIONS = [[], ["newline"]].flatMap(
  (start) => [["base64"], ["sha256"], ["base64", "sha256"], ["base64", "base64"]].map((filters) => [...start, ...filters])
);

// src/sources/oci.ts
init_errors();
init_reference();
init_component();
init_artifact();

// src/sources/package.ts
init_digest();
init_errors();
init_json();
init_newer_format();
init_encoding();
init_component();
import * as z8 from "zod";
init_format_version();
init_settings();
init_archive();
var settings = z8.intersection(
  publishedSettings,
  z8.object({
    hooks: z8.literal(true).optional(),
    kinds: z8.record(z8.string(), z8.object({ plural: z8.string(), namespaced: z8.boolean() })).optional()
  })
);
var indexSchema = z8.object({
  operators: z8.array(
    z8.object({ id: z8.string(), versions: z8.array(z8.object({ version: z8.string(), settings, files: copyFiles })) })
  )
});

// src/pull/edits/apply.ts
init_concurrency();
init_errors();
init_json();
init_encoding();

// src/manifest/preserve.ts
init_json();
init_expression();
init_yaml();
var MARKED = new RegExp(`${MARK}(\\d+)${MARK}`, "g");

// src/pull/edits/apply.ts
init_read();
init_selector();
init_yaml();
init_programs();

// src/pull/edits/patch.ts
init_errors();
init_json();
init_encoding();
init_text();
init_object();
init_read();
init_split();
init_yaml();
init_scratch();

// src/pull/edits/patch-target.ts
init_errors();
init_object();
init_selector();

// src/pull/edits/private-keys.ts
init_errors();
init_json();
init_encoding();
init_text();
init_object();
init_read();
init_selector();
init_substitute();

// src/pull/render-causes.ts
init_json();
init_text();

// src/operations/stack-limits.ts
init_digest();
init_errors();
init_spec();
var ANY_DIGEST = digestOf(Buffer.alloc(0));

// src/operations/rollback.ts
init_consents();

// src/stack/change/specs/rollback.ts
init_errors();
init_stack();
init_components();
init_revision_content();

// src/operations/uninstall.ts
init_errors();
init_consents();

// src/stack/change/specs/uninstall.ts
init_collections();
init_errors();
init_stack();
init_components();

// test/parity/tools.ts
init_run();
var STAGES = ["install", "change", "upgrade", "rollback", "uninstall"];

// test/parity/record.ts
var isHook = ({ metadata }) => metadata.annotations?.["helm.sh/hook"] !== void 0;

// test/parity/allowed.ts
var ASSIGNED_METADATA = /^(status|metadata\.(uid|resourceVersion|generation|creationTimestamp|managedFields))\b/;
var ASSIGNED_FIELDS = {
  Service: /^spec\.(clusterIPs?|ports\[\d+\]\.nodePort|healthCheckNodePort)\b/,
  Deployment: /^metadata\.annotations\["deployment\.kubernetes\.io\/revision"\]$/,
  DaemonSet: /^metadata\.annotations\["deprecated\.daemonset\.template\.generation"\]$/,
  Job: /controller-uid("\])?$/,
  Pod: /^spec\.(volumes|\w+\[\d+\]\.volumeMounts)\[\d+\]\.name$/,
  PersistentVolumeClaim: /^(spec\.volumeName|metadata\.ownerReferences\[\d+\]\.uid)$/,
  ClusterRole: /^rules\b/,
  Secret: /^(data(\.token|\["ca\.crt"\])|metadata\.annotations\["kubernetes\.io\/service-account\.uid"\])$/
};
function isAssigned({ type, id, path, object: object7 }, { scenario }) {
  if (type !== "field") return false;
  if (ASSIGNED_METADATA.test(formatPath(path))) return true;
  if (object7.kind === "ClusterRole" && !object7.aggregationRule) return false;
  if (object7.kind === "Secret" && object7.type !== "kubernetes.io/service-account-token") return false;
  const isSet = Object.values(scenario.renders).some((render) => valueAt(render.get(id), ...path));
  return (ASSIGNED_FIELDS[object7.kind]?.test(formatPath(path)) ?? false) && (!isSet || object7.kind === "ClusterRole");
}
function isOwnershipMark({ type, path, object: object7, helm: helm3, lading }) {
  if (type !== "field" || path.length !== 3 || path[0] !== "metadata") return false;
  const key = path[2];
  if (key === "applyset.kubernetes.io/part-of") return helm3 === void 0;
  if (key === "app.kubernetes.io/managed-by") return helm3 === "Helm";
  return lading === void 0 && (/^meta\.helm\.sh\//.test(key) || key === "name" && isNamespace(object7));
}
function isRecord2({ type, id, object: object7, helm: helm3 }) {
  if (type !== "object") return false;
  return helm3 ? object7.type === "helm.sh/release.v1" : /\/lading-system(\/|$)|^Stack\.lading\.dev\/|\/stacks\.lading\.dev$/.test(id);
}
var variationOf = ({ variations }, id, path) => variations.get(fieldKey(id, path));
function variesBy(cause, { type, id, path, helm: helm3, lading }, { scenario }) {
  const variation = type === "field" ? variationOf(scenario, id, path) : void 0;
  if (variation?.cause !== cause || !helm3 || !lading) return false;
  const isPlaceholder = [`${lading}`, `${Buffer.from(`${lading}`, "base64")}`].some(
    (text5) => text5.includes("<volatile:")
  );
  const { constant } = variation;
  return !isPlaceholder && (!constant || patternOf(helm3, constant) === patternOf(lading, constant));
}
function isSparedRestart({ type, id, helm: helm3 }, { scenario }) {
  return type === "restart" && !!helm3?.every((path) => /^(random|clock)$/.test(variationOf(scenario, id, path)?.cause));
}
function isChecksumRestart({ type, stage, id, lading: paths }, { scenario, lading }) {
  if (type !== "restart" || !paths?.every((path) => variationOf(scenario, id, path)?.cause === "random")) return false;
  const contents = ({ objects }) => Object.entries(objects).filter(([key, object7]) => /^(Secret|ConfigMap)\/(?!lading-system\/)/.test(key) && !isHook(object7)).map(([key, { data }]) => [key, data]);
  const before = STAGES.slice(0, STAGES.indexOf(stage)).findLast((name) => lading[name]);
  return !sameJson(contents(lading[before]), contents(lading[stage]));
}
function isUpgradedCrd({ type, stage, id, path, object: object7, lading }, context) {
  if (stage === "install" || !object7 || !isCrd(object7) || !/^(field|object)$/.test(type)) return false;
  const wanted = context.scenario.renders.upgrade.get(id);
  if (type === "object") return lading !== void 0 && wanted !== void 0 && stage !== "uninstall";
  const upgraded = stage === "upgrade" || stage === "change" ? wanted : context.lading.upgrade.objects[id];
  return upgraded !== void 0 && sameJson(valueAt(upgraded, ...path), lading);
}
var isData = (object7) => isCrd(object7) || isNamespace(object7) || /^PersistentVolume(Claim)?$/.test(object7.kind);
function isKeptData({ type, stage, id, object: object7, lading }, context) {
  if (type !== "object" || !lading || !context.lading[stage].outcome.kept?.includes(id)) return false;
  const isGenerated = isSecret(object7) && [...context.scenario.variations.keys()].some((key) => key.startsWith(`${id} `));
  return isData(object7) || isGenerated;
}
function isRemovedHook({ type, stage, id, object: object7, helm: helm3, lading }, context) {
  const { reinstall, upgrade } = context.scenario.renders;
  const isRendered = stage !== "uninstall" && (stage === "upgrade" ? upgrade : reinstall).has(id);
  if (isRendered || context.lading[stage].objects[id]) return false;
  return type === "object" && helm3 !== void 0 && isHook(object7) || type === "hook" && lading === "delete";
}
function isSparedHook({ type, id, helm: helm3, object: object7 }, { scenario }) {
  const hook = scenario.renders.upgrade.get(id);
  const holdsData = (one) => isHook(one) && (one.kind === "PersistentVolumeClaim" || !!one.spec?.volumeClaimTemplates);
  const isOwner = ({ kind, name }) => [...scenario.renders.upgrade.values()].some((one) => one.kind === kind && one.metadata.name === name && holdsData(one));
  const isSpared = hook ? holdsData(hook) : !!object7?.metadata.ownerReferences?.some(isOwner);
  return isSpared && (type === "hook" || type === "recreated") && !!helm3;
}
function isDeletedWithConsent({ type, stage, helm: helm3, lading, object: object7 }, context) {
  const runsPods2 = Object.values(context.helm[stage].hooks).some(({ kind }) => kind === "Job" || kind === "Pod");
  const isAsked = /^(rollback|uninstall)$/.test(stage) && context.lading[stage].outcome.consents?.includes("--delete-data");
  if (!runsPods2 || !isAsked) return false;
  if (type === "consent") return lading === "--delete-data";
  const isKeptByHelm = () => object7.metadata.annotations?.["helm.sh/resource-policy"] === "keep";
  return type === "object" && stage === "uninstall" && !!helm3 && (isData(object7) || isKeptByHelm());
}
function isUpgradeForm({ type, stage, id, path, helm: helm3, lading }, { scenario }) {
  if (stage !== "rollback" || scenario.releases.change || !/^(field|object)$/.test(type)) return false;
  const [installed, upgraded] = [scenario.renders.install, scenario.renders.reinstall].map((render) => render.get(id));
  if (type === "object") return !installed === !helm3 && !upgraded === !lading;
  return sameJson(valueAt(installed, ...path) ?? helm3, helm3) && !sameJson(valueAt(installed, ...path), valueAt(upgraded, ...path));
}
var ALLOWED = [
  {
    name: "Values that the cluster assigns",
    helm: "Gets its own uids, statuses, cluster IPs, node ports and tokens",
    lading: "The same. They differ between any two clusters",
    covers: isAssigned
  },
  {
    name: "Ownership marks",
    helm: "Adds `meta.helm.sh/*`, `app.kubernetes.io/managed-by`, and `name` on a Namespace that it creates",
    lading: "Adds `applyset.kubernetes.io/part-of`",
    covers: isOwnershipMark
  },
  {
    name: "Records",
    helm: "A Secret for each revision, in the release's namespace",
    lading: "A Stack, its CRD, and the namespace `lading-system`",
    covers: isRecord2
  },
  {
    name: "Generated values",
    helm: "Makes passwords and certificates anew in each upgrade, unless the chart looks them up, and restarts the pods that depend on them",
    lading: "Makes its own once, and keeps them",
    covers: (difference, context) => variesBy("random", difference, context) || isSparedRestart(difference, context)
  },
  {
    name: "Checksums of generated values",
    helm: "Restarts the pods when the text that the chart hashes changes",
    lading: "Restarts them when any Secret or ConfigMap of the operator changes",
    covers: isChecksumRestart
  },
  {
    name: "The clock",
    helm: "`now` is the time of the command",
    lading: "`now` is a fixed time, or with `volatile` that of the first install",
    covers: (difference, context) => variesBy("clock", difference, context)
  },
  {
    name: "The revision number",
    helm: "`.Release.Revision` counts the commands",
    lading: "It is 1 at install, and afterwards a number that changes with the operator's content",
    covers: (difference, context) => variesBy("revision", difference, context)
  },
  {
    name: "Upgraded CRDs",
    helm: "Never upgrades `crds/`, and rolls templated CRDs back",
    lading: "Upgrades all CRDs, and leaves them as they are in a rollback",
    covers: isUpgradedCrd
  },
  {
    name: "New CRDs and namespaces",
    helm: "Creates those in `templates/` after the pre hooks",
    lading: "Creates them before the hooks",
    covers: ({ type, stage, id, object: object7, lading }, context) => type === "position" && lading === "no hook" && object7 !== void 0 && (isCrd(object7) || isNamespace(object7)) && STAGES.slice(0, STAGES.indexOf(stage)).every((earlier) => !context.lading[earlier]?.objects[id])
  },
  {
    name: "Pruning",
    helm: "Deletes what the release no longer has before it waits, and before the post hooks",
    lading: "Deletes it last, so that a failed upgrade has removed nothing",
    covers: ({ type, stage, id, lading }, context) => type === "position" && stage !== "uninstall" && lading !== "no hook" && !context.lading[stage].objects[id]
  },
  {
    name: "Hooks that hold data",
    helm: "Deletes and recreates them by their policy, with their volumes",
    lading: "Updates them in place, and warns",
    covers: isSparedHook
  },
  {
    name: "Hooks that can destroy data",
    helm: "Runs them",
    lading: "Asks for `--delete-data` or `--no-hooks` first, in an uninstall or a rollback. With `--delete-data` it also deletes what it would keep",
    covers: isDeletedWithConsent
  },
  {
    name: "Kept data",
    helm: "Deletes templated CRDs, namespaces, claims and Secrets with the rest",
    lading: "Keeps CRDs, namespaces, claims and Secrets with generated values, and lists them",
    covers: isKeptData
  },
  {
    name: "Hooks' objects",
    helm: "Leaves them behind for good",
    lading: "Deletes them with the operator, or when the chart no longer has them",
    covers: isRemovedHook
  },
  {
    name: "A rollback to the first install",
    helm: "Applies the manifest that was rendered as an install",
    lading: "Applies that release as rendered for an upgrade",
    covers: isUpgradeForm
  }
];
function classify(differences, context) {
  const allowed = /* @__PURE__ */ new Set();
  const unexpected = differences.filter((difference) => {
    const row = ALLOWED.find(({ covers }) => covers(difference, context));
    if (row) allowed.add(row.name);
    return !row;
  });
  return { allowed, unexpected };
}
export {
  ALLOWED,
  classify
};
