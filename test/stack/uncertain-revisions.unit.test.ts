import { expect, it } from "vitest";
import { uncertainRevisions } from "../../src/stack/records/revisions.js";

const revisions = [..."abcde"].map((name, index) => ({ name, revision: index + 1 }));

it.each([
  ["none while the records reach the current revision", "d", "ad", "", ""],
  ["all before the current one once the records are lost, and none after it", "d", "", "", "abc"],
  ["those after the end of an older copy of the records", "e", "b", "", "cd"],
  ["those that were uncertain before, while they are listed", "e", "ce", "zab", "ab"],
  ["none that another record knows to have been applied", "e", "ae", "ab", "b"],
  ["none before any revision was current", undefined, "", "", ""],
])("takes for uncertain %s", (_, currentRevision, applied, recorded, expected) => {
  const merged = { stack: { status: { currentRevision } }, revisions, applied: [...applied] };
  expect(uncertainRevisions(merged, [...recorded]).join("")).toBe(expected);
});
