import { expect, it } from "vitest";
import { findOutsideInputs } from "../../src/sources/helm/templates/outside-inputs.js";
import { findCalls, rewriteCalls } from "../../src/sources/helm/templates/template-calls.js";
import { maskGenerated } from "../../src/sources/helm/vendored/notes.js";

const filesWith = (template) => new Map([["charts/b/templates/_a.tpl", Buffer.from(template)]]);

it.each([
  ["{{ randInt 0 2 }}", ["number"]],
  ["{{ randNumeric 1 }}", ["shortText"]],
  ["{{ range keys .Values.a }}", ["keyOrder"]],
  ['{{ (now) | date "2006" }}{{ getHostByName "a" }}', ["clock", "dns"]],
  ['{{ "}}" | print now.Unix }}', ["clock"]],
  ['{{ keys .Values.a | sortAlpha }} now {{ .Values.now }} {{ $lookup }} {{ "now" }} {{/* now */}}', []],
  ["{{ randAlpha 20 }} {{ `{{ now }}` }} {{ now", []],
])("finds in %s the outside inputs %j", (template, inputs) => {
  expect([...findOutsideInputs(filesWith(template)).keys()]).toEqual(inputs);
});

it.each([
  ['{{ f "a|b" (g 1 | h) -}}', '{{ F "a|b" (g 1 | h) | P  -}}'],
  ["{{ if (f 1).x }}é{{ 2 | f | g }}", "{{ if (F 1 | P ).x }}é{{ 2 | F  | P | g }}"],
  ["{{ f (f 1)\n}}", "{{ F (F 1 | P ) | P \n}}"],
])("rewrites the calls in %s", (template, rewritten) => {
  const files = filesWith(template);
  const rewrites = findCalls(files, "f").map((call) => ({ call, name: "F", pipe: "P" }));
  const spaced = (text) => `${text}`.replace(/\s+/g, " ");
  expect([...rewriteCalls(files, rewrites).values()].map(spaced)).toEqual([spaced(rewritten)]);
});

it.each([
  ["log in as admin with x1", "log in as admin with y2", "log in as admin with ***"],
  ["a\nkey: x y\nb", "a\nkey: z\nb", "a\n***\nb"],
  ["a\n-----BEGIN KEY-----\nAA\n-----END KEY-----", "a\n-----BEGIN KEY-----\nBB\nCC\n-----END KEY-----", "a\n***"],
])("masks what differs between the notes %j and %j", (first, second, masked) => {
  expect(maskGenerated(first, second)).toBe(masked);
});
