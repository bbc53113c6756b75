import { describe, expect, it } from "vitest";
import { valuesOfEntry } from "../../src/import/entries.js";
import { examineRelease } from "../../src/import/examine.js";
import { withSecretsReplaced } from "../../src/import/model.js";
import { pull } from "../../src/operations/pull.js";
import { editConfig } from "../../src/project/config/edit.js";
import { parseConfigFile } from "../../src/project/config/file.js";
import { chart, inFolder } from "../support/charts.js";
import { project } from "../support/project.js";

const FILES = chart(
  {
    secret: `apiVersion: v1
kind: Secret
metadata: { name: app }
data:
  config: {{ toYaml .Values.config | b64enc }}
  json: {{ toJson .Values.json | b64enc }}
  {{- with .Values.account }}
  account: {{ (mustFromJson .).private_key | b64enc }}
  {{- end }}
  {{- with .Values.address }}
  login: {{ (urlParse .).userinfo | b64enc }}
  {{- end }}
  {{- range .Values.users }}
  {{ splitList ":" . | first }}: {{ splitList ":" . | last | b64enc }}
  {{- end }}
  {{- with .Values.template }}
  template: {{ tpl . $ | b64enc }}
  {{- end }}
  database: {{ "postgres" | b64enc }}
`,
    extra: "{{ .Values.extra }}",
    open: "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: open }\ndata: { open: {{ toJson .Values.open | quote }} }\n",
  },
  { "values.yaml": "config: {}\njson: {}\nopen: {}\nextra: ''\n" },
);
const PEM = "-----BEGIN CERTIFICATE-----\nMARKED1\nMARKED2\n-----END CERTIFICATE-----\n";

/** What the user wrote, and what is left of it in the entry. */
const IN_A_SECRET = [
  ["indented", { config: { a: PEM } }, { config: { a: "$" } }],
  ["quoted", { config: { a: `it's: "MARKED1"` } }, { config: { a: "$" } }],
  ["folded", { config: { a: `MARKED1${" and more words".repeat(9)}` } }, { config: { a: "$" } }],
  ["escaped", { json: { a: "<MARKED1>&\\\n2" } }, { json: { a: "$" } }],
  ["a template", { template: "{{ .Release.Name }}-MARKED1" }, { template: "$" }],
  [
    "in JSON",
    { account: JSON.stringify({ id: "x", private_key: "MARKED1\nMARKED2" }) },
    { account: '{"id":"x","private_key":"$"}' },
  ],
  ["in a URL", { address: "postgres://app:MARKED1@db/app" }, { address: "postgres://$@db/app" }],
  ["split", { users: ["zoe:MARKED1"] }, { users: ["zoe:$"] }],
  [
    "in a manifest",
    { extra: "apiVersion: v1\nkind: Secret\nmetadata: { name: b }\nstringData: { a: MARKED1, b: MARKED2 }" },
    { extra: "apiVersion: v1\nkind: Secret\nmetadata: { name: b }\nstringData: { a: $, b: $ }" },
  ],
];
const OPEN = {
  image: "example/postgres:16",
  address: "https://user:${PASSWORD}@host",
  page: "http://host:8080/users/@me",
  args: ["--use-token=true", "--token", "--verbose"],
  password: "$__file{/etc/secrets/password}",
  "agent-inject-token": "true",
  note: "Basic authentication is disabled",
};
const FORMS = [
  "postgres://app:%@db/app",
  "app:%@tcp(db:3306)/app",
  "host=db password=% ssl=on",
  "jdbc:h2://db?password=%&a=b",
  "-v --tsig-secret=% --fast",
];
const manifest = (...values) =>
  `apiVersion: v1\nkind: Secret\nmetadata:\n  name: b\nstringData:\n${values.map((value, at) => `  key${at}: ${value}\n`).join("")}type: Opaque\n`;

function examine(texts, values) {
  const files = new Map(Object.entries(texts).map(([path, text]) => [path, Buffer.from(text)]));
  const release = { release: "app", namespace: "app", values, files, reference: { type: "none" } };
  return examineRelease(release, "app", { kubernetes: "1.34.3", report() {} });
}

describe("an import takes out of the values", () => {
  it.each([
    ...IN_A_SECRET,
    [
      "short, repeated or a template in a manifest",
      { extra: manifest("Zq9", "MARKED1", "MARKED1", '"MARKED1-{{ .Release.Name }}"', "|\n    MARKED1\n    two") },
      { extra: manifest("$", "$", "$", '"$"', "|\n    $") },
    ],
    [
      "a password in any of these forms",
      {
        open: FORMS.map((form) => form.replace("%", "$pa@s/MARKED1")).concat(
          "https://MARKED1token@git",
          "--db-password",
          "MARKED1",
        ),
      },
      { open: FORMS.map((form) => form.replace("%", "$")).concat("https://$@git", "--db-password", "$") },
    ],
    [
      "in a Secret, and not the same text elsewhere",
      { config: { a: "zone=eu-west-1" }, open: { zone: "eu-west-1" } },
      { config: { a: "$" }, open: { zone: "eu-west-1" } },
    ],
    ["like an example, or in another script", { config: { a: "111111", b: "пароль" } }, { config: { a: "$", b: "$" } }],
    ["a plain word", { users: ["zoe:plainword"] }, { users: ["zoe:$"] }],
    [
      "of a credential's form",
      { open: ["redis://:MARKED1@cache", "Bearer MARKED1234567890", "--dns-api-key=MARKED1"] },
      { open: ["redis://:$@cache", "Bearer $", "--dns-api-key=$"] },
    ],
    ["nothing else", { open: OPEN }, { open: OPEN }],
  ])("what is %s", async (_, values, expected) => {
    const examined = await examine(FILES, values);
    expect(JSON.parse(JSON.stringify(valuesOfEntry(examined)).replace(/\$\{APP_\w+\}/g, "$"))).toEqual(expected);
    expect(withSecretsReplaced(values, examined.secrets, ({ text }) => text)).toEqual(values);
  });
});

it("a pull warns of the same values, and of no other", async () => {
  const operators = Object.fromEntries(
    [...IN_A_SECRET.map(([, values]) => values), { open: OPEN }].map((values, at) => [
      `app-${at}`,
      { namespace: `app-${at}`, helm: { chart: "chart", values } },
    ]),
  );
  const warned = [];
  const report = ({ message }) => warned.push(/of (app-\d+) is vendored in the clear/.exec(message)?.[1]);
  await pull({ dir: project({ operators }, inFolder(FILES)), report });
  expect(warned.filter(Boolean).sort()).toEqual(Object.keys(operators).slice(0, -1));
});

it("an import names the keys of Secrets that no secret accounts for", async () => {
  const secret =
    "apiVersion: v1\nkind: Secret\nmetadata: { name: app }\nstringData: { fixed: a, hash: {{ sha256sum .Values.word }} }";
  const files = chart({ secret }, { "values.yaml": "word: ''\n" });
  expect((await examine(files, { word: "MARKED1" })).plainKeys).toEqual(["hash of Secret app"]);
});

it("a pull does not warn of a value whose text came into a Secret with another", async () => {
  const values = { config: { a: "zone=eu-west-1 key=${TOKEN}" }, open: { zone: "eu-west-1" } };
  const secrets = { TOKEN: { secretRef: { namespace: "a", name: "b", key: "c" } } };
  const dir = project({ secrets, operators: { app: { helm: { chart: "chart", values } } } }, inFolder(FILES));
  const warnings = [];
  await pull({ dir, report: ({ type, message }) => type === "warning" && warnings.push(message) });
  expect(warnings).toEqual([]);
});

describe("an entry", () => {
  const TEXTS = ["yes", "off", "y", "1_000", "0o17", "0644", "~", "<<", "1e3", "1:30"];

  it.each(["operators: {}\n", "operators: { a: { path: a } }\n"])(
    "keeps text that Helm would read as something else, in %j",
    (rest) => {
      const same = { a: 1 };
      const values = {
        n: TEXTS,
        ...Object.fromEntries(TEXTS.map((text) => [text, text])),
        one: same,
        two: same,
        big: 2n ** 60n,
      };
      const entry = { helm: { chart: "chart", release: "with.dot", values } };
      const edited = editConfig(parseConfigFile(`name: a\n${rest}`, "lading.yaml"), ["operators", "b"], entry);
      expect(edited.raw.operators.b).toEqual(entry);
    },
  );

  it("that is invalid is refused for its own fault", () => {
    const file = parseConfigFile("name: a\n", "lading.yaml");
    expect(() => editConfig(file, ["operators", "b"], { path: "b", namespace: "B" })).toThrow(/a namespace takes/);
  });
});
