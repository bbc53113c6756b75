import { beforeAll, expect, it } from "vitest";
import { installCrds } from "../../src/inspect/scratch-cluster.js";
import { serverFaults } from "../../src/inspect/server-faults.js";
import { typeDefinedBy } from "../../src/install/crds.js";
import { validateResource } from "../../src/schema/validate/resource.js";
import { compileRule } from "../../src/schema/validate/rules.js";
import { sharedSandbox } from "../support/cluster.js";
import { objectOf, widget, widgetCrd } from "../support/schemas.js";

const TEXTS = [
  "",
  "aBa",
  "ÄäİıßK\u212a",
  "😀a😀b",
  "e\u0301é",
  "\uff21😀",
  "\u0085\u00a0 a\u2003\ufeff",
  "\ufeff\u3000",
];
const PARTS = ["", "a", "😀", "é", "\uff21"];
const NUMBERS = [-1, 0, 1, 2, 3, 4, 9];

/** Expressions of the text `s`, the part `p`, the list `l` of those two, and the number `n`. */
const EXPRESSIONS = [
  "s.lowerAscii()",
  "s.upperAscii()",
  "s.trim()",
  "string(s.size() * 100 + size(bytes(s)))",
  "s.charAt(n)",
  "s.substring(n)",
  "s.substring(1, n)",
  "string(s.indexOf(p))",
  "string(s.indexOf(p, n))",
  "string(s.lastIndexOf(p))",
  "string(s.lastIndexOf(p, n))",
  "s.split(p)",
  "s.split(p, n)",
  "s.replace(p, '|')",
  "s.replace(p, '|', n)",
  "s.find('^..')",
  "s.findAll('[^a]')",
  "s.findAll('a*', n)",
  "s.matches('^.{4}$') || s.matches('(?i)ää.*kk') ? 'y' : 'n'",
  "s.contains(p) && (s.startsWith(p) || s.endsWith(p)) ? 'y' : 'n'",
  "s < p ? 'less' : (s) > p + '' ? 'more' : 'same'",
  "[s].all(x, x <= '\\uFF21') && s >= p ? 'y' : 'n'",
  "l.isSorted() ? 'y' : 'n'",
  "l.min() == s ? 'y' : 'n'",
  "l.max() == s ? 'y' : 'n'",
  "string(l.indexOf('a') * 10 + l.lastIndexOf(s))",
  "s.startsWith('\\U0001F600') ? '\\xe9\\351\\u00e9' : ''",
];

const group = "strings.validate.example.com";
const onSelf = (expression) => expression.replace(/(?<![\w'])[spln](?![\w'])/g, "self.$&");
const text = { type: "string", maxLength: 40 };
const list = { type: "array", maxItems: 20, items: text };
const givesList = (expression) => /split|findAll/.test(expression);
const schemaFor = (expression) => ({
  type: "array",
  maxItems: 300,
  items: objectOf(
    { s: text, p: text, l: list, n: { type: "integer" }, want: givesList(expression) ? list : text },
    { "x-kubernetes-validations": [{ rule: `(${onSelf(expression)}) == self.want` }] },
  ),
});
const crd = widgetCrd(group, objectOf(Object.fromEntries(EXPRESSIONS.map((one, at) => [`e${at}`, schemaFor(one)]))));

/** Every combination of the arguments that the expression uses, with the result offline as `want`. */
function casesOf(expression) {
  const program = compileRule(onSelf(expression));
  const used = (names, values) =>
    new RegExp(`self\\.[${names}]`).test(onSelf(expression)) ? values : values.slice(0, 1);
  return TEXTS.flatMap((s) =>
    used("pl", PARTS).flatMap((p) =>
      used("n", NUMBERS).map((n) => {
        const given = { s, p, l: [s, p], n };
        try {
          return { ...given, want: program({ self: new Map(Object.entries({ ...given, n: BigInt(n) })) }) };
        } catch {
          return given;
        }
      }),
    ),
  );
}

let cluster;
let minor;
beforeAll(async () => {
  ({ cluster } = await sharedSandbox());
  minor = Number.parseInt((await cluster.request({ path: "/version" })).minor, 10);
  await installCrds(cluster, [crd]);
});

it.each(EXPRESSIONS)("gives the server's result, or fails where it does: %s", async (expression) => {
  // Older servers fail on a search that starts at or past the end.
  const startsPastEnd = ({ s, n }) => /ndexOf\(p/.test(expression) && Math.max(n, 0) >= [...s].length;
  const cases = casesOf(expression).filter((one) => minor >= 34 || !startsPastEnd(one));
  const items = cases.map((one) => ({ want: givesList(expression) ? [] : "", ...one }));
  const object = widget(group, { [`e${EXPRESSIONS.indexOf(expression)}`]: items });
  const faults = await serverFaults(cluster, typeDefinedBy(crd, "v1"), object);
  const onServer = cases.map((one, index) => {
    const message = faults.find(({ at }) => at[2] === index)?.message;
    return { ...one, server: !message ? "equal" : message.includes("evaluating rule") ? "error" : "different" };
  });
  expect(onServer.filter(({ want, server }) => server !== (want === undefined ? "error" : "equal"))).toEqual([]);
  const offline = validateResource(object, crd);
  expect([offline.faults.length, offline.unchecked]).toEqual([faults.length, []]);
});

it("leaves `reverse` on a string unchecked, since the server has no such function", async () => {
  const rules = { "x-kubernetes-validations": [{ rule: "self.reverse() == self" }] };
  const reversing = widgetCrd(`reverse.${group}`, { ...text, ...rules });
  await expect(installCrds(cluster, [reversing])).rejects.toThrow("reverse");
  expect(validateResource(widget(`reverse.${group}`, "é😀"), reversing)).toMatchObject({ faults: [], unchecked: [{}] });
});
