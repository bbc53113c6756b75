import { LadingError } from "../base/errors.js";
import { textAt, valueAt } from "../base/json.js";
import { download } from "../http/download.js";
import { githubApi } from "../http/github.js";
import { nextPage } from "../http/request.js";

/** Where on GitHub the versions of a URL are listed. */
export interface GithubListing {
  /** The API's address of a repository's releases or tags. */
  address: string;
  /** A tag's name, with `{version}` in it. */
  tag: string;
}

const MAX_PAGES = 100;
const ASSET = /^(https?:\/\/[^/]+)\/([\w.-]+\/[\w.-]+)\/releases\/download\/(.*\{version\}[^/]*)\/[^/]+$/;
const RAW_FILE = /^(https?:\/\/[^/]+)\/([\w.-]+\/[\w.-]+)\/(?:raw\/)?(?:refs\/tags\/)?([^/]*\{version\}[^/]*)\//;

/** For a release's asset or a file at a tag, with `{version}` in the tag. */
export function githubListing(url: string): GithubListing | undefined {
  const asset = ASSET.exec(url);
  const [, server = "", repository, tag = ""] = asset ?? RAW_FILE.exec(url) ?? [];
  const api = URL.canParse(server) ? githubApi(new URL(server).origin) : undefined;
  if (api === undefined) return undefined;
  return { address: `${api}/repos/${repository}/${asset ? "releases" : "tags"}`, tag: tag.replace(/%2F/gi, "/") };
}

/** The tags over all pages. Draft releases are left out, since only maintainers can download from them. */
export async function listGithubTags(
  address: string,
  { prereleases, signal }: { prereleases: boolean; signal?: AbortSignal | undefined },
): Promise<string[]> {
  const refuse = (cause: string) => new LadingError("download-failed", `${address}: ${cause}`);
  const headers = { accept: "application/vnd.github+json", "x-github-api-version": "2022-11-28" };
  const tags: string[] = [];
  let next = `${address}?per_page=100`;
  for (let page = 0; page < MAX_PAGES; page++) {
    const reply = await download(next, { headers, signal });
    let items: unknown;
    try {
      items = JSON.parse(reply.bytes.toString());
    } catch {}
    if (!Array.isArray(items)) throw refuse("the reply is not a list");
    const offered = items.filter((item) => !valueAt(item, "draft") && (prereleases || !valueAt(item, "prerelease")));
    tags.push(...offered.flatMap((item) => textAt(item, "tag_name") ?? textAt(item, "name") ?? []));
    const link = nextPage(reply);
    if (link === undefined) return tags;
    next = link;
  }
  throw refuse(`the list has more than ${MAX_PAGES} pages`);
}
