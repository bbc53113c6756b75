const PUBLIC_SERVER = "https://github.com";
const PUBLIC_API = "https://api.github.com";
const PUBLIC_ORIGINS = [PUBLIC_SERVER, PUBLIC_API, "https://raw.githubusercontent.com", "https://codeload.github.com"];

const originOf = (address: string | undefined) => (address && URL.canParse(address) ? new URL(address).origin : "");

/** The GitHub that the token belongs to. Actions sets these variables, also on GitHub Enterprise. */
const ownServer = () => originOf(process.env.GITHUB_SERVER_URL) || PUBLIC_SERVER;

/** The token, if `origin` is a host of the GitHub that it was made for. */
export function githubToken(origin: string): string | undefined {
  const own = ownServer() === PUBLIC_SERVER ? PUBLIC_ORIGINS : [ownServer()];
  if (![...own, originOf(process.env.GITHUB_API_URL)].includes(origin)) return undefined;
  return (process.env.GITHUB_TOKEN || process.env.GH_TOKEN)?.trim() || undefined;
}

/** The address of the API for repositories on `origin`, if that is a GitHub. */
export function githubApi(origin: string): string | undefined {
  const server = PUBLIC_ORIGINS.includes(origin) ? PUBLIC_SERVER : origin;
  const named = server === ownServer() ? process.env.GITHUB_API_URL?.replace(/\/+$/, "") : undefined;
  return named || (server === PUBLIC_SERVER ? PUBLIC_API : undefined);
}
