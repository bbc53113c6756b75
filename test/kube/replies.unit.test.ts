import { expect, test } from "vitest";
import { ApiError } from "../../src/kube/api-error.js";
import { parseWarnings } from "../../src/kube/warnings.js";

test.each([
  [undefined, []],
  ['299 - "one"', ["one"]],
  [
    ['299 - "one"', '299 - "two, three"'],
    ["one", "two, three"],
  ],
  ['299 - "one" "Sat, 25 Aug 2012 23:34:45 GMT", 299 host:443 "two"', ["one", "two"]],
  [String.raw`299 - "a \"b\", 299 - \"c\" \\"`, ['a "b", 299 - "c" \\']],
  ['110 cache "Response is stale", 299 - "one", 299 - ""', ["one"]],
  ['299 - "never closed', []],
])("the Warning header %j holds %j", (header, texts) => {
  expect(parseWarnings(header)).toEqual(texts);
});

test.each([
  [403, 'secrets is forbidden: User "a" cannot list resource "secrets"', "missing-permission", undefined],
  [403, 'configmaps "a" is forbidden: ', "missing-permission", undefined],
  [403, 'roles "a" is forbidden: user "a" is attempting to grant RBAC permissions', "escalation", undefined],
  [403, 'pods "a" is forbidden: exceeded quota: small', undefined, undefined],
  [403, 'admission webhook "a.test" denied the request: you cannot use resource limits', undefined, "a.test"],
  [500, 'Internal error occurred: failed calling webhook "b.test": connection refused', undefined, "b.test"],
  [500, 'conversion webhook for a.test/v1, Kind=A failed: Post "https://a"', undefined, undefined],
  [422, 'Invalid value: failed calling webhook "c.test"', undefined, undefined],
])("%i %s has the denial %s and the webhook %s", (status, message, denial, webhook) => {
  expect(new ApiError(status, { message })).toMatchObject({ denial, webhook });
});
