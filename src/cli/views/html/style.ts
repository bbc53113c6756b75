export const STYLE = `
:root {
  --page: #f6f7f9; --card: #fff; --text: #1b2230; --soft: #566174; --line: #dde1e8; --well: #f0f2f6;
  --good: #16703c; --good-fill: #e4f5ea; --warn: #875200; --warn-fill: #fdf1d8; --bad: #b3261e; --bad-fill: #fde9e7;
  --accent: #2853c6; --accent-fill: #e7edfc; --violet: #6b3fc0; --violet-fill: #efe8fb;
  --mono: ui-monospace, SFMono-Regular, Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #10141b; --card: #181e28; --text: #e5e9f0; --soft: #9ba6b8; --line: #2d3646; --well: #212936;
    --good: #6fd496; --good-fill: #143122; --warn: #f0bd5e; --warn-fill: #362a10; --bad: #ff958b; --bad-fill: #3d1b1a;
    --accent: #93b1ff; --accent-fill: #1b2949; --violet: #c5a9ff; --violet-fill: #2b2147;
  }
}
.plain { --tone: var(--soft); --fill: var(--well); }
.good, .added { --tone: var(--good); --fill: var(--good-fill); }
.warn { --tone: var(--warn); --fill: var(--warn-fill); }
.bad, .attention { --tone: var(--bad); --fill: var(--bad-fill); }
.changed, .removed { --tone: var(--soft); --fill: var(--well); }

* { box-sizing: border-box; }
[hidden] { display: none !important; }
body {
  max-width: 68rem; margin: 0 auto; padding: 1.5rem 1.25rem 3rem; background: var(--page); color: var(--text);
  font: 15px/1.5 system-ui, -apple-system, "Segoe UI", Roboto, sans-serif; overflow-wrap: anywhere;
}
h1, h2, h3, p, ul, ol, pre { margin: 0; padding: 0; }
h2 { margin: 2rem 0 .6rem; color: var(--soft); font-size: .78rem; letter-spacing: .07em; text-transform: uppercase; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
footer { margin-top: 2.5rem; color: var(--soft); font-size: .8rem; }
small { color: var(--soft); font-weight: 400; }

.subject { display: flex; flex-wrap: wrap; gap: 0 1.1rem; margin-bottom: .75rem; color: var(--soft); }
.subject b { color: var(--text); }
.verdict { display: flex; gap: 1rem; padding: 1.2rem 1.3rem; border: 1px solid var(--tone); border-radius: 12px; background: var(--fill); }
.verdict h1 { font-size: 1.4rem; line-height: 2.2rem; }
.flag { white-space: nowrap; }
.verdict ul { margin-top: .2rem; list-style: none; }
.verdict li + li { margin-top: .25rem; }
.sign, .dot { display: inline-grid; flex: none; place-items: center; border-radius: 50%; font-weight: 700; overflow-wrap: normal; }
.sign { width: 2.2rem; height: 2.2rem; background: var(--tone); color: var(--card); font-size: 1.15rem; }
.dot { width: 1.65rem; height: 1.65rem; border: 2px solid var(--tone); background: var(--card); color: var(--tone); font-size: .75rem; }

.name { font-weight: 600; }
.change { color: var(--soft); font: .86rem var(--mono); }
.badges { display: flex; flex-wrap: wrap; gap: .3rem; justify-content: end; }
.badge { padding: .05rem .55rem; border-radius: 1rem; background: var(--well); color: var(--soft); font-size: .78rem; }
.badge.status { background: var(--fill); color: var(--tone); font-weight: 600; }

.overview { padding: .4rem 0; border: 1px solid var(--line); border-radius: 12px; background: var(--card); list-style: none; }
.overview a {
  position: relative; display: grid; grid-template-columns: 1.65rem minmax(6rem, 12rem) minmax(9rem, max-content) 1fr;
  gap: .1rem .8rem; align-items: center; padding: .38rem 1rem; color: inherit; text-decoration: none; outline-offset: -2px;
}
.overview a:hover { background: var(--well); }
.overview .dot { position: relative; }
.timeline a::before { content: ""; position: absolute; top: 0; bottom: 0; left: calc(1.825rem - 1px); border-left: 2px solid var(--line); }
.timeline li:first-child a::before { top: 50%; }
.timeline li:last-child a::before { bottom: 50%; }
.timeline .kubernetes a { background: var(--accent-fill); }
.timeline .kubernetes .name { color: var(--accent); }
.timeline .kubernetes .dot { border-radius: 6px; }

search { display: flex; flex-wrap: wrap; gap: .4rem; align-items: center; margin-bottom: .8rem; }
search div { display: flex; flex: 1 0 100%; flex-wrap: wrap; gap: .4rem; }
input, button { border: 1px solid var(--line); background: var(--card); color: inherit; font: inherit; }
input { flex: 1 1 14rem; min-width: 0; padding: .35rem .7rem; border-radius: 8px; }
button { padding: .25rem .7rem; border-radius: 1rem; font-size: .84rem; cursor: pointer; }
button[aria-pressed="true"] { border-color: var(--accent); background: var(--accent-fill); color: var(--accent); font-weight: 600; }
output { color: var(--soft); font-size: .84rem; }

article { margin-bottom: .8rem; border: 1px solid var(--line); border-left: 4px solid var(--tone); border-radius: 10px; background: var(--card); scroll-margin-top: 1rem; }
article > header { display: flex; flex-wrap: wrap; gap: .3rem 1rem; justify-content: space-between; align-items: center; padding: .7rem 1rem; }
h3 { display: flex; flex-wrap: wrap; gap: .1rem .6rem; align-items: center; font-size: 1.05rem; }
summary { cursor: pointer; }
.group { border-top: 1px solid var(--line); }
.group > summary { padding: .45rem 1rem; font-size: .9rem; font-weight: 600; outline-offset: -2px; }
.group > ul { padding: 0 1rem .6rem; list-style: none; }
.entry { display: flex; gap: .6rem; padding: .2rem 0; font-size: .9rem; }
.entry > div { flex: 1; min-width: 0; }
.mark { flex: none; width: 1.25rem; height: 1.25rem; margin-top: .05rem; border-radius: 5px; background: var(--fill); color: var(--tone); font: 700 .8rem/1.25rem var(--mono); text-align: center; }
.detail { color: var(--soft); white-space: pre-wrap; }
.resources { margin-top: .15rem; line-height: 1.7; }
code { padding: .1rem .4rem; border-radius: 4px; background: var(--well); font: .8rem var(--mono); }
pre { margin: .3rem 0; padding: .6rem .8rem; border-radius: 6px; background: var(--well); font: .8rem/1.55 var(--mono); white-space: pre-wrap; }
pre .red { color: var(--bad); } pre .green { color: var(--good); } pre .yellow { color: var(--warn); } pre .dim { color: var(--soft); }
.remark { padding: .5rem 0 0; color: var(--soft); font-size: .84rem; }
article > .remark { padding: .5rem 1rem; border-top: 1px solid var(--line); }
.notes ul { padding-left: 1.1rem; font-size: .9rem; }
.notes li + li { margin-top: .3rem; }

.lanes { overflow-x: auto; border: 1px solid var(--line); border-radius: 12px; background: var(--card); }
table { width: 100%; border-collapse: collapse; overflow-wrap: normal; }
th, td { padding: .45rem .35rem; text-align: left; vertical-align: top; }
thead th { color: var(--soft); font-size: .78rem; }
thead th + th:not(:last-child)::after { content: " →"; }
tbody tr { border-top: 1px solid var(--line); }
th:first-child { padding-left: 1rem; font-size: .86rem; }
th small { display: block; }
td, thead th + th { border-left: 1px dashed var(--line); }
.box { display: block; margin-bottom: 2px; padding: 0 .4rem; border-radius: 4px; background: var(--well); color: var(--soft); font-size: .72rem; white-space: nowrap; }
.box.crds { background: var(--violet-fill); color: var(--violet); }
.box.workloads { background: var(--accent-fill); color: var(--accent); }
.box.webhooks { background: var(--warn-fill); color: var(--warn); }

@media screen and (max-width: 42rem) {
  body { padding: 1rem .7rem 2rem; }
  .verdict { gap: .7rem; padding: .9rem; }
  .verdict h1 { font-size: 1.15rem; line-height: 1.4; }
  .overview a { display: flex; flex-wrap: wrap; gap: .1rem .6rem; padding-left: 3.3rem; }
  .overview .dot { position: absolute; left: 1rem; }
  .overview .badges { flex-basis: 100%; }
  .badges { justify-content: start; }
}
@media print {
  body { max-width: none; padding: 0; background: none; font-size: 11px; print-color-adjust: exact; }
  :root { font-size: 12px; }
  search { display: none; }
  details::details-content { content-visibility: visible; }
  h2, article > header, summary { break-after: avoid; }
  .overview li, .entry p, tr { break-inside: avoid; }
  .lanes { overflow: visible; }
  table { table-layout: fixed; overflow-wrap: anywhere; }
  .box { white-space: normal; }
}
`;
