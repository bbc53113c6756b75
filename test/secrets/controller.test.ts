import { chmodSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeAll, describe, expect, it } from "vitest";
import { push } from "../../src/operations/push.js";
import { findProgram } from "../../src/tools/programs.js";
import { lading, startLading } from "../support/cli.js";
import { controlledSandbox, eventually, STUCK } from "../support/controller.js";
import { folder, writeFiles } from "../support/files.js";
import { commit, git } from "../support/git.js";
import { project } from "../support/project.js";
import { hasRegistry, startRegistry } from "../support/registry.js";
import { dataOf, encrypt, encryptManifests, KEY, secret, WITH_KEY, WITHOUT_KEY } from "../support/sops.js";
import { api, configMap, namespace, stackOn, widget, widgetCrd } from "../support/stack.js";
import { weakenedBuild } from "../support/weakened.js";
import { filesUnder, findLeaks } from "./leaks.js";
import { app, deploymentOf, FROM_FILE, fromSecret, tokenChart } from "./support.js";

let box;
let others;
beforeAll(async () => {
  box = await controlledSandbox({ workloads: STUCK });
  others = api(box.cluster);
  return box.stop;
});
afterEach(() => box.killAll().then(() => box.kubectl(["delete", "stacks,leases", "--all", "-n", "lading-system"])));

const tokenIn = async (name) => dataOf(await others.get(secret(name, "app"))).token;
const DECRYPTION = { decryption: { secretRef: { name: "keys" } } };
const keys = (name, data = { "age.agekey": KEY.identity }) => secret("lading-system", name, data);

describe("the controller", () => {
  it("follows a referenced Secret, also when it only reports drift, after a restart and during a stuck rollout", async () => {
    const stack = stackOn(box, "follow");
    const source = (token) => others.apply(secret("follow", "source", { token }));
    writeFiles(stack.dir, tokenChart());
    await others.apply(namespace("follow"));
    await source("first");
    await box.start({ env: WITHOUT_KEY });
    const plain = [configMap("follow", "plain", { a: "ours" })];
    await stack.install({ app: app("follow"), plain }, {}, fromSecret("follow"));
    const checksum = async () =>
      (await others.get(deploymentOf("follow"))).spec.template.metadata.annotations["checksum/secret"];
    const before = await checksum();
    await source("second");
    await eventually(() => tokenIn("follow")).toBe("second");
    await eventually(checksum).not.toBe(before);
    await eventually(() => box.kubectl(["get", "events", "--field-selector=reason=SecretsRotated"])).toContain(
      "the changed secrets of app",
    );

    await box.patchSpec("follow", { driftPolicy: "Report" });
    await box.verdict("follow");
    await others.patch(plain[0], { data: { a: "theirs" } });
    await box.verdict("follow", "Ready", /Drifted/);
    await source("third");
    await eventually(() => tokenIn("follow")).toBe("third");
    await box.verdict("follow", "Ready", /Drifted/);

    await box.killAll();
    await box.kubectl(["delete", "leases", "--all", "-n", "lading-system"]);
    await source("fourth");
    await box.start({ env: WITHOUT_KEY });
    await eventually(() => tokenIn("follow")).toBe("fourth");
    expect((await others.get(plain[0])).data.a).toBe("theirs");

    await box.kubectl(["delete", "secret", "-n", "follow", "source"]);
    await box.verdict("follow", "Reconciling", /MissingSecret .*no Secret follow\/source/);
    await source("fourth");
    await box.verdict("follow", "Ready", /Drifted/);

    await stack.pin({ app: app("follow", { image: "stuck" }), plain }, fromSecret("follow"));
    const stop = new AbortController();
    const applying = stack.apply({ signal: stop.signal }).catch(() => {});
    await box.verdict("follow", "Reconciling", /Deployment follow\/app is not ready/);
    await source("fifth");
    await eventually(() => tokenIn("follow")).toBe("fifth");
    stop.abort();
    await applying;
  });

  it("waits for a Secret that an operator in `needs` is about to make", async () => {
    const stack = stackOn(box, "later");
    writeFiles(stack.dir, tokenChart());
    await box.start({ env: WITHOUT_KEY });
    const applying = stack.install(
      { vault: [configMap("later", "request")], app: app("later", {}, { needs: ["vault"] }) },
      {},
      fromSecret("later"),
    );
    await eventually(() => others.get(configMap("later", "request"))).toBeDefined();
    await others.apply(secret("later", "source", { token: "from-vault" }));
    await applying;
    expect(await tokenIn("later")).toBe("from-vault");
  });

  it("has an apply end at once if it lacks a key, and applies the spec when it gets one", async () => {
    const stack = stackOn(box, "keyless");
    writeFiles(stack.dir, { ...tokenChart(), "secrets.yaml": await encrypt({ app: { token: "first" } }) });
    await box.start({ env: WITHOUT_KEY });
    await stack.pin({ app: app("keyless") }, FROM_FILE);
    const { code, stderr } = await lading(["apply", "--yes"], {
      cwd: stack.dir,
      env: { ...WITH_KEY, KUBECONFIG: box.kubeconfig },
    });
    expect([code, stderr]).toEqual([
      1,
      expect.stringMatching(/controller cannot go on: app needs the secret TOKEN.*decryption\.secretRef/s),
    ]);
    expect(stderr).not.toContain("SOPS_AGE_KEY_FILE");
    await others.apply(keys("keyless"));
    await box.patchSpec("keyless", { decryption: { secretRef: { name: "keyless" } } });
    await box.verdict("keyless");
    expect(await tokenIn("keyless")).toBe("first");
  });

  it.skipIf(!hasRegistry)("decrypts a pushed Stack with the keys that its spec names", async ({ onTestFinished }) => {
    const registry = await startRegistry();
    onTestFinished(() => registry.stop());
    const dir = project(
      {
        name: "pushed",
        operators: { app: app("pushed") },
        ...FROM_FILE,
        decryption: { secretRef: { name: "pushed" } },
      },
      tokenChart(),
    );
    async function deliver(token) {
      writeFiles(dir, { "secrets.yaml": await encrypt({ app: { token } }) });
      await lading(["pull"], { cwd: dir, env: WITHOUT_KEY });
      await box.kubectl(
        ["apply", "-f", "-"],
        (await lading(["push", registry.host], { cwd: dir, env: WITHOUT_KEY })).stdout,
      );
    }
    await box.start({ env: WITHOUT_KEY });
    await deliver("first");
    await box.verdict(
      "pushed",
      "Reconciling",
      /MissingKey app needs the secret TOKEN: there is no Secret lading-system\/pushed/,
    );
    await others.apply(keys("pushed", { "key.asc": "pgp" }));
    await box.verdict("pushed", "Reconciling", new RegExp(`MissingKey .*${KEY.recipient}`));
    expect(await others.get(namespace("pushed"))).toBeUndefined();
    await others.apply(keys("pushed"));
    await box.verdict("pushed");
    expect(await tokenIn("pushed")).toBe("first");
    await deliver("second");
    await eventually(() => tokenIn("pushed")).toBe("second");
  });
});

it.skipIf(!hasRegistry)(
  "a revert in git brings no superseded value back, and hides no new one",
  async ({ onTestFinished }) => {
    const registry = await startRegistry();
    onTestFinished(() => registry.stop());
    const stack = stackOn(box, "reverted");
    const controller = await box.start({ env: WITH_KEY });
    async function deliver(image, file, verdict = ["Ready"], plain = "1") {
      writeFiles(stack.dir, { ...tokenChart(), "secrets.yaml": file });
      await stack.pin(
        { app: app("reverted", { image }), plain: [configMap("reverted", "plain", { plain })] },
        FROM_FILE,
      );
      await box.kubectl(["apply", "-f", "-"], (await push({ dir: stack.dir, registry: registry.host })).stack);
      await box.verdict("reverted", ...verdict);
      return [
        (await others.get(deploymentOf("reverted"))).spec.template.spec.containers[0].image,
        await tokenIn("reverted"),
      ];
    }
    const [revoked, current, newer] = await Promise.all(
      ["revoked", "current", "newer"].map((token) => encrypt({ app: { token } })),
    );
    await deliver("app:1", revoked);
    await deliver("app:2", current);
    expect(await deliver("app:1", revoked)).toEqual(["app:1", "current"]);
    expect(controller.output.stderr).toContain("the spec has earlier values of the secrets TOKEN");
    expect(await deliver("app:1", revoked, ["Ready"], "2")).toEqual(["app:1", "current"]);

    await deliver("app:2", current);
    expect(await deliver("app:1", newer)).toEqual(["app:1", "newer"]);
    await deliver("app:1", newer.replace(/data:./, "data:AAAAA"), ["Stalled"]);
    expect(await deliver("app:1", newer)).toEqual(["app:1", "newer"]);
  },
);

describe.skipIf(!hasRegistry)("the canary", () => {
  /** A project with a marked value in each of the three ways, and all that its runs print and leave behind. */
  async function markedProject(name, dist?) {
    const marked = [];
    const mark = (label) => {
      marked.push(`${label}-${crypto.randomUUID().slice(-12)}`);
      return marked.at(-1);
    };
    const [scratch, traces] = [folder(), folder({ arguments: "" })];
    const env = { KUBECONFIG: box.kubeconfig, TMPDIR: scratch };
    // Each wrapper records its arguments. While the file `kill` exists, a render with secrets kills whoever asked for it.
    for (const program of ["helm", "sops"]) {
      const kill = `case "$*" in *--is-upgrade*--values=-*) [ -e ${traces}/kill ] && kill -9 $PPID;; esac`;
      writeFiles(traces, {
        [program]: `#!/bin/sh\necho "$*" >> ${traces}/arguments\n${kill}\nexec ${await findProgram(program)} "$@"\n`,
      });
      chmodSync(join(traces, program), 0o755);
      env[`LADING_${program.toUpperCase()}`] = join(traces, program);
    }
    const extra = `{{- $_ := lookup "v1" "Secret" .Release.Namespace "app" }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: open
  labels: { label: {{ .Values.label | quote }}, upgrade: "{{ .Release.IsUpgrade }}" }
  annotations: { referenced: {{ .Values.referenced | quote }} }
data: { generated: {{ randAlphaNum 20 | quote }}, password: {{ .Values.password | quote }} }
`;
    const dir = folder({
      ...tokenChart({ extra }, { "templates/NOTES.txt": "Log in with {{ .Values.token }}" }),
      "crd.yaml": widgetCrd(name),
      "mine.yaml": widget(name, "mine"),
    });
    const places = new Map();
    const start = (args, key = WITH_KEY) => {
      const run = startLading(args, { cwd: dir, env: { ...key, ...env }, dist });
      run.done.then(({ stdout, stderr }) => places.set(`${places.size}: lading ${args.join(" ")}`, stdout + stderr));
      return run;
    };
    async function run(command, code = 0, key = WITH_KEY) {
      const result = await start(command.split(" "), key).done;
      expect(result.code, `${command}: ${result.stderr}`).toBe(code);
      return result;
    }
    async function pin({ label = "fine", image = "app:1" } = {}) {
      await others.apply([namespace(name), secret(name, "source", { token: mark("referenced") })]);
      const operator = app(name, { image, referenced: "${REFERENCED}" }, { volatile: true, images: { ignore: ["*"] } });
      writeFiles(dir, {
        "secrets.yaml": await encrypt({ app: { token: mark("named") } }),
        "values.yaml": await encrypt({
          password: mark("file"),
          label: label === "fine" ? label : `${mark("label")}${label}`,
        }),
        "secret.yaml": await encryptManifests(secret(name, "manifest", { key: mark("manifest") })),
        "lading.yaml": {
          name,
          ...DECRYPTION,
          secrets: { ...FROM_FILE.secrets, REFERENCED: fromSecret(name).secrets.TOKEN },
          generate: { out: "generated" },
          images: { pin: true, mirror: "mirror.example.com" },
          operators: {
            app: { ...operator, helm: { ...operator.helm, valuesFiles: ["values.yaml"] } },
            rest: { path: ["secret.yaml", "crd.yaml"] },
          },
        },
      });
      await run("pull", 0, WITHOUT_KEY);
    }
    const controllers = [];
    async function startController() {
      await others.apply(keys("keys"));
      controllers.push(await box.start({ env: { ...WITHOUT_KEY, ...env }, dist }));
    }
    async function recordCluster() {
      const live = await others.get(deploymentOf(name));
      marked.push(...Object.values(live?.spec.template.metadata.annotations ?? {}));
      places.set(
        `${places.size}: lading-system`,
        await box.kubectl(["get", "secrets,leases,configmaps", "-n", "lading-system", "-o", "json"]),
      );
      places.set(
        `${places.size}: the Stack and the Events`,
        await box.kubectl(["get", "stacks,events", "-A", "-o", "json"]),
      );
    }
    const leaks = (...more) =>
      findLeaks(
        [
          ...places,
          ...controllers.map(({ output }) => ["the controller's log", output.stderr]),
          ...[dir, scratch, traces, ...more].flatMap(filesUnder),
        ],
        [...new Set(marked)],
      );
    return { dir, traces, scratch, marked, places, start, run, pin, startController, recordCluster, leaks };
  }

  /** The API server refuses the label, and quotes it. */
  const REFUSED = { label: " is not valid" };

  it("finds no value in what any command or the controller prints or stores, through success, failure and a kill", {
    timeout: 300_000,
  }, async ({ onTestFinished }) => {
    const registry = await startRegistry();
    onTestFinished(() => registry.stop());
    const canary = await markedProject("canary");
    const { dir, run, start, pin, recordCluster } = canary;
    await pin();
    git(dir, "init", "--quiet");
    commit(dir);
    await run("apply --yes", 1, WITHOUT_KEY);
    await run("apply --yes -o json");
    expect(await tokenIn("canary")).toBe(canary.marked.find((value) => value.startsWith("named")));
    await recordCluster();

    await pin({ image: "app:2" });
    const keyless = [
      "check --strict",
      "render",
      "diff --base HEAD",
      "generate",
      "pack",
      `push ${registry.host}`,
      "images",
      "images -o cyclonedx",
      "mirror",
      "bundle create bundle.tar",
      "bundle load bundle.tar -C loaded",
      "explain Widget",
      "validate mine.yaml",
      "outdated",
      "update",
      "plan",
      "plan --offline",
      "plan --graph",
      "status",
      "history",
      "history 1",
      "plan -o markdown",
      "rbac --for plan",
      "environments",
      "wait",
      "rehearse",
      "route",
      "route -o html",
      "plan -o html",
      "add",
      "completion bash",
      "help",
    ];
    for (const command of keyless) await run(command, 0, WITHOUT_KEY);
    await run("init", 1);
    await run("promote --from a --to b", 2);
    await run("import absent", 1);
    await run("export --for flux --out flux", 1);
    await run("sandbox env", 1);
    await run("capture rest --group canary.example.com");
    for (const command of ["plan", "plan -o json", "status -o json", "apply --yes", "rollback --yes"])
      await run(command);

    await pin(REFUSED);
    await run("plan", 1);
    expect((await run("apply --yes -o json", 1)).stderr).toContain('Invalid value: "***"');

    await pin({ image: "stuck" });
    writeFiles(canary.traces, { kill: "" });
    expect((await start(["apply", "--yes"]).done).signal).toBe("SIGKILL");
    expect(filesUnder(canary.scratch).map(([path]) => path)).toContainEqual(expect.stringMatching(/chart\.tgz$/));
    rmSync(join(canary.traces, "kill"));
    const waiting = start(["apply", "--yes"]);
    await eventually(() => waiting.output.stderr).toMatch(/is not ready/);
    waiting.child.kill("SIGKILL");
    await waiting.done;
    await recordCluster();
    await box.kubectl(["delete", "leases", "--all", "-n", "lading-system"]);

    await canary.startController();
    await box.verdict("canary", "Reconciling", /is not ready/);
    await box.killAll();
    await recordCluster();
    await box.kubectl(["delete", "leases", "--all", "-n", "lading-system"]);
    await canary.startController();
    await pin(REFUSED);
    await box.kubectl(["apply", "-f", "-"], (await run(`push ${registry.host}`)).stdout);
    await box.verdict("canary", "Stalled", /Invalid value: "\*\*\*"/);
    await recordCluster();
    await pin();
    await run("apply --yes");
    await recordCluster();
    await run("uninstall --yes", 0, WITHOUT_KEY);
    await run("remove rest");
    await run("controller manifests --image registry.example.com/lading:1");
    await recordCluster();

    expect(canary.leaks(registry.storage)).toEqual([]);
    const commands = [...(await run("--help")).stdout.matchAll(/^ {2}([a-z]+) {2,}/gm)].map(([, command]) => command);
    const ran = [...canary.places.keys()].map((place) => place.split(" ")[2]);
    expect(commands.length).toBeGreaterThan(20);
    expect(
      commands.filter((command) => !ran.includes(command)),
      "run each new command in this test",
    ).toEqual([]);
  });

  it("finds them when the redactor is off", async ({ onTestFinished }) => {
    const registry = await startRegistry();
    onTestFinished(() => registry.stop());
    const canary = await markedProject("unmasked", weakenedBuild("no-redactor"));
    await canary.pin(REFUSED);
    await canary.run("apply --yes", 1);
    await canary.startController();
    await box.kubectl(["apply", "-f", "-"], (await canary.run(`push ${registry.host}`)).stdout);
    await box.verdict("unmasked", "Stalled");
    await eventually(async () => {
      await canary.recordCluster();
      return canary.leaks().join("\n");
    }).toMatch(
      /lading apply --yes has label-[\s\S]*the Stack and the Events has label-[\s\S]*the controller's log has label-/,
    );
  });
});
