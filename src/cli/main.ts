#!/usr/bin/env node
import { CommanderError } from "commander";
import { codeOf, LadingError, messageOf } from "../base/errors.js";
import { spellOutConsents } from "./consent-options.js";
import { createProgram } from "./program.js";
import { advise, red, say } from "./terminal.js";

// A reader such as `head` may close the pipe early. The work goes on: it may be halfway through a cluster.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error) => {
    if (codeOf(error) !== "EPIPE") throw error;
  });
}

try {
  const args = process.argv.length > 2 ? spellOutConsents(process.argv.slice(2)) : ["--help"];
  await createProgram().parseAsync(args, { from: "user" });
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else {
    say([red("error: "), messageOf(error)]);
    if (error instanceof LadingError && error.hint) advise("hint", error.hint);
    if (process.env.LADING_DEBUG && error instanceof Error) say(error.stack ?? "");
    const { exitCodeOf } = await import("../base/error-codes.js");
    process.exitCode = exitCodeOf(codeOf(error));
  }
}
