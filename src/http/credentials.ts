import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { unescape as percentDecode } from "node:querystring";
import { githubToken } from "./github.js";

/** The value of an `Authorization` header for HTTP Basic authentication. */
export const basic = (user: string, password: string) =>
  `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}`;

/** The `Authorization` header for an address: from the URL itself, GitHub's token, or the user's netrc file. */
export function authorizationFor(url: URL): string | undefined {
  if (url.username || url.password) return basic(percentDecode(url.username), percentDecode(url.password));
  const token = githubToken(url.origin);
  return token ? `Bearer ${token}` : fromNetrc(url.hostname);
}

/** A `default` entry is never used: it would go to every host that a config names. */
function fromNetrc(host: string): string | undefined {
  let text: string;
  try {
    text = readFileSync(process.env.NETRC || join(homedir(), ".netrc"), "utf8");
  } catch {
    return undefined;
  }
  const pairs = text.replace(/^\s*#.*/gm, "").matchAll(/(?<!\S)(?:default(?!\S)|(\w+)\s+(?:"([^"]*)"|(\S+)))/g);
  let entry: Map<string, string> | undefined;
  for (const [, key, quoted, bare] of pairs) {
    const value = quoted ?? bare ?? "";
    if (key !== undefined && key !== "machine") entry?.set(key, value);
    else if (entry) break;
    else if (value.toLowerCase() === host) entry = new Map();
  }
  return entry?.has("password") ? basic(entry.get("login") ?? "", entry.get("password") ?? "") : undefined;
}
