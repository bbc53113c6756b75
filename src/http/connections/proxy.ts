// Chooses a proxy by the rules of Go's golang.org/x/net/http/httpproxy, which kubectl and Helm follow.
import { BlockList, isIP } from "node:net";
import { domainToASCII } from "node:url";
import { LadingError } from "../../base/errors.js";

type Variables = Record<string, string | undefined>;

const LOOPBACK = ["127.0.0.0/8", "::1/128"];

/** The proxy that the environment names for `target`, or `undefined` for a direct connection. */
export function proxyFor(target: URL, env: Variables = process.env): URL | undefined {
  const isHttps = target.protocol === "https:";
  const variable = variableSet(isHttps ? "HTTPS_PROXY" : "HTTP_PROXY", env);
  if (!variable) return undefined;
  const host = withoutBrackets(target.hostname);
  const port = target.port || (isHttps ? "443" : "80");
  const exceptions = (env.NO_PROXY || env.no_proxy || "").split(",").map((entry) => entry.trim().toLowerCase());
  if (host === "localhost" || [...LOOPBACK, ...exceptions].some((entry) => matches(entry, host, port)))
    return undefined;
  if (!isHttps && env.REQUEST_METHOD) {
    throw new LadingError("invalid-url", `${variable} is not used in a CGI program, where a request can set it`);
  }
  return parseProxy(variable, env[variable] ?? "");
}

/** The upper-case name wins. */
function variableSet(name: string, env: Variables): string | undefined {
  return [name, name.toLowerCase()].find((spelling) => env[spelling]);
}

function parseProxy(variable: string, value: string): URL {
  // With either SOCKS scheme, it is the proxy that resolves host names.
  const address = value.includes("://") ? value.replace(/^socks5h:/i, "socks5:") : `http://${value}`;
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url?.hostname && ["http:", "https:", "socks5:"].includes(url.protocol)) return url;
  // The value is not quoted, since it may hold a password.
  throw new LadingError("invalid-url", `${variable} is not the address of an http, https or socks5 proxy`, {
    hint: "Write it like http://proxy.example.com:3128. Percent-encode special characters in a password.",
  });
}

/** Whether an entry of `NO_PROXY` covers a host. As in Go, a malformed entry covers nothing. */
function matches(entry: string, host: string, port: string): boolean {
  if (entry === "*") return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return isInSubnet(host, network, Number(bits));
  const [, name = entry, onlyPort] = /^(\[.*\]|[^:]*):(\d*)$/.exec(entry) ?? [];
  if (!name || (onlyPort && onlyPort !== port)) return false;
  const address = withoutBrackets(name);
  if (isIP(address)) return isInSubnet(host, address, addressBits(address));
  if (isIP(host)) return false;
  // `example.com` covers itself and its subdomains. `.example.com` and `*.example.com` cover the subdomains only.
  const bare = name.replace(/^\*?\./, "");
  const domain = /^[ -~]*$/.test(bare) ? bare : domainToASCII(bare);
  return host.endsWith(`.${domain}`) || (bare === name && host === domain);
}

function isInSubnet(host: string, network: string, bits: number): boolean {
  if (!isIP(host) || !isIP(network) || bits > addressBits(network)) return false;
  // Node would count every IPv4 address as part of an IPv6 network such as ::/0.
  if (isIP(host) === 4 && isIP(network) === 6 && bits < 96) return false;
  const subnet = new BlockList();
  subnet.addSubnet(network, bits, familyOf(network));
  return subnet.check(host, familyOf(host));
}

const familyOf = (address: string) => (isIP(address) === 4 ? "ipv4" : "ipv6");

const addressBits = (address: string) => (isIP(address) === 4 ? 32 : 128);

export const withoutBrackets = (host: string) => host.replace(/^\[(.*)\]$/, "$1");
