import { describe, expect, test } from "vitest";
import { complete } from "../../src/cli/completion/candidates.js";
import { createProgram } from "../../src/cli/program.js";
import { runProgram } from "../../src/tools/run.js";
import { pathFolders, programsIn } from "../../src/tools/search.js";
import { lading } from "../support/cli.js";
import { folder } from "../support/files.js";
import { userEnv } from "../support/shell.js";

const cwd = folder({
  "lading.yaml": { name: "here", operators: { web: {}, db: {} }, environments: { prod: { operators: { queue: {} } } } },
  "other one/lading.yaml": { name: "other", operators: { cache: {} } },
  "broken/lading.yaml": "name: [",
  "apps/web.yaml": "",
  "apple.yaml": "",
});

test.each([
  ["sandbox ", "up env down help"],
  ["help pul", "pull"],
  ["__", ""],
  ["nope ", ""],
  ["render -o ", "yaml json"],
  ["completion ", "bash zsh fish"],
  ["apply ", "web db queue"],
  ["apply web --timeout 5m ", "db queue"],
  ["apply --adopt w", "web"],
  ["apply --adopt=web,", "web,db web,queue"],
  ["pull --accept-changed=d", "db"],
  ["apply --no", "--no-wait --no-hooks"],
  ["apply --no-hooks=w", "web"],
  ["apply -- --no", ""],
  ["remove web ", ""],
  ["update w", "web"],
  ["add cert", "cert-manager"],
  ["init --name ", ""],
  [`apply -C "${cwd}/other one" `, "cache"],
  [`apply --directory=${cwd}/other\\ one `, "cache"],
  [`apply -C ${cwd}/broken `, ""],
  [`apply -C ${cwd}/nowhere --env `, ""],
])("`lading %s` is offered: %s", async (line, offered) => {
  const [kind, ...lines] = await complete(createProgram(), `lading -C '${cwd}' ${line}`);
  expect([kind, lines.map((one) => one.split("\t")[0]).join(" ")]).toEqual(["words", offered]);
});

/** Each line, and what it is after Tab. */
const LINES = {
  "lading rollb": "lading rollback",
  "lading sandbox d": "lading sandbox down",
  "lading plan --offl": "lading plan --offline",
  "lading render -o y": "lading render -o yaml",
  "lading apply --env p": "lading apply --env prod",
  "lading apply --env=p": "lading apply --env=prod",
  "lading apply --adopt=web,q": "lading apply --adopt=web,queue",
  "lading -C 'other one' apply c": "lading -C 'other one' apply cache",
  "true; lading apply w": "true; lading apply web",
  "lading validate apps/w": "lading validate apps/web.yaml",
  "lading plan --kubeconfig=appl": "lading plan --kubeconfig=apple.yaml",
  "lading plan -C ap": "lading plan -C apps",
};

const has = (shell) => Boolean(process.env.CI) || programsIn(pathFolders(), shell).length > 0;

async function shell(name, args, input?) {
  const env = { ...userEnv(), HOME: folder(), XDG_CONFIG_HOME: undefined, XDG_DATA_HOME: undefined, TERM: "xterm" };
  return (await runProgram(name, args, { cwd, env, input, signal: AbortSignal.timeout(100_000) })).stdout;
}

// After Tab, the keys go to the start of the line and turn it into a command that prints it.
const KEYS = Object.keys(LINES).map((line) => `${line}\t\x01printf 'got:%s\\n' "\x05"`);
const printed = (output) => output.match(/(?<=got:)(?!%s)[^\r\n]*/g)?.map((line) => line.replace(/[ /]+$/, ""));

describe("Tab completes commands, flags, choices, names and paths", () => {
  test("in bash", async () => {
    const typed = ['eval "$(lading completion bash)"', ...KEYS, "exit\n"].join("\n");
    expect(printed(await shell("bash", ["--norc", "-i"], typed))).toEqual(Object.values(LINES));
  });

  test.runIf(has("zsh"))("in zsh", async () => {
    // Its line editor runs only on a terminal. Each line is typed once the editor waits for it.
    const driver = `zmodload zsh/zpty; zpty inner zsh -f -i
      for keys in "$@"; do zpty -w inner "$keys"; zpty -r inner seen $'*got:[^%]*\\n*\\e\\\\[\\\\?2004h*'; print -r -- $seen; done
      zpty -d inner`;
    const setup = `bindkey -e; autoload compinit; compinit -u -D; eval "$(lading completion zsh)"; printf 'got:%s\\n' ready`;
    const output = await shell("zsh", ["-f", "-c", driver, "zsh", setup, ...KEYS]);
    expect(printed(output)).toEqual(["ready", ...Object.values(LINES)]);
  });

  test.runIf(has("fish"))("in fish", async () => {
    const script = "lading completion fish | source; for line in $argv; complete -C $line | string split -f1 \\t; end";
    const output = await shell("fish", ["-c", script, "--", ...Object.keys(LINES)]);
    expect(output.split(/\/?\n/).slice(0, -1)).toEqual(Object.values(LINES).map((line) => line.split(" ").at(-1)));
  });
});

test("a shell that has no script is wrong usage", async () => {
  expect(await lading(["completion", "csh"])).toMatchObject({ code: 2, stderr: expect.stringContaining("bash, zsh") });
});
