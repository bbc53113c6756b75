import { LadingError } from "../base/errors.js";
import { isLoopback } from "../http/address.js";

/** A repository, or a manifest in it. A digest takes precedence over a tag. */
export interface OciReference {
  /** With its port, if it has one. */
  host: string;
  repository: string;
  tag?: string | undefined;
  digest?: string | undefined;
}

const HOST = /^(?:[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?|\[[0-9a-f:]+\])(?::\d{1,5})?$/i;
const PATH_PART = /^[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*$/;
const TAG = /^\w[\w.-]{0,127}$/;
export const DIGEST = /^(?:sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})$/;

/** Reads `[oci://]host[:port]/repository[:tag][@digest]`. No registry is assumed. */
export function parseReference(written: string): OciReference {
  const text = written.replace(/^oci:\/\//, "");
  const refuse = (cause: string, shown = text) =>
    new LadingError("invalid-reference", `${shown} is not an OCI reference: ${cause}`, {
      hint: "Write it like registry.example.com/team/name:1.2.3, and log in with `docker login`.",
    });
  if (/@.*\//.test(text)) throw refuse("it holds a login", text.replace(/.*@(?=.*\/)/, ""));
  if (text.includes("://")) throw refuse("its scheme can only be oci://");

  const [, host = "", path = "", tag, digest] = /^([^/]*)\/?([^:@]*)(?::([^@]*))?(?:@(.*))?$/s.exec(text) ?? [];
  if (!HOST.test(host) || !/[.:]|^localhost$/.test(host)) throw refuse("it does not start with a registry's host");
  if (!path.split("/").every((part) => PATH_PART.test(part))) {
    throw refuse("a repository takes lower-case letters and digits, with . _ - and / between them");
  }
  if (tag !== undefined && !TAG.test(tagFor(tag))) throw refuse("a tag takes up to 128 letters, digits and . _ -");
  if (digest !== undefined && !DIGEST.test(digest)) throw refuse("a digest is sha256: and 64 hexadecimal digits");
  const isOfficial = isDockerHub(host) && !path.includes("/");
  return {
    host: host.toLowerCase(),
    repository: isOfficial ? `library/${path}` : path,
    tag: tag && tagFor(tag),
    digest,
  };
}

export function formatReference({ host, repository, tag, digest }: OciReference): string {
  return `${host}/${repository}${tag ? `:${tag}` : ""}${digest ? `@${digest}` : ""}`;
}

/** A tag cannot hold `+`, so Helm writes `_` for it, and so does Lading. */
export function tagFor(version: string): string {
  return version.replaceAll("+", "_");
}

/** Docker Hub has three host names: one in references, one in credential files, and one for its API. */
export function isDockerHub(host: string): boolean {
  return /^(index\.|registry-1\.)?docker\.io$/i.test(host);
}

/** Credentials and content cross a network only under TLS. */
export function isSafeAddress({ protocol, hostname }: URL): boolean {
  return protocol === "https:" || (protocol === "http:" && isLoopback(hostname));
}
