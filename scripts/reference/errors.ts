import { ERROR_CODES, exitCodeOf, isTransient } from "../../src/base/error-codes.js";
import { code, table } from "./markdown.js";

export function errorsPage() {
  const rows = Object.keys(ERROR_CODES)
    .sort()
    .map((name) => [code(name), ERROR_CODES[name].meaning, isTransient(name) ? "yes" : "", `${exitCodeOf(name)}`]);
  return [
    "# Error codes",
    [
      "Every failure has a code: it is `code` on a `LadingError` and in JSON output. In a Stack's conditions it is the",
      "`reason`, where `consent-needed` is written `ConsentNeeded`. Codes are stable, and the wording of messages is not.",
    ].join("\n"),
    "A transient failure may end with no change on your side, so the controller keeps retrying it.",
    table(["Code", "Meaning", "Transient", "Exit code"], rows),
  ];
}
