import { isIP } from "node:net";
import { type Environment, EvaluationError } from "@marcbachmann/cel-js";
import { formatTest } from "../validate/formats.js";
import { addParser } from "./parser.js";

/** An address, as a number of `width` bits. */
class Ip {
  constructor(
    readonly value: bigint,
    readonly width: number,
  ) {}
}

class Cidr {
  constructor(
    readonly ip: Ip,
    readonly bits: number,
  ) {}
}

class Url {
  constructor(readonly parts: Record<string, string | undefined>) {}
}

/** Kubernetes takes no zone, no leading zero and no IPv4 address inside an IPv6 one. */
function parseIp(text: string): Ip | undefined {
  const family = text.includes("%") ? 0 : isIP(text);
  if (family === 0) return undefined;
  if (family === 4)
    return new Ip(
      text.split(".").reduce((sum, part) => (sum << 8n) + BigInt(part), 0n),
      32,
    );
  const [head = [], tail = []] = new URL(`http://[${text}]`).hostname
    .slice(1, -1)
    .split("::")
    .map((half) => half.split(":").filter(Boolean));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill(""), ...tail];
  const value = BigInt(`0x${groups.map((group) => group.padStart(4, "0")).join("")}`);
  return value >> 32n === 0xffffn ? undefined : new Ip(value, 128);
}

function parseCidr(text: string): Cidr | undefined {
  const [, address = "", bits] = /^(.*)\/(0|[1-9]\d*)$/.exec(text) ?? [];
  const ip = parseIp(address);
  return ip && Number(bits) <= ip.width ? new Cidr(ip, Number(bits)) : undefined;
}

function parseUrl(text: string): Url | undefined {
  const isValid = formatTest("uri")?.(text);
  if (isValid === undefined) throw new EvaluationError("only the server's own parser can validate this URL");
  const parts = /^(?:(?<scheme>[^:/]+):\/\/(?<host>(?<hostname>[^/:]*)(?::(?<port>\d+))?))?(?<path>[^?]*)/.exec(text);
  return isValid ? new Url({ ...parts?.groups, scheme: parts?.groups?.scheme?.toLowerCase() }) : undefined;
}

export function addNetworkFunctions(environment: Environment): void {
  environment.registerType("Ip", Ip).registerType("Cidr", Cidr).registerType("Url", Url);
  const toIp = addParser(environment, { test: "isIP", convert: "ip", type: "Ip" }, parseIp);
  const toCidr = addParser(environment, { test: "isCIDR", convert: "cidr", type: "Cidr" }, parseCidr);
  addParser(environment, { test: "isURL", convert: "url", type: "Url" }, parseUrl);
  const containsIp = ({ ip, bits }: Cidr, other: Ip) =>
    ip.width === other.width && (ip.value ^ other.value) >> BigInt(ip.width - bits) === 0n;
  const containsCidr = (outer: Cidr, inner: Cidr) => outer.bits <= inner.bits && containsIp(outer, inner.ip);
  environment
    .registerOperator("Ip == Ip", (a: Ip, b: Ip) => a.width === b.width && a.value === b.value)
    .registerFunction("Ip.family(): int", ({ width }: Ip) => (width === 32 ? 4n : 6n))
    .registerFunction("Ip.isUnspecified(): bool", ({ value }: Ip) => value === 0n)
    .registerFunction("Ip.isLoopback(): bool", (ip: Ip) =>
      containsIp(toCidr(ip.width === 32 ? "127.0.0.0/8" : "::1/128"), ip),
    )
    .registerFunction("Cidr.ip(): Ip", ({ ip }: Cidr) => ip)
    .registerFunction("Cidr.prefixLength(): int", ({ bits }: Cidr) => BigInt(bits))
    .registerFunction("Cidr.containsIP(Ip): bool", containsIp)
    .registerFunction("Cidr.containsIP(string): bool", (cidr: Cidr, text: string) => containsIp(cidr, toIp(text)))
    .registerFunction("Cidr.containsCIDR(Cidr): bool", containsCidr)
    .registerFunction("Cidr.containsCIDR(string): bool", (cidr: Cidr, text: string) =>
      containsCidr(cidr, toCidr(text)),
    );
  const getters = { Scheme: "scheme", Host: "host", Hostname: "hostname", Port: "port", EscapedPath: "path" };
  for (const [name, part] of Object.entries(getters)) {
    environment.registerFunction(`Url.get${name}(): string`, ({ parts }: Url) => parts[part] ?? "");
  }
}
