import { expect, it, onTestFinished } from "vitest";
import { openProject } from "../../src/operations/open-project.js";
import { chart, inFolder } from "../support/charts.js";
import { sharedSandbox } from "../support/cluster.js";
import { controlledSandbox, eventually } from "../support/controller.js";
import { writeFiles } from "../support/files.js";
import { api, stackOn } from "../support/stack.js";

const TEMPLATE = `apiVersion: v1
kind: Secret
metadata: { name: db }
stringData: { password: {{ randAlphaNum 24 | quote }}{{ if .Values.token }}, token: {{ randAlpha 24 }}{{ end }} }
{{- $claim := "{ accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }" }}
{{- if eq (toString .Values.volume) "claim" }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: data }
spec: {{ $claim }}
{{- else if .Values.volume }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: db }
spec:
  selector: { matchLabels: { app: db } }
  template:
    metadata: { labels: { app: db } }
    spec:
      containers: [{ name: db, image: "example.invalid/db:1" }]
  {{- if eq .Values.volume "existing" }}
      volumes: [{ name: data, persistentVolumeClaim: { claimName: existing } }]
  {{- else }}
  volumeClaimTemplates: [{ metadata: { name: data }, spec: {{ $claim }} }]
  {{- end }}
{{- end }}`;

/** A project with the chart, in a namespace that has a claim of someone else's. */
async function database(env, name) {
  const stack = stackOn(env, name);
  writeFiles(stack.dir, inFolder(chart({ db: TEMPLATE })));
  const object = (kind, own) => ({ apiVersion: "v1", kind, metadata: { namespace: name, name: own } });
  const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  const namespace = { apiVersion: "v1", kind: "Namespace", metadata: { name } };
  await api(env.cluster).apply([namespace, { ...object("PersistentVolumeClaim", "existing"), spec }]);
  return {
    stack,
    pin: (values = {}) => stack.pin({ db: { namespace: name, volatile: true, helm: { chart: "./chart", values } } }),
    secret: () => api(env.cluster).get(object("Secret", "db")),
    deleteSecret: () => env.cluster.request({ method: "DELETE", path: `/api/v1/namespaces/${name}/secrets/db` }),
  };
}

const MADE_ANEW = "db: these values are not in the cluster, and are made anew: db/password";

it("warns when it replaces a chart's only generated value, and not when it first makes it", async () => {
  const { stack, pin, secret, deleteSecret } = await database(await sharedSandbox(), "lost-only");
  await (await pin()).apply();
  expect(stack.warnings()).toBe("");
  await deleteSecret();
  await stack.apply();
  expect(stack.warnings()).toBe(MADE_ANEW);
  expect(await secret()).toBeDefined();
});

it.each([
  ["claim", "data"],
  ["template", "data-db-0"],
  ["existing", "existing"],
])("names the volume that may need the old value: %s", async (volume, claim) => {
  const name = `lost-${volume}`;
  const { stack, pin, deleteSecret } = await database(await sharedSandbox(), name);
  await (await pin({ volume })).apply();
  expect(stack.warnings()).toBe("");
  await deleteSecret();
  await stack.plan();
  expect(stack.warnings()).toBe(
    `${MADE_ANEW}. The data in PersistentVolumeClaim ${name}/${claim} may need the old ones. To keep them, restore Secret ${name}/db from a backup before you apply.`,
  );
});

it("warns of a volume that an uninstall kept, if the Secret has been deleted since", async () => {
  const { stack, pin, deleteSecret } = await database(await sharedSandbox(), "lost-reinstall");
  await (await pin({ volume: "template" })).apply();
  await stack.uninstall();
  await deleteSecret();
  await stack.plan();
  expect(stack.warnings()).toContain(`${MADE_ANEW}. The data in PersistentVolumeClaim lost-reinstall/data-db-0`);
});

it("takes a value that an upgrade adds for new, and not for lost", async () => {
  const { stack, pin } = await database(await sharedSandbox(), "lost-added");
  await (await pin({ volume: "claim" })).apply();
  await (await pin({ volume: "claim", token: true })).plan();
  expect(stack.warnings()).toBe("db: these values are not in the cluster, and are made anew: db/token");
});

it("stalls the controller where a volume survives, until the Secret is restored or a new one is asked for", async () => {
  const box = await controlledSandbox();
  onTestFinished(box.stop);
  const [plain, stateful] = await Promise.all(["plain", "stateful"].map((name) => database(box, name)));
  await (await plain.pin()).apply();
  await (await stateful.pin({ volume: "claim" })).apply();
  await box.start();
  const ask = (request) => box.kubectl(["annotate", "stack", "stateful", `lading.dev/apply=${request}`]);
  async function loseSecret() {
    const lost = await stateful.secret();
    await stateful.deleteSecret();
    await ask("now");
    const wayOut = /^VolatileLost .*kubectl annotate stack stateful lading.dev\/apply=regenerate\n.*stateful\/data/;
    await box.verdict("stateful", "Stalled", wayOut);
    await eventually(
      async () => (await stateful.stack.object()).metadata.annotations["lading.dev/apply"],
    ).toBeUndefined();
    expect(await stateful.secret()).toBeUndefined();
    return lost;
  }

  await plain.deleteSecret();
  await eventually(plain.secret).toBeDefined();

  const backup = await loseSecret();
  const body = { ...backup, metadata: { name: "db", labels: backup.metadata.labels } };
  await box.cluster.request({ method: "POST", path: "/api/v1/namespaces/stateful/secrets", body });
  await stateful.stack.apply();
  expect((await stateful.secret()).data).toEqual(backup.data);

  await loseSecret();
  await stateful.stack.apply();
  expect(stateful.stack.warnings()).toContain("may need the old ones");
  expect((await stateful.secret()).data).not.toEqual(backup.data);

  await loseSecret();
  await ask("regenerate");
  await box.verdict("stateful");
  expect(await stateful.secret()).toBeDefined();
});

it("warns that rendered objects hold placeholders, on standard error and through the library", async () => {
  const stack = stackOn({}, "placeholders");
  writeFiles(stack.dir, inFolder(chart({ db: TEMPLATE })));
  const plain = [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "plain" } }];
  await stack.pin({ db: { namespace: "db", volatile: true, helm: { chart: "./chart" } }, plain });
  const warning = /db: these fields hold placeholders .* Secret db\/db stringData\.password\. Do not apply/;

  const { code, stdout, stderr } = await stack.cli("render");
  expect([code, stderr]).toEqual([0, expect.stringMatching(warning)]);
  expect(stdout).not.toMatch(warning);
  const events = [];
  const project = await openProject(stack.dir, { report: (event) => events.push(event) });
  project.resources("plain");
  expect(events).toEqual([]);
  project.resources("db");
  expect(events).toEqual([{ type: "warning", message: expect.stringMatching(warning) }]);
});
