// The HTML page, in Chromium.

import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { hasBrowser, startBrowser } from "../support/browser.js";
import { lading } from "../support/cli.js";
import { deployment } from "../support/controller.js";
import { folder } from "../support/files.js";
import { configMap } from "../support/objects.js";
import { pulledProject } from "../support/project.js";
import { objectOf, widgetCrd } from "../support/schemas.js";
import { pinned, releasesOf } from "./support.js";

const MARKUP = `</pre></script><img src="x.png" onerror="document.title='ran'"><b>bold</b>`;
const PASSWORD = "correct-horse-battery";

const objectsAt = (version) => [
  deployment("web", `registry.example.com/${"long".repeat(30)}/web:${version}`),
  widgetCrd("page.example.com", {
    ...objectOf(version === "1.0.0" ? { colour: { type: "string" } } : {}),
    "x-kubernetes-validations": version === "1.2.0" ? [{ rule: "true", message: MARKUP }] : [],
  }),
  configMap("notes", { text: version === "1.0.0" ? "plain" : MARKUP }),
  { apiVersion: "v1", kind: "Secret", metadata: { name: "login" }, stringData: { password: PASSWORD + version } },
];

describe.skipIf(!hasBrowser)("-o html", () => {
  const pages = {};
  let browser;
  beforeAll(async () => {
    const upgrade = { maxMinors: 1, stops: [{ version: "1.1", reason: MARKUP }] };
    const operators = { app: pinned("app", "1.0.0", upgrade, { namespace: "app", alsoVendor: ["1.2.0"] }) };
    const files = releasesOf("app", ["1.0.0", "1.1.0", "1.2.0"], objectsAt);
    const cwd = await pulledProject({ kubernetes: "1.33", operators }, files);
    for (const line of ["route --kubernetes 1.34", "diff app 1.0.0 1.2.0", "plan --offline --all"])
      pages[line.split(" ")[0]] = (await lading([...line.split(" "), "-o", "html"], { cwd })).stdout;
    browser = await startBrowser();
  });
  afterAll(() => browser?.close());

  async function open(name, options = {}) {
    const page = await browser.newPage(options);
    const trouble = [];
    page.on("request", (request) => request.isNavigationRequest() || trouble.push(request.url()));
    page.on("console", (message) => trouble.push(message.text())).on("pageerror", (error) => trouble.push(error));
    await page.goto(pathToFileURL(join(folder({ "page.html": pages[name] }), "page.html")).href);
    const shown = (selector) => page.locator(`${selector}:visible`).allInnerTexts();
    return { page, trouble, shown };
  }

  it.each([
    ["route", "A route of 3 steps to Kubernetes 1.34."],
    ["diff", "app can break users."],
    ["plan", "This can be applied."],
  ])("of %s starts with the verdict, loads nothing, hides secrets and fits a phone", async (name, verdict) => {
    const { page, trouble, shown } = await open(name, { viewport: { width: 360, height: 700 } });
    await page.getByRole("button", { name: "Unfold all" }).click();
    expect([await shown("h1"), trouble]).toEqual([[verdict], []]);
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
    expect(await page.innerText("body")).toContain("Secret app/login");
    for (const secret of [PASSWORD, btoa(PASSWORD)]) expect(pages[name]).not.toContain(secret);
  });

  it("keeps upstream's text as text", async () => {
    const { page, shown } = await open("route");
    await page.getByRole("button", { name: "Unfold all" }).click();
    expect(await shown(".entry")).toContainEqual(expect.stringContaining(MARKUP));
    expect((await shown("pre")).join()).toContain("</pre></script><img");
    expect([await page.locator("img, main b:text('bold')").count(), await page.title()]).toEqual([
      0,
      expect.stringMatching(/^Route/),
    ]);
  });

  it("reads without scripts: the timeline, the breaking changes, restarts, folds and the order", async () => {
    const { page, shown } = await open("route", { javaScriptEnabled: false });
    expect(await shown(".timeline .change")).toEqual(["1.0.0 → 1.1.0", "1.1.0 → 1.2.0", "1.33 → 1.34"]);
    expect(await shown("#card-0 [data-topic=breaking] .entry p")).toEqual(["Widget v1: spec.colour is removed"]);
    expect(await shown("#card-0 [data-topic=restarts] .entry p")).toEqual(["Deployment app/web"]);
    expect([await shown("search"), await shown("pre")]).toEqual([[], []]);
    await page.click("#card-0 [data-topic=fields] > summary");
    await page.click("#card-0 summary:text('Deployment app/web')");
    expect(await shown("pre")).toEqual([expect.stringContaining("web:1.1.0")]);
    expect(await shown(".lanes .crds, .lanes .workloads")).toEqual(["CRD", "Deployment"]);
  });

  it("is searched, filtered and unfolded by keyboard alone", async () => {
    const { page, shown } = await open("route");
    const { keyboard } = page;
    await keyboard.press("Tab");
    await keyboard.press("Enter");
    expect(await page.evaluate("document.activeElement.id")).toBe("card-0");
    await keyboard.press("/");
    await keyboard.type("colour");
    expect([await shown("article h3 .change"), await shown(".entry p")]).toEqual([
      ["1.0.0 → 1.1.0"],
      ["Widget v1: spec.colour is removed"],
    ]);
    await keyboard.press("Escape");
    expect(await shown("article")).toHaveLength(3);
    for (const key of ["Tab", "Space"]) await keyboard.press(key);
    expect(new Set(await shown(".entry .mark"))).toEqual(new Set(["!"]));
    await keyboard.press("Escape");
    await page.getByRole("button", { name: "Images" }).press("Enter");
    expect(await shown(".group > summary")).toEqual(["Images 1", "Images 1"]);
  });

  it.each(["light", "dark"])("has text with a contrast of 4.5 or more in %s", async (colorScheme) => {
    const { page } = await open("route", { colorScheme });
    const colours = await page.evaluate(() => {
      const behind = (element) => {
        const { backgroundColor } = getComputedStyle(element);
        return backgroundColor.startsWith("rgba") ? behind(element.parentElement) : backgroundColor;
      };
      return [...document.querySelectorAll("body, body *")].map((one) => [getComputedStyle(one).color, behind(one)]);
    });
    const luminance = (colour) => {
      const linear = colour.match(/\d+/g).map((part) => ((part / 255 + 0.055) / 1.055) ** 2.4);
      return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05;
    };
    const ratios = colours.map((pair) => Math.max(...pair.map(luminance)) / Math.min(...pair.map(luminance)));
    expect(Math.min(...ratios)).toBeGreaterThanOrEqual(4.5);
    expect(luminance(colours[0][1]) < 0.2).toBe(colorScheme === "dark");
  });

  it("prints dark on light, unfolded and without its controls", async () => {
    const { page } = await open("route", { colorScheme: "dark", javaScriptEnabled: false });
    const height = async () => (await page.locator("#card-0").boundingBox()).height;
    await page.emulateMedia({ media: "print" });
    const printed = await height();
    await page.evaluate("for (const fold of document.querySelectorAll('details')) fold.open = true");
    expect([await height(), await page.evaluate("getComputedStyle(document.body).color")]).toEqual([
      printed,
      "rgb(27, 34, 48)",
    ]);
  });
});
