import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { sortBy } from "../base/collections.js";
import { decodeText } from "../base/encoding.js";
import { codeOf, LadingError } from "../base/errors.js";
import { recordAt, textAt } from "../base/json.js";
import { shorten } from "../base/text.js";
import { matchesGlob } from "../manifest/selector.js";
import { helmConfigFile } from "../tools/helm/config.js";
import { isDockerHub, type OciReference } from "./reference.js";

export type Login =
  | { type: "password"; username: string; password: string }
  /** An OAuth refresh token, which Docker calls an identity token. */
  | { type: "refresh"; token: string }
  /** Sent to the registry as it is. */
  | { type: "bearer"; token: string };

export interface LoginOptions {
  /** The `.dockerconfigjson` of pull Secrets, which come before the user's own files. */
  dockerConfigs?: readonly string[] | undefined;
  signal?: AbortSignal | undefined;
}

const DOCKER_HUB = "https://index.docker.io/v1/";

/** The login for a repository: from pull Secrets, or else as `docker login` or `helm registry login` left it. */
export async function findLogin(reference: OciReference, options: LoginOptions): Promise<Login | undefined> {
  // A Secret's helpers are never run: whoever can write a Secret must not choose the programs that we start.
  for (const text of options.dockerConfigs ?? []) {
    const login = storedLogin(parseConfig(text, "a pull Secret's .dockerconfigjson"), reference);
    if (login) return login;
  }
  const files = [
    join(process.env.DOCKER_CONFIG || join(homedir(), ".docker"), "config.json"),
    process.env.HELM_REGISTRY_CONFIG || helmConfigFile("registry/config.json"),
  ];
  for (const file of files.filter((path) => existsSync(path))) {
    const config = parseConfig(decodeText(readFileSync(file), file), file);
    const server = isDockerHub(reference.host) ? DOCKER_HUB : reference.host;
    const helper = textAt(config, "credHelpers", server) || textAt(config, "credsStore");
    const login = (helper && (await askHelper(helper, server, file, options.signal))) || storedLogin(config, reference);
    if (login) return login;
  }
  return undefined;
}

function parseConfig(text: string, origin: string): unknown {
  try {
    return JSON.parse(text.trim() || "{}");
  } catch {
    // The parser's own message quotes the text, passwords and all.
    throw new LadingError("invalid-credentials", `${origin} is not JSON`);
  }
}

/** As for the kubelet, a key may be a URL, hold `*` in its host, or name a path. The longest that fits wins. */
function storedLogin(config: unknown, { host, repository }: OciReference): Login | undefined {
  const fitting = Object.entries(recordAt(config, "auths")).flatMap(([key, entry]) => {
    const [pattern = "", ...path] = key.replace(/^https?:\/\/|(\/v[12])?\/?$/g, "").split("/");
    const labels = pattern.toLowerCase().split(".");
    const fits = isDockerHub(host)
      ? isDockerHub(pattern)
      : labels.length === host.split(".").length && host.split(".").every((l, i) => matchesGlob(labels[i] ?? "", l));
    const login = fits && `${repository}/`.startsWith([...path, ""].join("/")) ? loginIn(entry) : undefined;
    return login ? [{ login, rank: `${pattern.includes("*") ? 0 : 1}${path.join("/")}` }] : [];
  });
  return sortBy(fitting, ({ rank }) => rank).at(-1)?.login;
}

function loginIn(entry: unknown): Login | undefined {
  const [bearer, refresh] = [textAt(entry, "registrytoken"), textAt(entry, "identitytoken")];
  if (bearer) return { type: "bearer", token: bearer };
  if (refresh) return { type: "refresh", token: refresh };
  const pair = /^([^:]*):(.*)$/s.exec(Buffer.from(textAt(entry, "auth") ?? "", "base64").toString());
  const [username, password] = pair ? pair.slice(1) : [textAt(entry, "username"), textAt(entry, "password")];
  return password ? { type: "password", username: username ?? "", password } : undefined;
}

async function askHelper(name: string, server: string, file: string, signal?: AbortSignal): Promise<Login | undefined> {
  const program = `docker-credential-${name}`;
  const refuse = (cause: string) =>
    new LadingError("credential-helper", `${program} ${cause}`, {
      hint: `${file} names it as the credential helper for ${server}.`,
    });
  const { error, stdout, stderr } = await new Promise<{ error: unknown; stdout: string; stderr: string }>((resolve) => {
    const child = execFile(program, ["get"], { signal }, (error, stdout, stderr) => resolve({ error, stdout, stderr }));
    child.stdin?.on("error", () => {}).end(server);
  });
  signal?.throwIfAborted();
  if (codeOf(error) === "ENOENT") throw refuse("is not on the PATH");
  if (error && /credentials not found/i.test(stdout + stderr)) return undefined;
  // Helpers print their errors on standard output, where a failing one might have put its answer too.
  if (error) throw refuse(`failed: ${shorten((stdout.includes("Secret") ? stderr : stderr + stdout).trim(), 300)}`);
  const answer = parseConfig(stdout, `the answer of ${program}`);
  const [username = "", secret] = [textAt(answer, "Username"), textAt(answer, "Secret")];
  if (!secret) return undefined;
  return username === "<token>" ? { type: "refresh", token: secret } : { type: "password", username, password: secret };
}
