import { join } from "node:path";
import { pathToFileURL } from "node:url";
import internals from "./internals.mjs";
import { atMost, benchOperators, takeTurns } from "./measure.mjs";

const { commit, folder, git, lading, pulledProject, repull, startBrowser } = internals;
const NEWER = { "knative-serving": "v1.22.1", "cert-manager": "v1.19.4", "cloudnative-pg": "1.30.0" };

export async function benchPage({ runs }) {
  const cwd = await pulledProject({ operators: benchOperators() });
  git(cwd, "init", "--quiet");
  commit(cwd);
  await repull(cwd, { operators: benchOperators(NEWER) });
  const pageOf = async (line) => (await lading([...line.split(" "), "-o", "html"], { cwd })).stdout;
  const pages = {
    "first install": await pageOf("plan --offline --all"),
    "upgrade of three": await pageOf("diff --base HEAD"),
    "one line": "<h1>One line</h1>",
  };
  const browser = await startBrowser();
  const open = (html) => async () => {
    const file = join(folder({ "page.html": html }), "page.html");
    const tab = await browser.newPage();
    const start = performance.now();
    await tab.goto(pathToFileURL(file).href);
    await tab.evaluate(
      "document.querySelector('h1').id, new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)))",
    );
    const seconds = (performance.now() - start) / 1000;
    await tab.close();
    return { seconds, kilobytes: Buffer.byteLength(html) / 1000 };
  };
  const jobs = Object.fromEntries(Object.entries(pages).map(([name, html]) => [name, open(html)]));
  const rows = await takeTurns(runs, jobs).finally(() => browser.close());
  const slowest = Math.max(...Object.values(rows).map(({ seconds }) => seconds));
  return { rows, targets: [atMost("the slowest page, seconds", slowest, 1)] };
}
